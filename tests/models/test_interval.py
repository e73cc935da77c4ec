import numpy as np
import pytest
from scipy.special import expit, logit

from cad_tasks.evaluate.cross_validation.folds import assign_folds
from cad_tasks.models.fit import fit_model
from cad_tasks.models.interval import fit_interval
from cad_tasks.study.outcomes import Outcomes
from tests.follow_up import followed_cohort
from tests.models.invented import STUDY, model_of, patients

TRUTHS = {
    "calibrated": lambda scored: scored,
    "overconfident": lambda scored: 0.6 * scored - 0.3,
    "bent": lambda scored: scored + 0.12 * (scored + 1) ** 2,
}


def around(interval, log_odds):
    below, above = interval.margins(log_odds)
    return expit(log_odds - below), expit(log_odds + above)


def test_the_interval_covers_the_true_rate_under_heavy_censoring():
    covered = []
    for seed in range(100):
        outcomes, truth = followed_cohort(2000, entry_spread=1.2, seed=seed)
        too_high = logit(truth) + 0.7
        low, high = around(fit_interval(expit(too_high), outcomes), too_high)
        covered.append((low <= truth) & (truth <= high))

    assert np.mean(covered) >= 0.94


@pytest.mark.parametrize("n", [300, 5000])
@pytest.mark.parametrize("truth", TRUTHS)
def test_the_interval_covers_the_true_rate(truth, n):
    random = np.random.default_rng(0)
    covered = []
    for _ in range(200):
        scored, new = random.normal(-1, 1.3, n), random.normal(-1, 1.3, 200)
        outcomes = random.random(n) < expit(TRUTHS[truth](scored))
        low, high = around(fit_interval(expit(scored), Outcomes.yes_or_no(outcomes)), new)
        rate = expit(TRUTHS[truth](new))
        covered.append((low <= rate) & (rate <= high))

    # Stretching the interval to hold the risk itself only ever adds cover.
    assert np.mean(covered) >= 0.94


def test_the_interval_is_about_as_wide_as_a_binomial_one():
    # 400 patients all scored 20%, and 80 ill: Wilson's interval is 16.4% to 24.2%.
    interval = fit_interval(np.full(400, 0.2), Outcomes.yes_or_no(np.arange(400) < 80))

    assert np.ravel(around(interval, logit([0.2]))) == pytest.approx([0.164, 0.242], abs=0.002)


def test_the_interval_is_wide_where_nobody_was_scored():
    random = np.random.default_rng(0)
    risks = random.uniform(0.05, 0.2, 20_000)
    interval = fit_interval(risks, Outcomes.yes_or_no(random.random(len(risks)) < risks))

    low, high = around(interval, logit([0.1, 0.8]))

    assert high[0] - low[0] < 0.04
    assert high[1] - low[1] > 0.5


@pytest.mark.slow
def test_a_fitted_blend_covers_the_rate_among_new_patients_scored_alike():
    new = patients(40_000, seed=999)
    covered = []
    for seed in range(30):
        training = patients(600, seed).with_row_index("digest")
        folds, out_of_fold = assign_folds(training, 5, seed), np.empty(training.height)
        for fold in range(5):
            fitted = model_of(training.filter(folds != fold))
            out_of_fold[folds == fold] = fitted.risks(training.filter(folds == fold))
        scores = fit_model(STUDY, training, "blend", False, out_of_fold, seed).score(new)
        for alike in scores.hstack([new["true_risk"]]).sort("risk").iter_slices(2000):
            middle = alike.row(1000, named=True)
            covered.append(middle["risk_low"] <= alike["true_risk"].mean() <= middle["risk_high"])

    assert np.mean(covered) >= 0.93
