import math

import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import binomtest
from sklearn import metrics as sk

from cad_tasks.evaluate import metrics
from cad_tasks.evaluate.metrics import METRICS, measure, measure_with_intervals


def calibrated(n, random):
    risks = expit(random.normal(-0.5, 1.5, n))
    return random.random(n) < risks, risks


def test_every_metric_agrees_with_scikit_learn_when_risks_tie():
    outcomes, risks = calibrated(500, np.random.default_rng(0))
    risks = risks.round(1).clip(0.05, 0.95)
    called = risks >= 0.5
    assert measure(outcomes, risks) == pytest.approx(
        {
            "auc": sk.roc_auc_score(outcomes, risks),
            "log_loss": sk.log_loss(outcomes, risks),
            "brier": sk.brier_score_loss(outcomes, risks),
            "accuracy": sk.accuracy_score(outcomes, called),
            "precision": sk.precision_score(outcomes, called),
            "recall": sk.recall_score(outcomes, called),
            "specificity": sk.recall_score(~outcomes, ~called),
            "f1": sk.f1_score(outcomes, called),
            "mcc": sk.matthews_corrcoef(outcomes, called),
        }
    )


def test_each_interval_covers_the_population_figure_about_95_times_in_100():
    random = np.random.default_rng(1)
    truth = measure(*calibrated(500_000, random))
    samples = [measure_with_intervals(*calibrated(300, random)) for _ in range(1000)]
    for name in METRICS:
        covered = [
            found[f"{name}_low"] <= truth[name] <= found[f"{name}_high"] for found in samples
        ]
        assert 0.925 < np.mean(covered) < 0.975, name


@pytest.mark.parametrize(("count", "total"), [(0, 12), (3, 20), (20, 20)])
def test_proportions_have_wilsons_interval(count, total):
    expected = binomtest(count, total).proportion_ci(method="wilson")
    assert metrics.proportion(count, total) == pytest.approx((count / total, *expected))


def test_the_paired_difference_agrees_with_delongs_sums_over_all_pairs():
    random = np.random.default_rng(2)
    outcomes, risks = calibrated(80, random)
    other = (risks + random.normal(0, 0.2, 80)).round(1)
    wins = [(np.sign(r[outcomes][:, None] - r[~outcomes]) + 1) / 2 for r in (risks, other)]
    lead = wins[0] - wins[1]
    variance = sum(part.var(ddof=1) / len(part) for part in (lead.mean(0), lead.mean(1)))
    value, _, high = metrics.auc_difference(outcomes, risks, other)
    assert (value, high - value) == pytest.approx((lead.mean(), 1.959964 * math.sqrt(variance)))


def test_what_needs_both_outcomes_is_undefined_with_one():
    found = measure(np.zeros(20, bool), np.full(20, 0.1))
    undefined = {name for name, value in found.items() if math.isnan(value)}
    assert undefined == {"auc", "precision", "recall", "f1", "mcc"}
    assert found["brier"] == pytest.approx(0.01)


def test_no_patients_leave_everything_undefined():
    assert all(map(math.isnan, measure_with_intervals(np.zeros(0, bool), np.zeros(0)).values()))


def test_a_perfect_ranking_of_few_patients_is_not_called_certain():
    value, low, high = metrics.auc(np.arange(30) >= 23, np.arange(30) / 30)
    assert (value, high) == (1, 1)
    assert low < 0.8


def test_a_certain_and_wrong_risk_has_a_finite_loss():
    assert 10 < measure(np.array([True, False]), np.array([0.0, 0.0]))["log_loss"] < math.inf
