from itertools import permutations, product

import numpy as np
import pytest
from catboost import CatBoostClassifier

from cad_tasks.models.blend.tables import Axis, Blend
from cad_tasks.models.blend.tree_tables import tabulate

LEVELS = (5, 2, 3, 2)


@pytest.fixture(scope="module")
def trees():
    """CatBoost on every combination of four columns' levels, and its tables."""
    cells = np.array(list(product(*map(range, LEVELS))) * 30)
    chances = 0.1 + 0.7 * ((cells[:, 0] > 1) ^ cells[:, 1]) * (cells[:, 2] > 0) + 0.1 * cells[:, 3]
    events = np.random.default_rng(0).random(len(cells)) < chances
    booster = CatBoostClassifier(30, depth=4, thread_count=1, allow_writing_files=False, verbose=0)
    booster.fit(cells, events.astype(int))
    axes = tuple(Axis(edges=[*range(n - 1), np.inf], terms=np.empty((n + 1, 0))) for n in LEVELS)
    base, interactions = tabulate(booster, 1.0, axes, cells)
    curves = [np.zeros(n + 1) for n in LEVELS]
    tables = Blend(base=base, axes=axes, curves=curves, imputations=(), interactions=interactions)
    return booster, tables, cells


def mean_knowing(trees, patient, known):
    booster, _, cells = trees
    mixed = np.where(np.isin(range(len(LEVELS)), known), patient, cells)
    return booster.predict(mixed, "RawFormulaVal").mean()


def test_the_tables_give_catboosts_own_predictions(trees):
    booster, tables, cells = trees

    assert tables.log_odds(cells) == pytest.approx(booster.predict(cells, "RawFormulaVal"))


def test_effects_are_shapley_values_by_their_definition(trees):
    patient, expected = np.array([3, 0, 2, 1]), np.zeros(4)
    for order in permutations(range(4)):
        means = [mean_knowing(trees, patient, order[:n]) for n in range(5)]
        expected[list(order)] += np.diff(means) / 24

    assert trees[1].explain(patient[None, :])[1].ravel() == pytest.approx(expected)


def test_a_blank_gets_the_average_over_its_possible_values_and_has_no_effect(trees):
    log_odds, effects = trees[1].explain(np.array([[np.nan, 1, 2, np.nan]]))

    assert log_odds == pytest.approx(mean_knowing(trees, np.array([0, 1, 2, 0]), known=(1, 2)))
    assert effects[[0, 3]] == pytest.approx(0)
