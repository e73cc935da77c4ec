import numpy as np
import pytest
from sklearn.datasets import load_iris

from cad_tasks.models.learners.discretise import MdlDiscretiser, mdl_cuts


@pytest.mark.parametrize(
    ("outcomes", "cuts"),
    [
        # A gain of 1 bit, against a price of (log2(3) + log2(7) - 2) / 4 = 0.60.
        ([0, 0, 1, 1], [1.5]),
        # The best cut gains 0.31, against (log2(3) + log2(7) - 2 + 2 * 0.92) / 4 = 1.06.
        ([0, 1, 0, 1], []),
        ([0] * 20 + [1] * 20 + [0] * 20, [19.5, 39.5]),
        ([1] * 9, []),
    ],
)
def test_cuts_worked_by_hand(outcomes, cuts):
    assert mdl_cuts(np.arange(len(outcomes), dtype=float), np.array(outcomes)).tolist() == cuts


def test_setosa_is_cut_off_midway_between_petal_lengths_of_1_9_and_3():
    iris = load_iris()
    assert mdl_cuts(iris.data[:, 2], (iris.target == 0).astype(int)).tolist() == [2.45]


def test_codes_keep_their_levels_where_noise_keeps_none():
    random = np.random.default_rng(0)
    X = np.column_stack([random.normal(size=300), random.integers([2, 4], size=(300, 2))])
    intervals = MdlDiscretiser(nominal=[2]).fit_transform(X, random.integers(2, size=300))
    np.testing.assert_array_equal(intervals, X * [0, 1, 1])
