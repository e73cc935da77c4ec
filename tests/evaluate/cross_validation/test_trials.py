import numpy as np
import pytest

from cad_tasks.core.settings import Compute, Training
from cad_tasks.core.workers.pool import open_workers
from cad_tasks.evaluate.cross_validation.trials import cross_validate
from cad_tasks.models.learners.learner import Classifier
from cad_tasks.models.learners.registry import LEARNERS
from tests.core.workers.faults import MARKER
from tests.evaluate.cross_validation.cohorts import invented_cohort, with_events
from tests.evaluate.cross_validation.troublemakers import Troublemaker


@pytest.fixture(scope="module")
def workers():
    with open_workers(Compute(cores=2)) as workers:
        yield workers


@pytest.fixture(scope="module")
def cohort():
    return invented_cohort("uci", 120)


def only(study, *predictors):
    return study.model_copy(update={"columns": {name: study.columns[name] for name in predictors}})


def problems(results):
    return {(t.learner, t.smote): t.problem for t in results.trials if t.problem}


@pytest.mark.parametrize(
    ("deed", "problem", "most_fits"),
    [
        pytest.param("hang", "stopped at the time limit of 2 seconds", 4, marks=pytest.mark.slow),
        pytest.param("die", "its worker process died twice", 8, marks=pytest.mark.slow),
        (MARKER, "unexpected ValueError", 4),
    ],
)
def test_a_bad_learner_is_recorded_and_given_no_more_folds(
    deed, problem, most_fits, cohort, workers, monkeypatch, tmp_path
):
    diary = tmp_path / "diary"
    monkeypatch.setitem(LEARNERS, "bad", Classifier("Bad", lambda _: Troublemaker(deed, diary)))
    settings = Training(folds=10, fit_timeout_seconds=2)
    results = cross_validate(*cohort, ["bad", "lda"], settings, workers)

    assert problems(results).keys() == {("bad", False), ("bad", True)}
    assert all(text.startswith(problem) for text in problems(results).values())
    assert MARKER not in str(problems(results))
    assert len(diary.read_text()) <= most_fits
    assert [trial.risks is None for trial in results.trials] == [True, True, False, False]


def test_blend_goes_first_alone_and_is_not_calibrated_again(cohort, workers, monkeypatch):
    started = []
    as_finished = workers.as_finished

    def watched(function, jobs, timeout):
        return as_finished(function, (started.append(job) or job for job in jobs), timeout)

    monkeypatch.setattr(workers, "as_finished", watched)
    results = cross_validate(*cohort, ["lda", "blend"], Training(folds=2), workers)

    assert [list(job.family) for job in started[:2]] == [["blend"], ["blend"]]
    (blend,) = (trial for trial in results.trials if trial.learner == "blend")
    assert (blend.smote, blend.problem) == (False, None)
    np.testing.assert_array_equal(blend.calibrated, blend.risks)


def test_a_held_out_row_reaches_nothing_that_learns(cohort, workers):
    study, training = cohort
    learners, settings = ["knn", "stacking"], Training(folds=2)
    before = cross_validate(study, training, learners, settings, workers)
    first, second = np.flatnonzero(before.folds == 0)[:2]
    # An absurd value in one held-out row would move the others if it reached any fitted step.
    ages = training["age_years"].clone().scatter(int(first), 1e6)
    after = cross_validate(study, training.with_columns(ages), learners, settings, workers)
    assert [t.risks[second] for t in after.trials] == [t.risks[second] for t in before.trials]


@pytest.mark.parametrize(
    ("events", "folds", "words"),
    [
        (6, 2, "at least 10 different patients with the outcome, and the training rows have 6"),
        (0, 10, "with the outcome, and the training rows have 0"),
        (120, 10, "without the outcome, and the training rows have 0"),
        (12, 15, "15-fold cross-validation needs at least 15"),
    ],
)
def test_too_few_of_an_outcome_is_said_for_every_learner(events, folds, words, cohort, workers):
    study, training = cohort
    training = with_events(training, events)
    results = cross_validate(study, training, LEARNERS, Training(folds=folds), workers)
    assert len(results.trials) == 2 * len(LEARNERS) - 3
    assert all(words in trial.problem for trial in results.trials)


def test_no_rows_at_all(cohort, workers):
    study, training = cohort
    (trial,) = cross_validate(study, training.clear(), ["blend"], Training(), workers).trials
    assert trial.problem.endswith("the training rows have 0")


def test_nothing_to_learn_from(cohort, workers):
    study, training = cohort
    training = training.with_columns(age_years=50.0, sex=None)
    results = cross_validate(
        only(study, "age_years", "sex"), training, LEARNERS, Training(), workers
    )
    assert all("constant or blank" in trial.problem for trial in results.trials)


@pytest.mark.slow
@pytest.mark.parametrize(
    "case", ["fewest events", "even outcomes", "dead columns", "single number", "only codes"]
)
def test_awkward_cohorts_stop_no_learner_unexplained(case, cohort, workers):
    study, training = cohort
    codes = [name for name, column in study.predictors.items() if column.type != "number"]
    study, training = {
        "fewest events": (study, with_events(training.head(25), 10)),
        "even outcomes": (study, with_events(training, 60)),
        "dead columns": (study, training.with_columns(age_years=50.0, **dict.fromkeys(codes))),
        "single number": (only(study, "age_years"), training),
        "only codes": (only(study, *codes), training),
    }[case]
    results = cross_validate(study, training, LEARNERS, Training(folds=2), workers)

    two_predictors = "it needs 2 predictors that vary, and has 1"
    expected = {
        "fewest events": {"knn": "it needs 15 rows to learn from, and a fold leaves it 12"},
        "single number": {"hevo": two_predictors, "tuned_forest": two_predictors},
    }.get(case, {})
    assert {name: problem for (name, _), problem in problems(results).items()} == expected


def test_a_learner_fitted_on_a_sample_says_so(workers):
    study, training = invented_cohort("framingham", 3000)
    training = with_events(training, 450)
    results = cross_validate(study, training, ["kernel_svm"], Training(folds=2), workers)
    # 1,500 real rows are within its limit; SMOTE makes them 2,550.
    assert [trial.note for trial in results.trials] == [None, "fitted on a sample of 2,000 rows"]
