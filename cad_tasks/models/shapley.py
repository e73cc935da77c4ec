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
CELLS_PER_CALL = 2_000_000


def baseline_shapley(log_odds: LogOdds, matrix: Floats, reference: Floats) -> Floats:
    """A row for each predictor, and a column for each patient."""
    effects, order = np.empty(matrix.shape[::-1]), np.arange(len(reference))
    patients_per_call = max(1, CELLS_PER_CALL // len(order) ** 2)
    for start in range(0, len(matrix), patients_per_call):
        some = slice(start, start + patients_per_call)
        forward = _walk(log_odds, matrix[some], reference, order)
        backward = _walk(log_odds, matrix[some], reference, order[::-1])
        effects[:, some] = (forward + backward) / 2
    return effects


def _walk(log_odds: LogOdds, matrix: Floats, reference: Floats, order: Indexes) -> Floats:
    """Each predictor's step when they change in this order. The reference's value makes none."""
    differs = (matrix != reference) & ~(np.isnan(matrix) & np.isnan(reference))
    patients, turns = np.nonzero(differs[:, order])
    has_changed = np.argsort(order) <= turns[:, None]
    visited = log_odds(np.vstack([reference, np.where(has_changed, matrix[patients], reference)]))
    is_first = np.diff(patients, prepend=-1) > 0
    steps = np.zeros(matrix.shape[::-1])
    steps[order[turns], patients] = visited[1:] - np.where(is_first, visited[0], visited[:-1])
    return steps
