"""Turns each predictor's value into a cell of a lookup table. The last cell is the blank one."""

from functools import cached_property

import numpy as np

from cad_tasks.core.arrays import Floats, Indexes
from cad_tasks.models.parts import Part, StoredFloats

# A number's cells are evenly spaced in asinh(standard score): a fiftieth of a standard deviation
# wide near the median, and ever wider in the tails, out to 74 standard deviations.
CELLS_PER_UNIT = 50
REACH = 5
POSITIONS = np.linspace(-REACH, REACH, 2 * REACH * CELLS_PER_UNIT + 1)


def _cell_of_each_short_float() -> Indexes:
    """The cell of every float32 whose lower 16 bits are zero, by its upper 16."""
    scores = (np.arange(2**16, dtype=np.uint32) << 16).view(np.float32)
    cells = np.full(len(scores), len(POSITIONS))
    known = ~np.isnan(scores)
    positions = np.arcsinh(scores[known].astype(np.float64)).clip(-REACH, REACH)
    cells[known] = np.rint((positions + REACH) * CELLS_PER_UNIT)
    return cells


_CELL_OF_SHORT_FLOAT = _cell_of_each_short_float()


class Ruler(Part):
    """A number's cells."""

    median: float
    spread: float

    @property
    def positions(self) -> Floats:
        return POSITIONS

    def cells(self, values: Floats) -> Indexes:
        # Looking up a score's leading bits is several times faster than asinh or a search.
        with np.errstate(over="ignore"):
            scores = ((values - self.median) * (1 / self.spread)).astype(np.float32)
        return _CELL_OF_SHORT_FLOAT.take(scores.view(np.uint32) >> 16)


class Levels(Part):
    """A flag's or a category's cells: one for each level."""

    count: int

    @property
    def positions(self) -> Floats:
        return np.arange(self.count, dtype=np.float64)

    def cells(self, values: Floats) -> Indexes:
        return np.fmin(values, self.count).astype(np.intp)


class Axis(Part):
    """One predictor's cells, and the regression's terms for it."""

    scale: Ruler | Levels
    # Each term is a ramp between two neighbouring knots. Without knots, it marks one level.
    knots: StoredFloats | None
    means: StoredFloats
    unit: float

    @property
    def blank(self) -> int:
        return len(self.scale.positions)

    @cached_property
    def terms(self) -> Floats:
        """A row for each cell and a column for each term. Zero is average, and so is a blank."""
        known = (raw_terms(self.scale.positions, self.knots) - self.means) / self.unit
        return np.vstack([known, np.zeros(len(self.means))])


def raw_terms(positions: Floats, knots: Floats | None) -> Floats:
    if knots is None:
        return np.eye(len(positions))
    return np.clip(positions[:, None], knots[:-1], knots[1:])


def cells_of(axes: tuple[Axis, ...], matrix: Floats) -> list[Indexes]:
    return [axis.scale.cells(values) for axis, values in zip(axes, matrix.T, strict=True)]
