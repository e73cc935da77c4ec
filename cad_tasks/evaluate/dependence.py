"""Each predictor's curve: Friedman's partial dependence of the risk on it."""

import numpy as np

from cad_tasks.core.arrays import Floats
from cad_tasks.core.small_groups import SMALL_GROUP, box, varies
from cad_tasks.evaluate.records import Dependence
from cad_tasks.models.model import Model
from cad_tasks.study.definition import Column

# Enough for a steady mean, and some learners predict slowly.
N_PATIENTS = 200
N_POINTS = 13


def partial_dependence(model: Model, matrix: Floats, seed: int) -> tuple[Dependence, ...]:
    """Over a sample of the training `matrix`, for each predictor that varies in it."""
    sample = np.random.default_rng(seed).permutation(matrix)[:N_PATIENTS]
    curves = []
    for place, (name, column) in enumerate(model.study.predictors.items()):
        grid = _grid(column, matrix[:, place])
        if len(grid) < 2:
            continue
        altered = np.tile(sample, (len(grid), 1))
        altered[:, place] = np.repeat(grid, len(sample))
        risks = model.risks_of_matrix(altered).reshape(len(grid), len(sample))
        # An equation has no risk for some of these invented patients.
        if (is_covered := np.isfinite(risks).all(axis=0)).sum() > SMALL_GROUP:
            means = risks[:, is_covered].mean(axis=1)
            curves.append(Dependence(column=name, values=grid.tolist(), risks=means.tolist()))
    return tuple(curves)


def _grid(column: Column, values: Floats) -> Floats:
    """From the 5th to the 95th percentile, or the levels that more than a small group has."""
    known = values[~np.isnan(values)]
    if not varies(known):
        return known[:0]
    if column.type == "number":
        spread = box(known)
        return np.unique(np.linspace(spread.p5, spread.p95, N_POINTS))
    levels, sizes = np.unique(known, return_counts=True)
    return levels[sizes > SMALL_GROUP]
