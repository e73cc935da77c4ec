import numpy as np
import pytest
from scipy.special import expit

from cad_tasks.evaluate.metrics import auc
from cad_tasks.evaluate.selection import bootstrap_draws, corrected_figures
from cad_tasks.study.outcomes import Outcomes


def test_the_worked_example():
    # Drawing rows 1, 1, 2, 2 picks A and scores 0.305; rows 1, 3, 3, 4 pick B and score 0.16.
    outcomes = Outcomes.yes_or_no([True, False, True, False])
    risks = np.array([[0.9, 0.2, 0.4, 0.5], [0.7, 0.4, 0.8, 0.1]])
    draws = [np.array([2, 2, 0, 0]), np.array([1, 0, 2, 1])]
    figures = corrected_figures(outcomes, risks, draws)
    assert figures["brier"].value == pytest.approx(0.2325)
    # Only the first draw leaves out both outcomes, and A ranks those two wrongly.
    assert figures["auc"].value == 0


def test_the_luckiest_of_many_useless_learners_is_brought_back_to_chance():
    random = np.random.default_rng(0)
    apparent, corrected = [], []
    for seed in range(8):
        outcomes = Outcomes.yes_or_no(random.random(150) < 0.5)
        risks = expit(random.normal(0, 0.2, (40, 150)))
        apparent.append(max(auc(outcomes, trial).value for trial in risks))
        draws = bootstrap_draws(np.arange(150, dtype=np.uint64), seed)
        corrected.append(corrected_figures(outcomes, risks, draws)["auc"].value)
    assert np.mean(apparent) > 0.58
    assert np.mean(corrected) == pytest.approx(0.5, abs=0.025)


def test_identical_rows_are_drawn_together():
    draws = np.array(list(bootstrap_draws(np.array([7, 3, 7, 9], dtype=np.uint64), seed=0)))
    assert (draws[:, 0] == draws[:, 2]).all()
    assert (draws[:, 0] != draws[:, 1]).any()
