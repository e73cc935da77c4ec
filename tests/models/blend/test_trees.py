import numpy as np
import pytest
from catboost import Pool
from scipy.special import expit, logit

from cad_tasks.models.blend.design import lay_out_axis
from cad_tasks.models.blend.tables import Blend, Imputation, cells_of
from cad_tasks.models.blend.trees import boost, fold_trees, hide_gaps, read_trees
from cad_tasks.study.frames import feature_matrix
from tests.models.invented import STUDY, patients, study_of


def boosted(study, matrix, outcomes):
    """CatBoost with no regression before it, and the tables that it folds into."""
    axes = tuple(map(lay_out_axis, study.predictors.values(), matrix.T))
    booster = boost(hide_gaps(axes, cells_of(axes, matrix), 0), outcomes, np.zeros(len(matrix)), 0)
    folded = fold_trees(read_trees(booster), axes)
    nothing = Imputation(constant=0, weights=tuple(np.zeros(axis.terms.shape[1]) for axis in axes))
    return booster, Blend(axes=axes, imputations=[nothing] * len(axes), **vars(folded))


def assert_agree(booster, tables, matrix):
    pool = Pool(np.column_stack(cells_of(tables.axes, matrix)))
    expected = booster.get_feature_importance(pool, type="ShapValues", thread_count=1)

    log_odds, effects = tables.explain(matrix)

    assert log_odds == pytest.approx(booster.predict(pool, "RawFormulaVal"), abs=1e-9)
    assert effects == pytest.approx(expected[:, :-1].T, abs=1e-9)
    assert tables.base == pytest.approx(expected[0, -1], abs=1e-9)


def test_the_tables_hold_catboosts_own_predictions_and_shap_values():
    training = patients(4000, seed=1, blank_share=0.1)
    booster, tables = boosted(
        STUDY, feature_matrix(STUDY, training), training["outcome"].to_numpy()
    )

    assert {len(set(tree.predictors)) for tree in read_trees(booster)} == {1, 2}
    assert_agree(booster, tables, feature_matrix(STUDY, patients(1000, seed=2)))


def test_so_they_do_for_trees_of_a_single_split():
    random = np.random.default_rng(0)
    flag = (random.random((500, 1)) < 0.3).astype(float)
    outcomes = random.random(500) < 0.1 + 0.7 * flag[:, 0]

    assert_agree(*boosted(study_of(flag={"type": "flag"}), flag, outcomes), flag)


def test_a_blank_gets_the_trees_average_over_its_possible_values():
    training = patients(4000, seed=1)
    matrix = feature_matrix(STUDY, training)
    _, tables = boosted(STUDY, matrix, training["outcome"].to_numpy())
    everyone_but_for_age = np.tile([0.0, 150, 1, 1, 0], (len(matrix), 1))
    everyone_but_for_age[:, 0] = matrix[:, 0]

    blank = tables.log_odds(np.array([[np.nan, 150, 1, 1, 0]]))

    assert blank == pytest.approx(tables.log_odds(everyone_but_for_age).mean(), abs=1e-9)


def test_no_tree_is_grown_when_nothing_is_left_to_learn():
    random = np.random.default_rng(0)
    cells = random.integers(100, size=(2000, 4))
    true_risks = expit((cells[:, 0] - 50) / 30)

    assert boost(cells, random.random(2000) < true_risks, logit(true_risks), seed=0) is None
