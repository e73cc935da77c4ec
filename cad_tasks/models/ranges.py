"""Each predictor's range in training, and which of a patient's values lie outside it."""

import math
from typing import Self

import numpy as np

from cad_tasks.core.arrays import Flags, Floats
from cad_tasks.core.small_groups import NEIGHBOURS
from cad_tasks.models.stored import Stored, StoredFloats
from cad_tasks.study.definition import Column

# A range is rounded to a step of at least this share of its width.
FINEST_STEP = 0.05
WIDEST = 1e15
# A value is far outside a range once it is beyond it by this share of its width.
FAR = 0.25


class Range(Stored):
    """For a column that was always blank, `low` is above `high`."""

    low: float
    high: float
    # The levels that no patient had.
    absent_levels: StoredFloats

    @classmethod
    def of(cls, column: Column, values: Floats) -> Self:
        known = known_values(values)
        low, high = known.min(initial=np.inf), known.max(initial=-np.inf)
        if column.type == "number":
            low, high = rounded_outwards(low, high)
        absent_levels = np.setdiff1d(np.arange(len(column.levels)), known)
        return cls(low=low, high=high, absent_levels=absent_levels)

    @classmethod
    def declared(cls, column: Column) -> Self:
        """With no training rows, all that the study accepts."""
        bounds = column.range or (-WIDEST, WIDEST)
        low, high = bounds if column.type == "number" else (0, max(len(column.levels) - 1, 1))
        return cls(low=max(low, -WIDEST), high=min(high, WIDEST), absent_levels=np.empty(0))

    @property
    def is_empty(self) -> bool:
        return self.low > self.high

    def is_unusual(self, values: Floats) -> Flags:
        return (values < self.low) | (values > self.high) | np.isin(values, self.absent_levels)

    def is_far_outside(self, values: Floats) -> Flags:
        """Never where training saw no value or only one level, as the column has no effect."""
        margin = FAR * (self.high - self.low) if self.high > self.low else np.inf
        low, high = sorted((self.low, self.high))
        return (values < low - margin) | (values > high + margin)


def known_values(values: Floats) -> Floats:
    """Those that are not blank, or none if they are so few that any summary gives them away."""
    known = values[~np.isnan(values)]
    return known if len(known) >= NEIGHBOURS else known[:0]


def rounded_outwards(lowest: float, highest: float) -> tuple[float, float]:
    """The next round numbers beyond both, since the lowest and highest are somebody's own."""
    if lowest > highest:
        return lowest, highest
    finest = FINEST_STEP * (highest - lowest or abs(highest) or 1)
    digits = -math.floor(math.log10(finest))
    step = min(step for multiple in (1, 2, 5, 10) if (step := multiple / 10**digits) >= finest)
    # In floating point 0.3 / 0.1 falls just short of 3.
    first, last = math.ceil(round(lowest / step, 6)) - 1, math.floor(round(highest / step, 6)) + 1
    return round(first * step, digits), round(last * step, digits)
