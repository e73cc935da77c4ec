"""Picks each patient's three largest effects."""

import numpy as np
import polars as pl

from cad_tasks.core.arrays import Floats

REASONS = 3
# Smaller effects are rounding error.
SMALLEST = 1e-9


def top_reasons(matrix: Floats, effects: Floats) -> list[pl.Series]:
    """The code and value of each reason. A blank is never one. Ties go to the earlier column.

    A code is one more than its predictor's position, and negative where it lowers the risk.
    """
    sizes = np.where(np.isnan(matrix), 0, np.abs(effects.T)).copy(order="C")
    patients, columns = np.arange(len(matrix)), []
    for rank in range(1, REASONS + 1):
        largest = sizes.argmax(axis=1)
        codes = np.copysign(largest + 1, effects[largest, patients]).astype(np.int16)
        has_none = np.flatnonzero(sizes[patients, largest] <= SMALLEST)
        columns += [
            pl.Series(f"reason_{rank}_code", codes).scatter(has_none, None),
            pl.Series(f"reason_{rank}_value", matrix[patients, largest]).scatter(has_none, None),
        ]
        sizes[patients, largest] = 0
    return columns
