"""Learning from unfinished follow-up, where the hazards and so the true risks are known."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

from cad_tasks.core.settings import Compute, Training
from cad_tasks.core.workers.pool import open_workers
from cad_tasks.evaluate.cross_validation.trials import cross_validate
from cad_tasks.models.fit import fit_model
from cad_tasks.models.learners import cox
from cad_tasks.models.learners.registry import LEARNERS
from cad_tasks.models.likelihood import Likelihood
from cad_tasks.models.logistic import log_losses
from cad_tasks.models.store import load_model, save_model
from cad_tasks.study.definition import Outcome
from cad_tasks.study.outcomes import Outcomes
from tests.models.invented import study_of

STUDY = study_of(age={}, smoker={"type": "flag"})


def cohort(n, longest, shape=1.0, seed=0):
    """Weibull hazards, and follow-up spread evenly up to `longest` horizons. The old die more."""
    random = np.random.default_rng(seed)
    age, smoker = random.normal(size=n), random.random(n) < 0.3
    hazard, mortality = 0.12 * np.exp(0.6 * age + 0.7 * smoker), 0.2 * np.exp(0.9 * age)
    risks = hazard / (hazard + mortality) * -np.expm1(-hazard - mortality)
    to_event, to_death = (
        random.exponential(1 / each) ** (1 / shape) for each in (hazard, mortality)
    )
    time = np.min([to_event, to_death, random.uniform(0, longest, n), np.ones(n)], axis=0)
    outcomes = Outcomes(time == to_event, time == to_death, time, np.ones(n, dtype=bool))
    return np.column_stack([age, smoker]), outcomes, risks


def fitted_risks(learner, matrix, outcomes):
    return expit(LEARNERS[learner].fit(STUDY, matrix, outcomes, seed=0).log_odds(matrix))


@pytest.mark.parametrize("shape", [0.6, 1.0, 1.5])
@pytest.mark.parametrize("learner", ["blend", "cox", "logistic_regression"])
def test_the_true_risks_are_recovered_when_most_patients_are_censored(learner, shape):
    matrix, outcomes, truth = cohort(20_000, longest=1.2, shape=shape)

    risks = fitted_risks(learner, matrix, outcomes)

    assert outcomes.censored.mean() > 0.6
    assert risks.mean() / truth.mean() == pytest.approx(1, abs=0.05)
    assert np.abs(risks - truth).mean() < 0.015


@pytest.mark.parametrize("learner", ["blend", "cox"])
def test_follow_up_that_stops_short_of_the_horizon_is_extrapolated(learner):
    matrix, outcomes, truth = cohort(20_000, longest=0.8)

    assert fitted_risks(learner, matrix, outcomes).mean() / truth.mean() == pytest.approx(
        1, abs=0.1
    )


def test_plain_answers_and_times_are_learnt_from_together():
    matrix, timed, truth = cohort(20_000, longest=1.2)
    is_timed = np.arange(20_000) % 2 == 0
    answers = np.random.default_rng(1).random(20_000) < truth
    event, time = np.where(is_timed, timed.event, answers), np.where(is_timed, timed.time, 1)

    risks = fitted_risks("blend", matrix, Outcomes(event, timed.died & is_timed, time, is_timed))

    assert np.abs(risks - truth).mean() < 0.015


def test_for_a_yes_or_no_the_likelihood_is_the_log_loss():
    log_odds, events = np.linspace(-3, 3, 500), np.arange(500) % 3 == 0
    likelihood = Likelihood.of(Outcomes.yes_or_no(events)).with_baseline_for(log_odds)

    assert likelihood.losses(log_odds) == pytest.approx(log_losses(log_odds, events))


def test_cox_regression_is_cross_validated_stored_and_explained(tmp_path):
    matrix, outcomes, truth = cohort(1500, longest=1.5)
    study = STUDY.model_copy(update={"outcome": Outcome(label="ill", horizon_years=10)})
    rows = pl.DataFrame(matrix, list(study.predictors)).with_columns(
        outcome=outcomes.event, died=outcomes.died, follow_up_days=outcomes.time * 3652.5
    )
    with open_workers(Compute(cores=1)) as workers:
        results = cross_validate(study, rows.with_row_index("digest"), ["cox"], Training(), workers)

    model = fit_model(study, rows, "cox", False, results.trials[0].risks, seed=0)
    loaded = load_model(tmp_path / "model", save_model(model, tmp_path / "model"))

    risks = expit(loaded.effects(rows).sum_horizontal().to_numpy())
    assert risks == pytest.approx(model.risks(rows))
    assert np.abs(risks - truth).mean() < 0.03


def test_cox_regression_agrees_with_scikit_survival_on_tied_times():
    matrix, outcomes, _ = cohort(1000, longest=3)
    times = np.ceil(outcomes.time * 20) / 20
    theirs = CoxPHSurvivalAnalysis(alpha=cox.PENALTY, ties="breslow")
    theirs.fit(matrix, Surv.from_arrays(outcomes.event, times))

    ours = cox.fit_cox(matrix, times, outcomes.event)

    assert ours.coefficients == pytest.approx(theirs.coef_, abs=1e-4)
    assert ours.hazards.sum() == pytest.approx(theirs.cum_baseline_hazard_(1.0), rel=1e-3)
