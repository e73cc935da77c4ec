import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from cad_tasks.models.learners.preparation import Preparation, from_one_hot, one_hot

GAP = np.nan


def test_gaps_take_the_training_median_or_commonest_level():
    # A number, a flag, three levels, a constant and a blank.
    training = np.array([[1, 1, 2, 5, GAP], [GAP, 1, 2, 5, GAP], [3, 0, 0, 5, GAP]] * 6)
    preparation = Preparation((0, 2, 3, 0, 0)).fit(training)
    prepared = preparation.transform(np.array([[GAP] * 5, [2.5, 0, 1, 5, GAP]]))
    z = (2.5 - 2) / np.sqrt(2 / 3)
    expected = [[0, 1, 0, 0, 1, 0, 0], [z, 0, 0, 1, 0, 0, 0]]
    np.testing.assert_allclose(prepared, expected, atol=1e-12)


def test_one_hot_codes_can_be_read_back():
    codes, levels = np.array([[0.5, 3, 1, 0], [-2, 0, 0, 2]]), (0, 4, 2, 3)
    np.testing.assert_array_equal(from_one_hot(one_hot(codes, levels), levels), codes)


def test_a_tree_cannot_learn_that_the_ill_have_a_blank():
    random = np.random.default_rng(0)
    is_ill = random.random(2000) < 0.5
    X = np.where(is_ill & (random.random(2000) < 0.8), np.nan, random.normal(size=2000))[:, None]
    tree = make_pipeline(Preparation((0,)), DecisionTreeClassifier(max_depth=3)).fit(X, is_ill)
    assert tree.predict_proba([[np.nan]])[0, 1] == pytest.approx(0.5, abs=0.1)
