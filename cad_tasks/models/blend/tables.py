"""The fitted blend, which is nothing but lookup tables of effects in log-odds.

Every sum here runs in a fixed order, element by element. A matrix product would round differently
with the size of the batch, and a patient's risk must not.
"""

import numpy as np

from cad_tasks.core.arrays import Floats, Indexes
from cad_tasks.models.blend.axes import Axis, cells_of
from cad_tasks.models.parts import Part, StoredFloats, StoredIndexes


class StandIn(Part):
    """The effect to expect of a blank predictor, from the terms of the patient's other ones."""

    constant: float
    weights: tuple[StoredFloats, ...]


class Pair(Part):
    """All the trees that split on the same two predictors: each one's share, by their bins."""

    first: int
    second: int
    first_share: StoredFloats
    second_share: StoredFloats


class Tables(Part):
    """`axes`, `curves`, `stand_ins` and `bins` hold one entry for each predictor."""

    base: float
    axes: tuple[Axis, ...]
    # The effect of each cell.
    curves: tuple[StoredFloats, ...]
    stand_ins: tuple[StandIn, ...]
    # The coarser bin that each cell has in the pairs' tables.
    bins: tuple[StoredIndexes, ...]
    pairs: tuple[Pair, ...]

    def log_odds(self, matrix: Floats) -> Floats:
        return self.explain(matrix)[0]

    def explain(self, matrix: Floats) -> tuple[Floats, Floats]:
        """Each patient's log-odds, and the effects that take it there: a row per predictor."""
        cells = cells_of(self.axes, matrix)
        effects = np.empty(matrix.shape[::-1])
        for curve, own_cells, effect in zip(self.curves, cells, effects, strict=True):
            curve.take(own_cells, out=effect, mode="clip")
        self._add_stand_ins(cells, effects)
        self._add_pairs(cells, effects)
        log_odds = np.full(len(matrix), self.base)
        for effect in effects:
            log_odds += effect
        return log_odds, effects

    def _add_stand_ins(self, cells: list[Indexes], effects: Floats) -> None:
        for position, stand_in in enumerate(self.stand_ins):
            blank = np.flatnonzero(cells[position] == self.axes[position].blank)
            if not len(blank):
                continue
            expected = np.full(len(blank), stand_in.constant)
            for axis, weights, own_cells in zip(self.axes, stand_in.weights, cells, strict=True):
                expected += (axis.terms @ weights).take(own_cells.take(blank))
            effects[position, blank] += expected

    def _add_pairs(self, cells: list[Indexes], effects: Floats) -> None:
        paired = {position for pair in self.pairs for position in (pair.first, pair.second)}
        bins = {position: self.bins[position].take(cells[position]) for position in paired}
        for pair in self.pairs:
            entries = bins[pair.first] * pair.first_share.shape[1] + bins[pair.second]
            effects[pair.first] += pair.first_share.take(entries)
            effects[pair.second] += pair.second_share.take(entries)
