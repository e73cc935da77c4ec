"""Sixty-four bits that stand for a row's values.

Digests are stored and compared across years, so they are computed here in plain arithmetic:
a library's hash may change with its version.
"""

import hashlib

import numpy as np
import polars as pl
from numpy.typing import NDArray

Bits = NDArray[np.uint64]


def digest_terms(values: pl.Series) -> Bits:
    """What each value, under its column's name, adds to its row's digest. A blank adds nothing.

    A digest is the sum of these, so column order and an added blank column do not change it.
    """
    # Single precision keeps a typed number's seven digits, and drops any noise below them.
    numbers = values.to_physical().cast(pl.Float32).to_numpy()
    is_filled = ~np.isnan(numbers)
    if isinstance(values.dtype, pl.Enum):
        levels = np.array([_text_bits(level) for level in values.dtype.categories])
        bits = levels.take(np.where(is_filled, numbers, 0).astype(np.intp))
    else:
        bits = (numbers + np.float32(0)).view(np.uint32).astype(np.uint64)  # -0 + 0 is 0
    terms: Bits = _scramble(bits ^ _text_bits(values.name)) * is_filled
    return terms


def row_digests(rows: pl.DataFrame) -> Bits:
    return sum(map(digest_terms, rows), start=np.zeros(rows.height, np.uint64))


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
