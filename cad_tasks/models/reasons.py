"""Picks each patient's three largest effects."""

import numpy as np
import polars as pl

from cad_tasks.core.arrays import Flags, Floats, Indexes

REASONS = 3
# Smaller effects are rounding error.
SMALLEST = 1e-9


def top_reasons(matrix: Floats, effects: Floats) -> list[pl.Series]:
    """The code and value of each reason. A blank is never one. Ties go to the earlier column.

    A code is one more than its predictor's position, and negative where it lowers the risk.
    """
    sizes = np.where(np.isnan(matrix.T), 0, np.abs(effects))
    patients, columns = np.arange(len(matrix)), []
    for rank in range(1, REASONS + 1):
        size = sizes.max(axis=0)
        largest = _first_true(sizes == size)
        codes = np.copysign(largest + 1, effects[largest, patients]).astype(np.int16)
        has_none = np.flatnonzero(size <= SMALLEST)
        columns += [
            pl.Series(f"reason_{rank}_code", codes).scatter(has_none, None),
            pl.Series(f"reason_{rank}_value", matrix[patients, largest]).scatter(has_none, None),
        ]
        sizes[largest, patients] = 0
    return columns


def _first_true(marks: Flags) -> Indexes:
    """`marks.argmax(axis=0)`, which is ten times slower as it goes patient by patient."""
    countdown = np.arange(len(marks), dtype=np.int16)[::-1, None]
    from_the_end: Indexes = (marks * countdown).max(axis=0).astype(np.intp)
    return len(marks) - 1 - from_the_end
