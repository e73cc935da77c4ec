"""Tells a two-valued column whose codes are swapped, which its shares alone may not show.

In training, the other inputs predict it: men smoke more, say. With its codes swapped, the same
prediction points the wrong way.
"""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from cad_tasks.core.arrays import Floats
from cad_tasks.core.small_groups import SMALL_GROUP
from cad_tasks.study.definition import Study

# Each regression is shrunk as if this many more patients had shown no link.
RIDGE_PENALTY = 50
# How far below zero the new correlation must lie, in standard errors, to be no mere weakening.
MIN_Z = 2


class Reversal(NamedTuple):
    # Half the fall in the correlation, from 0 to 1.
    distance: float
    p_value: float


class Links:
    """A ridge regression of each two-valued predictor on the others, in the reference rows."""

    def __init__(self, study: Study, matrix: Floats) -> None:
        known = np.ma.masked_invalid(matrix)
        self._means, self._spreads = known.mean(axis=0).filled(0), known.std(axis=0).filled(0)
        self._positions = {
            name: position
            for position, (name, column) in enumerate(study.predictors.items())
            if column.type == "flag" or len(column.levels) == 2
        }
        # One half fits the regressions and the other measures them, so neither is flattered.
        half = self._standardised(matrix[::2])
        precision = np.linalg.inv(half.T @ half + RIDGE_PENALTY * np.eye(half.shape[1]))
        self._weights = np.eye(len(precision)) - precision / precision.diagonal()
        self._in_training = self._correlations(matrix[1::2])

    def reversals(self, matrix: Floats) -> dict[str, Reversal]:
        """The columns whose correlation with their prediction has changed sign."""
        found = {}
        for name, (now, n_now) in self._correlations(matrix).items():
            before, n_before = self._in_training.get(name, (0, 0))
            if before > 0 and now * math.sqrt(n_now) < -MIN_Z:
                # Fisher's z test of two correlations.
                error = math.sqrt(1 / (n_now - 3) + 1 / (n_before - 3))
                z = (math.atanh(now) - math.atanh(before)) / error
                found[name] = Reversal((before - now) / 2, NormalDist().cdf(z))
        return found

    def _standardised(self, matrix: Floats) -> Floats:
        """A blank counts as average, and an extreme value as merely high."""
        scores = (matrix - self._means) / np.where(self._spreads > 0, self._spreads, np.inf)
        return np.asarray(np.nan_to_num(scores).clip(-4, 4))

    def _correlations(self, matrix: Floats) -> dict[str, tuple[float, int]]:
        """Of each column with its prediction, and how many patients that rests on."""
        predicted, found = self._standardised(matrix) @ self._weights, {}
        for name, position in self._positions.items():
            is_known = ~np.isnan(matrix[:, position])
            values, guesses = matrix[is_known, position], predicted[is_known, position]
            if min(values.sum(), (1 - values).sum()) > SMALL_GROUP and guesses.std() > 1e-9:
                correlation = np.corrcoef(values, guesses)[0, 1].clip(-0.999, 0.999)
                found[name] = float(correlation), len(values)
        return found
