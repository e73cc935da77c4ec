"""Turns each of CatBoost's trees into a table of exact Shapley values.

A blank takes the tree's average over the training patients' values of that predictor. The same
averages are the coalitions' values in Shapley's formula, so a blank has no effect.
"""

import json
import tempfile
from itertools import combinations
from math import comb
from pathlib import Path
from typing import Any

import numpy as np
from catboost import CatBoostClassifier

from cad_tasks.core.arrays import Floats, Indexes
from cad_tasks.models.blend.tables import Axis, Interaction

BLANK = [-1]


def tabulate(
    booster: CatBoostClassifier | None, weight: float, axes: tuple[Axis, ...], cells: Indexes
) -> tuple[float, tuple[Interaction, ...]]:
    """The trees' value when all is blank, and each tree's table, times `weight`."""
    counts = [
        np.bincount(own, minlength=axis.blank) for axis, own in zip(axes, cells.T, strict=True)
    ]
    base, interactions = 0.0, []
    for tree in _exported(booster) if booster else ():
        predictors, bins, values = _leaves(tree, axes)
        for dimension, (predictor, own) in enumerate(zip(predictors, bins, strict=True)):
            patients = np.bincount(own[:-1], counts[predictor][: len(own) - 1])
            average = np.average(values, dimension, weights=patients, keepdims=True)
            values = np.concatenate([values, average], dimension)
        base += weight * values.flat[-1]
        effects = weight * _shapley_values(values)
        interactions.append(Interaction(predictors=predictors, bins=bins, effects=effects))
    return base, tuple(interactions)


def _exported(booster: CatBoostClassifier) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "trees.json")
        booster.save_model(str(path), format="json")
        return list(json.loads(path.read_text())["oblivious_trees"])


def _leaves(
    tree: dict[str, Any], axes: tuple[Axis, ...]
) -> tuple[tuple[int, ...], tuple[Indexes, ...], Floats]:
    """The predictors that it splits on, the bin of each of their cells, and its value by bins."""
    splits = [(split["float_feature_index"], split["border"]) for split in tree["splits"]]
    borders: dict[int, list[float]] = {}
    for predictor, border in sorted(set(splits)):
        borders.setdefault(predictor, []).append(border)
    bins = tuple(
        np.append(np.searchsorted(own, np.arange(axes[predictor].blank)), len(own) + 1)
        for predictor, own in borders.items()
    )
    grid = dict(zip(borders, np.indices([len(own) + 1 for own in borders.values()]), strict=True))
    # CatBoost numbers a leaf in binary, with a digit for each split.
    leaves = sum(
        2**digit * (grid[predictor] > borders[predictor].index(border))
        for digit, (predictor, border) in enumerate(splits)
    )
    return tuple(borders), bins, np.array(tree["leaf_values"], np.float64)[leaves]


def _shapley_values(values: Floats) -> Floats:
    """For each dimension, its mean gain over blank, across the orders of learning the values."""
    n, effects = values.ndim, np.zeros((values.ndim, *values.shape))
    for n_unknown in range(n):
        for unknown in combinations(range(n), n_unknown):
            coalition = values
            for dimension in unknown:
                coalition = coalition.take(BLANK, dimension)
            for dimension in set(range(n)) - set(unknown):
                gain = coalition - coalition.take(BLANK, dimension)
                effects[dimension] += gain / (n * comb(n - 1, n_unknown))
    return effects
