"""The evidence under censoring, against scikit-survival and against known hazards."""

import numpy as np
import pytest
from scipy.special import expit, logit
from sksurv import metrics as survival
from sksurv.util import Surv

from cad_tasks.evaluate import metrics
from cad_tasks.evaluate.curves import trace_curves
from cad_tasks.evaluate.follow_up import STEADY, TIMES, event_timing, incidence_ratio
from cad_tasks.evaluate.gate.checks import failed_check
from cad_tasks.evaluate.performance import assess
from cad_tasks.evaluate.records import Curves
from cad_tasks.study.catalogue import load_study
from cad_tasks.study.outcomes import Outcomes
from tests.follow_up import followed_cohort

STUDY = load_study("framingham")
FINISHED = 1e9
FIGURES = (
    "auc", "log_loss", "brier", "calibration_intercept", "calibration_slope",
    "observed_over_expected", "net_benefit",
)  # fmt: skip


def test_auc_and_brier_score_agree_with_scikit_survival():
    outcomes, risks = followed_cohort(3000, entry_spread=1.3)
    # It knows no competing event, so here the dead are censored.
    alive = Outcomes(outcomes.event, 0 * outcomes.died > 0, outcomes.time, outcomes.is_timed)
    times = Surv.from_arrays(alive.event, np.where(alive.time == 1, 1.1, alive.time))
    (area,), _ = survival.cumulative_dynamic_auc(times, times, risks, [1])
    _, (brier,) = survival.brier_score(times, times, 1 - risks[:, None], [1])
    assert metrics.auc(alive, risks).value == pytest.approx(area)
    assert metrics.brier(alive, risks).value == pytest.approx(brier)


def test_under_heavy_censoring_intervals_cover_the_figures_of_finished_follow_up():
    truth = assess(STUDY, *followed_cohort(300_000, FINISHED))
    samples = [assess(STUDY, *followed_cohort(2000, 1.2, seed)) for seed in range(200)]
    for name in FIGURES:
        found, true = [getattr(sample, name) for sample in samples], getattr(truth, name).value
        assert np.mean([each.low <= true <= each.high for each in found]) > 0.9, name
        values = [each.value for each in found]
        assert abs(np.mean(values) - true) < np.std(values) / 3, name


def test_follow_up_that_ends_a_little_early_loses_little_precision():
    full, risks = followed_cohort(5000, FINISHED)
    end = np.random.default_rng(1).uniform(0.8, 0.9, 5000)
    seen = full.time < end
    cut = Outcomes(full.event & seen, full.died & seen, np.minimum(full.time, end), full.is_timed)
    (_, low, high), (_, cut_low, cut_high) = (metrics.auc(each, risks) for each in (full, cut))
    assert cut_high - cut_low < 1.4 * (high - low)
    assert assess(STUDY, cut, risks).incidence == pytest.approx(full.incidence, rel=0.05)


def test_curves_under_censoring_are_those_of_finished_follow_up():
    full, cut = (trace_curves(STUDY, *followed_cohort(200_000, end)) for end in (FINISHED, 1.2))
    for ours, theirs in zip(cut.thresholds[:3], full.thresholds, strict=False):
        assert dict(ours) == pytest.approx(dict(theirs), abs=8)
    for part in cut.calibration:
        assert part.observed.value == pytest.approx(part.mean_risk, rel=0.1)


@pytest.mark.parametrize("hazard_ratio", [1, 3])
def test_months_of_follow_up_are_set_against_the_events_expected_so_far(hazard_ratio):
    timing = event_timing(followed_cohort(50_000, 1.2)[0])
    outcomes, risks = followed_cohort(100_000, 0.1, seed=1, hazard_ratio=hazard_ratio)
    found = assess(STUDY, outcomes, risks, timing)
    assert found.observed_over_expected.value == pytest.approx(hazard_ratio, rel=0.1)
    assert found.n_events / found.n_expected_so_far == found.observed_over_expected.value
    assert (found.log_loss, trace_curves(STUDY, outcomes, risks)) == (None, Curves())


def test_the_timing_of_events_is_learnt_from_a_cohort_that_has_enough():
    outcomes, _ = followed_cohort(20_000, FINISHED)
    late = Outcomes(outcomes.event, outcomes.died, np.sqrt(outcomes.time), outcomes.is_timed)
    timing = event_timing(late)
    assert timing.share == pytest.approx(TIMES**2, abs=0.06)
    assert (np.diff([timing.low, timing.share, timing.high], axis=0) >= 0).all()
    assert event_timing(late[:100]) == STEADY


def test_the_incidence_ratio_has_the_exact_poisson_interval():
    # The tabled 95% limits of a count are 4.795 to 18.39 for 10, and 0 to 3.689 for none.
    assert incidence_ratio(10, 5) == pytest.approx((2, 4.795 / 5, 18.39 / 5), abs=1e-3)
    assert incidence_ratio(0, 1) == pytest.approx((0, 0, 3.689), abs=1e-3)


def test_the_expected_auc_is_what_right_risks_go_on_to_show():
    outcomes, risks = followed_cohort(200_000, FINISHED)
    assert metrics.expected_auc(risks) == pytest.approx(metrics.auc(outcomes, risks)[0], abs=0.004)


def test_the_gate_passes_true_risks_under_censoring_and_not_useless_ones():
    for seed in range(20):
        outcomes, risks = followed_cohort(1500, 1.2, seed)
        useless = expit(logit(risks.mean()) + np.random.default_rng(99).normal(0, 0.2, 1500))
        assert failed_check(STUDY, outcomes, risks) is None
        assert "prevalence" in failed_check(STUDY, outcomes, useless)


def test_the_gate_names_the_horizon_that_short_follow_up_can_bear():
    assert "bear a horizon of 2.9 years" in failed_check(STUDY, *followed_cohort(3000, 0.3))
