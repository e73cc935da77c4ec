import numpy as np
import pytest
from scipy.special import expit, logit

from cad_tasks.models.calibration import calibrate_across_folds, fit_calibration
from cad_tasks.study.outcomes import Outcomes


def patients(n):
    random = np.random.default_rng(0)
    truth = expit(random.normal(-1.5, 1, n))
    return truth, Outcomes.yes_or_no(random.random(n) < truth)


@pytest.mark.parametrize(("shift", "stretch"), [(0, 1), (1.7, 1), (1, 1.5), (0, 0.01)])
def test_it_recovers_the_true_risks(shift, stretch):
    truth, outcomes = patients(50_000)
    raw = expit(shift + stretch * logit(truth))
    assert np.abs(fit_calibration(raw, outcomes).apply(raw) - truth).mean() < 0.005


def test_a_perfect_split_ends_at_platts_targets():
    outcomes = np.arange(26) < 8
    calibration = fit_calibration(outcomes.astype(float), Outcomes.yes_or_no(outcomes))
    np.testing.assert_allclose(calibration.apply(np.array([1, 0])), [9 / 10, 1 / 20], atol=1e-3)


@pytest.mark.parametrize("useless", [lambda truth: 1 - truth, np.zeros_like])
def test_backward_or_constant_risks_become_the_prevalence(useless):
    truth, outcomes = patients(5000)
    calibrated = fit_calibration(useless(truth), outcomes).apply(truth)
    np.testing.assert_allclose(calibrated, outcomes.incidence, atol=1e-3)


def test_a_folds_own_outcomes_do_not_calibrate_it():
    truth, outcomes = patients(600)
    folds = np.arange(600) % 3
    before = calibrate_across_folds(truth, outcomes, folds)
    after = calibrate_across_folds(truth, Outcomes.yes_or_no(outcomes.event ^ (folds == 0)), folds)
    assert ((before == after) == (folds == 0)).all()
