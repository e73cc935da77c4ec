"""Any learner but the blend, calibrated, with its effects found by one general method.

Start from the typical training patient and change one predictor at a time into this patient's
value. Each predictor's effect is the step that it makes in the log-odds, averaged over a walk in
column order and one in reverse. The effects add up exactly, involve no chance, and equal the
Shapley values against that typical patient wherever predictors interact at most in pairs.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cad_tasks.core.arrays import Floats, Indexes
from cad_tasks.models.calibration import Calibration
from cad_tasks.study.definition import Study

# The most cells that one call to the estimator is given.
CELLS_PER_CALL = 2_000_000


@dataclass(frozen=True)
class CalibratedLearner:
    estimator: Any
    calibration: Calibration
    typical: Floats

    @cached_property
    def base(self) -> float:
        return float(self.log_odds(self.typical[None, :])[0])

    def log_odds(self, matrix: Floats) -> Floats:
        if not len(matrix):
            return np.empty(0)
        return self.calibration.log_odds(self.estimator.predict_proba(matrix)[:, 1])

    def explain(self, matrix: Floats) -> tuple[Floats, Floats]:
        log_odds, effects = self.log_odds(matrix), np.empty(matrix.shape[::-1])
        order = np.arange(len(self.typical))
        patients_per_call = max(1, CELLS_PER_CALL // len(order) ** 2)
        for start in range(0, len(matrix), patients_per_call):
            some = slice(start, start + patients_per_call)
            forward = self._walk(matrix[some], order)
            backward = self._walk(matrix[some], order[::-1])
            effects[:, some] = (forward + backward) / 2
        return log_odds, effects

    def _walk(self, matrix: Floats, order: Indexes) -> Floats:
        """Each predictor's step when they change in this order. A typical value makes none."""
        patients, turns = np.nonzero((matrix != self.typical)[:, order])
        has_changed = np.argsort(order) <= turns[:, None]
        after = self.log_odds(np.where(has_changed, matrix[patients], self.typical))
        is_first = np.diff(patients, prepend=-1) > 0
        steps = np.zeros(matrix.shape[::-1])
        steps[order[turns], patients] = after - np.where(is_first, self.base, np.roll(after, 1))
        return steps


def typical_patient(study: Study, matrix: Floats) -> Floats:
    """Each number's mean, and the commonest level of everything else."""
    typical = np.full(matrix.shape[1], np.nan)
    for position, column in enumerate(study.predictors.values()):
        known = matrix[~np.isnan(matrix[:, position]), position]
        if len(known):
            is_number = column.type == "number"
            typical[position] = (
                known.mean() if is_number else np.bincount(known.astype(int)).argmax()
            )
    return typical
