import numpy as np
import pytest

from cad_tasks.replicate.cohorts import Rows
from cad_tasks.replicate.models import Model, Search
from cad_tasks.replicate.steps import (
    DropOutliers,
    Eliminate,
    Fill,
    FillByOutcome,
    Interactions,
    MinMax,
    OneHot,
    RepeatRows,
    Smote,
    learn_all,
)
from cad_tasks.study.definition import Column

NUMBER = Column(label="number")
CODE = Column(label="code", type="category", codes={"a": (), "b": (), "c": ()})
GAPS = Rows(
    np.array([[10, 2], [20, 2], [np.nan, 0], [60, np.nan], [np.nan, 1]]),
    np.array([0, 0, 0, 1, 1]),
    (NUMBER, CODE),
)


def numbers(X, y):
    columns = tuple(Column(label=f"x{place}") for place in range(X.shape[1]))
    return Rows(X, y.astype(np.int64), columns)


def test_filling_by_outcome_takes_the_mean_of_the_rows_own_outcome():
    assert FillByOutcome().learn(GAPS, 0)[0].X[:, 0].tolist() == [10, 20, 15, 60, 60]


def test_a_test_row_is_filled_coded_and_scaled_by_the_training_rows_alone():
    rows, transform = learn_all([Fill(), OneHot(), MinMax()], GAPS, seed=0)
    assert [column.label for column in rows.columns] == ["number", "code: a", "code: b", "code: c"]
    test_rows = np.array([[np.nan, np.nan], [110, 0]])
    assert transform(test_rows) == pytest.approx(np.array([[0.4, 0, 0, 1], [2, 1, 0, 0]]))


def test_rows_are_repeated_evenly_up_to_the_total():
    rows, _ = RepeatRows(17).learn(numbers(np.arange(5.0)[:, None], np.zeros(5)), seed=0)
    assert sorted(np.unique(rows.X, return_counts=True)[1]) == [3, 3, 3, 4, 4]


def test_an_outlier_is_dropped_from_training_but_a_rare_code_and_test_rows_are_not():
    X = np.column_stack([np.r_[np.arange(49), 900], np.r_[2, np.zeros(49)]])
    rows, transform = DropOutliers().learn(Rows(X, np.zeros(50, int), (NUMBER, CODE)), seed=0)
    assert rows.X.tolist() == X[:49].tolist()
    assert len(transform(X)) == 50


@pytest.mark.parametrize("votes", [True, False])
def test_smote_keeps_codes_whole_only_when_neighbours_vote(votes):
    random = np.random.default_rng(0)
    X = np.column_stack([random.normal(size=60), random.integers(3, size=60)])
    rows, _ = Smote(votes).learn(Rows(X, np.repeat([0, 1], [45, 15]), (NUMBER, CODE)), seed=0)
    assert np.bincount(rows.y).tolist() == [45, 45]
    assert np.isin(rows.X[:, 1], [0, 1, 2]).all() == votes


def test_elimination_keeps_ten_columns_with_the_telling_one_among_them():
    X = np.random.default_rng(0).normal(size=(200, 20))
    step = Eliminate(Model("random_forest", {"n_estimators": 10}), at_a_time=5)
    rows, _ = step.learn(numbers(X, X[:, 17] > 0), seed=0)
    labels = [column.label for column in rows.columns]
    assert len(labels) == 10
    assert rows.X[:, labels.index("x17")].tolist() == X[:, 17].tolist()


def test_the_product_that_decides_the_outcome_is_added_under_its_name():
    X = np.random.default_rng(0).normal(size=(300, 4))
    rows, _ = Interactions(Model("lightgbm"), 0.5).learn(numbers(X, X[:, 1] * X[:, 3] > 0), seed=0)
    assert [column.label for column in rows.columns[4:]] == ["x1 × x3"]
    assert rows.X[:, 4] == pytest.approx(X[:, 1] * X[:, 3])


@pytest.mark.parametrize(
    "search", [Search("grid", 3), Search("randomised", 3, 3), Search("Optuna", 3, 4)], ids=str
)
def test_each_search_finds_that_stripes_need_a_deep_tree(search):
    X = np.random.default_rng(0).uniform(0, 6, size=(300, 1))
    tree = Model("decision_tree", {"criterion": "entropy"}, space={"max_depth": (1, 2, 10, 12)})
    tuned = search.tune(tree, numbers(X, X[:, 0] % 2 > 1), seed=0)
    assert tuned.settings["max_depth"] >= 10
    assert (tuned.settings["criterion"], tuned.space) == ("entropy", {})
