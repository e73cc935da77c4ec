"""Sixty-four bits that stand for a row's values.

Digests are stored and compared across years, so they are computed here in plain arithmetic:
a library's hash may change with its version.
"""

import hashlib

import numpy as np
import polars as pl
from numpy.typing import NDArray

Bits = NDArray[np.uint64]


def row_digests(values: pl.DataFrame) -> pl.Series:
    """A sum over each row's named values, so column order and blank columns count for nothing."""
    total = np.zeros(values.height, np.uint64)
    for column in values:
        terms = _scramble(_bits(column) ^ _text_bits(column.name))
        if column.has_nulls():
            terms *= column.is_not_null().to_numpy()
        total += terms
    return pl.Series("digest", total)


def _bits(column: pl.Series) -> Bits:
    if isinstance(column.dtype, pl.Enum):
        levels = np.array([_text_bits(level) for level in column.dtype.categories])
        return levels.take(column.to_physical().fill_null(0).to_numpy())
    # Typed numbers have seven digits, which single precision keeps and last-bit noise cannot reach.
    numbers = column.to_physical().cast(pl.Float32).fill_null(0).to_numpy()
    without_negative_zero = numbers + np.float32(0)
    return without_negative_zero.view(np.uint32).astype(np.uint64)


def _text_bits(text: str) -> np.uint64:
    return np.uint64(int.from_bytes(hashlib.sha256(text.encode()).digest()[:8]))


def _scramble(bits: Bits) -> Bits:
    """The finaliser of SplitMix64, in place."""
    bits ^= bits >> 30
    bits *= 0xBF58476D1CE4E5B9
    bits ^= bits >> 27
    bits *= 0x94D049BB133111EB
    bits ^= bits >> 31
    return bits
