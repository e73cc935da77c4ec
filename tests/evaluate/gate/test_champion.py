import numpy as np
import pytest
from scipy.special import expit, logit

from benchmarks.error_rates.checks import share_passing
from benchmarks.error_rates.cohorts import honest, invented_rows, shuffled, uci_centres
from cad_tasks.core.settings import Compute
from cad_tasks.core.workers.pool import open_workers
from cad_tasks.evaluate.cross_validation.folds import assign_folds
from cad_tasks.evaluate.cross_validation.trials import CrossValidation, Trial
from cad_tasks.evaluate.gate.champion import corrected_t, decide
from cad_tasks.evaluate.gate.checks import failed_check
from cad_tasks.study.catalogue import load_study
from cad_tasks.study.outcomes import Outcomes

ROWS = invented_rows("heart", 1000, 0)
STUDY = load_study("heart")
OUTCOMES = Outcomes.of(STUDY, ROWS)
TRUE = ROWS["true_risk"].to_numpy()
USELESS = np.full(1000, OUTCOMES.incidence)
CRASHED = None
BLEND, FOREST = ("blend", False), ("forest", False)


def blurred(noise, seed=0):
    return expit(logit(TRUE) + np.random.default_rng(seed).normal(0, noise, len(TRUE)))


def decision(incumbent=None, pinned=False, rows=ROWS, **risks):
    trials = [
        Trial(name, False, found, found, problem="it hung" if found is CRASHED else None)
        for name, found in risks.items()
    ]
    results = CrossValidation(Outcomes.of(STUDY, rows), assign_folds(rows, 10, 0), trials)
    return decide(STUDY, results, incumbent, pinned)


def test_the_corrected_t_test_matches_the_worked_example():
    t, one_sided = corrected_t(np.array([0.02, 0.01, 0.03, 0, 0.04]), test_to_train=1 / 4)
    assert (t, 2 * one_sided) == pytest.approx((1.885618, 0.132419), abs=1e-6)


@pytest.mark.parametrize(
    ("incumbent", "blend", "forest", "ground", "learner"),
    [
        (None, blurred(0.1), TRUE, "default", "blend"),
        (None, TRUE, TRUE, "default", "blend"),
        (None, blurred(1), TRUE, "better", "forest"),
        (BLEND, blurred(0.1), TRUE, "refitted", "blend"),
        (BLEND, TRUE, CRASHED, "refitted", "blend"),
        (FOREST, TRUE, blurred(0.1), "refitted", "forest"),
        (FOREST, TRUE, blurred(1), "better", "blend"),
        (FOREST, TRUE, USELESS, "default", "blend"),
        (BLEND, USELESS, TRUE, "better", "forest"),
        (None, CRASHED, TRUE, "better", "forest"),
        (BLEND, CRASHED, TRUE, "failed_to_run", None),
        (("absent", True), TRUE, TRUE, "failed_to_run", None),
        (None, CRASHED, CRASHED, "failed_to_run", None),
        (BLEND, USELESS, USELESS, "failed_checks", None),
        (None, USELESS, CRASHED, "failed_checks", None),
    ],
)
def test_each_case_of_the_gate(incumbent, blend, forest, ground, learner):
    found = decision(incumbent, blend=blend, forest=forest)
    assert (found.ground, found.learner) == (ground, learner)


def test_a_pinned_champion_holds_against_a_better_learner():
    found = decision(FOREST, pinned=True, blend=TRUE, forest=USELESS)
    assert (found.ground, found.learner) == ("pinned", None)


def test_the_reason_says_what_is_lacking():
    assert "no better than the prevalence" in decision(blend=USELESS).reason
    assert "it hung" in decision(BLEND, blend=CRASHED).reason


@pytest.mark.parametrize(
    ("events", "lacking"), [(14, "too few events"), (986, "too few patients without")]
)
def test_too_few_of_one_outcome_is_a_failed_check_though_nothing_ran(events, lacking):
    rows = ROWS.with_columns(outcome=np.arange(1000) < events)
    found = decision(BLEND, rows=rows, blend=CRASHED)
    assert (found.ground, found.learner) == ("failed_checks", None)
    assert lacking in found.reason
    assert "need 15, and have 14" in found.reason


def test_a_lead_that_would_win_alone_does_not_win_among_many():
    lead = {"blend": blurred(0.55), "forest": TRUE}
    assert decision(**lead).learner == "forest"
    assert decision(**lead, **{f"other_{n}": USELESS for n in range(50)}).learner == "blend"


def test_equally_good_learners_seldom_take_over():
    nights = [
        decision(
            blend=blurred(0.5, night), **{f"l{n}": blurred(0.5, (night, n, 1)) for n in range(20)}
        )
        for night in range(60)
    ]
    assert sum(night.learner != "blend" for night in nights) <= 3


def test_the_checks_stand_alone():
    assert failed_check(STUDY, OUTCOMES, TRUE) is None
    assert "prevalence" in failed_check(STUDY, OUTCOMES, 1 - TRUE)
    assert "too few" in failed_check(STUDY, OUTCOMES[:20], TRUE[:20])


@pytest.mark.slow
def test_a_small_real_cohort_passes_and_its_shuffled_outcomes_do_not(public_data):
    study, cleveland = load_study("uci"), uci_centres(public_data)["cleveland"]
    with open_workers(Compute(cores=1)) as workers:
        assert share_passing(study, cleveland, 150, honest, 4, workers) == 1
        assert share_passing(study, cleveland, 150, shuffled, 6, workers) == 0


@pytest.mark.parametrize(
    ("name", "n", "n_events", "words"),
    [
        ("score2", 20, 5, "The standard method corrects the starting point."),
        ("score2", 100, 4, "too few events (patients with the outcome): the training rows need 5"),
        ("score2", 19, 9, "It is too early to learn a correction, as there are too few"),
        ("score2", 19, 9, "too few patients: the training rows need 20"),
        ("heart", 100, 14, "need 15"),
    ],
)
def test_a_few_events_can_correct_a_starting_score_but_not_build_a_model(name, n, n_events, words):
    outcomes, risks = Outcomes.yes_or_no(np.arange(n) < n_events), np.full(n, n_events / n)
    results = CrossValidation(outcomes, np.arange(n) % 10, [Trial("blend", False, risks, risks)])

    decision = decide(load_study(name), results, incumbent=None)

    assert words in decision.reason
    assert (decision.learner == "blend") == ("corrects" in words)
