import math

import numpy as np
import pytest
from scipy.special import expit
from sklearn import metrics as sk

from cad_tasks.evaluate import metrics
from cad_tasks.evaluate.metrics import METRICS
from cad_tasks.study.outcomes import Outcomes


def measure(events, risks):
    return metrics.measure(Outcomes.yes_or_no(events), risks)


def values(events, risks):
    return {name: interval.value for name, interval in measure(events, risks).items()}


def calibrated(n, random):
    risks = expit(random.normal(-0.5, 1.5, n))
    return random.random(n) < risks, risks


def test_every_metric_agrees_with_scikit_learn_when_risks_tie():
    outcomes, risks = calibrated(500, np.random.default_rng(0))
    risks = risks.round(1).clip(0.05, 0.95)
    called = risks >= 0.5
    assert values(outcomes, risks) == pytest.approx(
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
    truth = values(*calibrated(500_000, random))
    samples = [measure(*calibrated(300, random)) for _ in range(1000)]
    for name in METRICS:
        covered = [found[name].low <= truth[name] <= found[name].high for found in samples]
        assert 0.925 < np.mean(covered) < 0.975, name


@pytest.mark.parametrize(
    ("count", "total", "expected"),
    # Newcombe, Stat Med 1998, table II.
    [(81, 263, (0.2553, 0.3662)), (0, 20, (0, 0.1611)), (1, 29, (0.0061, 0.1718))],
)
def test_proportions_have_wilsons_interval(count, total, expected):
    found = metrics.proportion(np.arange(total) < count, np.ones(total))
    assert found == pytest.approx((count / total, *expected), abs=1e-4)


def test_the_paired_difference_agrees_with_delongs_sums_over_all_pairs():
    random = np.random.default_rng(2)
    outcomes, risks = calibrated(80, random)
    other = (risks + random.normal(0, 0.2, 80)).round(1)
    wins = [(np.sign(r[outcomes][:, None] - r[~outcomes]) + 1) / 2 for r in (risks, other)]
    lead = wins[0] - wins[1]
    variance = sum(part.var(ddof=1) / len(part) for part in (lead.mean(0), lead.mean(1)))
    value, _, high = metrics.auc_difference(Outcomes.yes_or_no(outcomes), risks, other)
    assert (value, high - value) == pytest.approx((lead.mean(), 1.959964 * math.sqrt(variance)))


def test_what_needs_both_outcomes_is_undefined_with_one():
    found = values(np.zeros(20, bool), np.full(20, 0.1))
    undefined = {name for name, value in found.items() if math.isnan(value)}
    assert undefined == {"auc", "precision", "recall", "f1", "mcc"}
    assert found["brier"] == pytest.approx(0.01)


def test_no_patients_leave_everything_undefined():
    assert np.isnan(list(measure(np.zeros(0, bool), np.zeros(0)).values())).all()


def test_a_perfect_ranking_of_few_patients_is_not_called_certain():
    value, low, high = metrics.auc(Outcomes.yes_or_no(np.arange(30) >= 23), np.arange(30) / 30)
    assert (value, high) == (1, 1)
    assert low < 0.8


def test_a_certain_and_wrong_risk_has_a_finite_loss():
    assert 10 < values(np.array([True, False]), np.array([0.0, 0.0]))["log_loss"] < math.inf
