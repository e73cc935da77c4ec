"""Picks each patient's three largest effects."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cad_tasks.core.arrays import Floats

REASONS = 3
# An effect's size sorts as its bits do, so its lowest 16 can carry the predictor and the sign.
# A running maximum then ranks a whole batch at once, several times faster than a sort of each row.
SIZE_BITS = 0x7FFF_FFFF_FFFF_0000
LAST_POSITION = 0x7FFF
# Smaller effects are rounding error.
SMALLEST = int(np.float64(1e-9).view(np.int64))


def top_reasons(matrix: Floats, effects: Floats) -> list[pl.Series]:
    """The code and value of each reason. A blank is never one. Ties go to the earlier column."""
    ranked = [np.zeros(len(matrix), np.int64) for _ in range(REASONS)]
    for position, effect in enumerate(effects):
        key = effect.view(np.int64) & SIZE_BITS
        key |= (LAST_POSITION - position) << 1
        key |= effect > 0
        key[np.isnan(matrix[:, position])] = 0
        for rank in range(REASONS):
            ranked[rank], key = np.maximum(ranked[rank], key), np.minimum(ranked[rank], key)
    return [column for rank, key in enumerate(ranked, 1) for column in _unpack(rank, key, matrix)]


def _unpack(rank: int, key: NDArray[np.int64], matrix: Floats) -> list[pl.Series]:
    is_reason = key > SMALLEST
    positions = (LAST_POSITION - (key >> 1 & LAST_POSITION)) * is_reason
    codes = ((positions + 1) * ((key & 1) * 2 - 1)).astype(np.int16)
    values = matrix.ravel("F").take(positions * len(matrix) + np.arange(len(matrix)))
    none = np.flatnonzero(~is_reason)
    return [
        pl.Series(f"reason_{rank}_code", codes).scatter(none, None),
        pl.Series(f"reason_{rank}_value", values).scatter(none, None),
    ]
