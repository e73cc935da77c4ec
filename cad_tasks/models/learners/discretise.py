"""Naive Bayes on intervals chosen by Fayyad and Irani's minimum description length rule.

"Multi-Interval Discretization of Continuous-Valued Attributes for Classification Learning", 1993.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np
from scipy.special import entr
from sklearn.base import BaseEstimator, TransformerMixin

from cad_tasks.core.arrays import Floats, Labels


def mdl_cuts(values: Floats, outcomes: Labels) -> Floats:
    """The cut points, in order, that tell enough about the outcome to pay for themselves."""
    distinct, position = np.unique(values, return_inverse=True)
    counts = np.column_stack(
        [np.bincount(position[outcomes == label], minlength=len(distinct)) for label in (0, 1)]
    ).astype(np.float64)
    cuts, spans = [], [(0, len(distinct))]
    while spans:
        start, stop = spans.pop()
        if below := _best_cut(counts[start:stop]):
            cut = start + below
            cuts.append((distinct[cut - 1] + distinct[cut]) / 2)
            spans += [(start, cut), (cut, stop)]
    return np.sort(cuts)


def _best_cut(counts: Floats) -> int | None:
    """How many of the distinct values fall below the best cut, if the rule accepts it."""
    if len(counts) < 2:
        return None
    whole, n = counts.sum(axis=0), counts.sum()
    left = counts.cumsum(axis=0)[:-1]
    right = whole - left
    remaining = (left.sum(axis=1) * _entropy(left) + right.sum(axis=1) * _entropy(right)) / n
    best = int(remaining.argmin())
    k, k_left, k_right = (np.count_nonzero(part) for part in (whole, left[best], right[best]))
    delta = np.log2(3**k - 2) - (
        k * _entropy(whole) - k_left * _entropy(left[best]) - k_right * _entropy(right[best])
    )
    gain = _entropy(whole) - remaining[best]
    return best + 1 if gain > (np.log2(n - 1) + delta) / n else None


def _entropy(counts: Floats) -> Floats:
    shares = counts / counts.sum(axis=-1, keepdims=True)
    return np.asarray(entr(shares).sum(axis=-1) / np.log(2))


class MdlDiscretiser(TransformerMixin, BaseEstimator):
    """Numbers each value's interval. Two-valued and `nominal` columns keep every level."""

    def __init__(self, nominal: Sequence[int] = ()) -> None:
        self.nominal = nominal

    def fit(self, X: Floats, y: Labels) -> Self:
        self.cuts_ = []
        for index, values in enumerate(np.asarray(X).T):
            distinct = np.unique(values)
            if index in self.nominal or len(distinct) == 2:
                self.cuts_.append((distinct[:-1] + distinct[1:]) / 2)
            else:
                self.cuts_.append(mdl_cuts(values, np.asarray(y)))
        return self

    def transform(self, X: Floats) -> Labels:
        columns = zip(self.cuts_, np.asarray(X).T, strict=True)
        return np.column_stack([np.searchsorted(cuts, values) for cuts, values in columns])
