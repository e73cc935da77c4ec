import numpy as np
import pytest
from sklearn import metrics

from cad_tasks.evaluate.cross_validation.leaderboard import leaderboard
from cad_tasks.evaluate.cross_validation.trials import CrossValidation, Trial
from cad_tasks.study.outcomes import Outcomes

OUTCOMES = np.array([True, True, False, False, False, False])
RAW = np.array([0.9, 0.6, 0.7, 0.55, 0.2, 0.1])
CALIBRATED = np.array([0.45, 0.15, 0.4, 0.2, 0.1, 0.05])


def board(*trials):
    return leaderboard(
        CrossValidation(Outcomes.yes_or_no(OUTCOMES), np.arange(6) % 2, list(trials))
    )


def test_losses_are_after_calibration_and_the_rest_before():
    row = board(Trial("knn", True, RAW, CALIBRATED)).row(0, named=True)
    assert row["log_loss"] == pytest.approx(metrics.log_loss(OUTCOMES, CALIBRATED))
    assert row["brier"] == pytest.approx(metrics.brier_score_loss(OUTCOMES, CALIBRATED))
    assert (row["auc"], row["recall"], row["precision"]) == (7 / 8, 1, 1 / 2)
    assert row["auc_low"] < row["auc"] < row["auc_high"]


def test_the_lowest_log_loss_is_first_and_failures_are_last():
    rows = board(
        Trial("hevo", False, problem="stopped"),
        Trial("sgd", False, RAW, 1 - CALIBRATED),
        Trial("lda", False, CALIBRATED, CALIBRATED),
    )
    assert rows.select("learner", "rank", "problem").rows() == [
        ("lda", 1, None),
        ("sgd", 2, None),
        ("hevo", None, "stopped"),
    ]
    # No risk of lda's reaches a half, so it has no precision.
    assert rows["precision"].to_list() == [None, 0.5, None]
