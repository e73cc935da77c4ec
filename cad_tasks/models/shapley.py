"""Each predictor's effect on any function of the predictors, measured from a reference patient.

Start from the reference and change one predictor at a time into this patient's value. Each
predictor's effect is the step that it makes in the log-odds, averaged over a walk in column order
and one in reverse. The effects add up exactly, involve no chance, and equal the baseline Shapley
values wherever predictors interact at most in pairs.
"""

from collections.abc import Callable

import numpy as np

from cad_tasks.core.arrays import Floats, Indexes

LogOdds = Callable[[Floats], Floats]

# The most cells that one call of the function is given.
CELLS_PER_CALL = 4_000_000


def baseline_shapley(log_odds: LogOdds, matrix: Floats, reference: Floats) -> Floats:
    """A row for each predictor, and a column for each patient."""
    effects, forward = np.empty(matrix.shape[::-1]), np.arange(len(reference))
    orders = np.array([forward, forward[::-1]])
    patients_per_call = max(1, CELLS_PER_CALL // orders.size // len(reference))
    for start in range(0, len(matrix), patients_per_call):
        some = slice(start, start + patients_per_call)
        effects[:, some] = _steps(log_odds, matrix[some], reference, orders).mean(axis=0)
    return effects


def _steps(log_odds: LogOdds, matrix: Floats, reference: Floats, orders: Indexes) -> Floats:
    """For a walk in each order, each predictor's step. The reference's own value makes none."""
    differs = (matrix != reference) & ~(np.isnan(matrix) & np.isnan(reference))
    patients, walks, turns = np.nonzero(differs[:, orders])
    has_changed = np.argsort(orders)[walks] <= turns[:, None]
    visited = log_odds(np.vstack([reference, np.where(has_changed, matrix[patients], reference)]))
    is_first = (np.diff(patients, prepend=-1) != 0) | (np.diff(walks, prepend=-1) != 0)
    before = np.where(is_first, visited[0], visited[:-1])
    steps = np.zeros((len(orders), *matrix.shape[::-1]))
    steps[walks, orders[walks, turns], patients] = visited[1:] - before
    return steps
