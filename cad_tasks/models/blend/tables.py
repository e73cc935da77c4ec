"""The fitted blend, which is nothing but lookup tables of effects in log-odds.

Every sum over a patient runs in a fixed order, element by element. A matrix product would round
differently with the size of the batch, and a patient's risk must not.
"""

from typing import Literal

import numpy as np

from cad_tasks.core.arrays import Floats, Indexes
from cad_tasks.models.stored import Stored, StoredFloats, StoredIndexes


class Axis(Stored):
    """One predictor's cells: a level each, or a narrow interval. The last cell is the blank."""

    # The highest value of each cell, ending with infinity.
    edges: StoredFloats
    # The regression's terms, a row for each cell. Zero is average, and so is a blank.
    terms: StoredFloats

    @property
    def blank(self) -> int:
        return len(self.edges)

    def cells(self, values: Floats) -> Indexes:
        """NaN sorts after infinity, so a blank falls past the last edge."""
        return np.searchsorted(self.edges, values)


class Imputation(Stored):
    """The effect to expect of a blank predictor: a regression on each other predictor's terms."""

    constant: float
    weights: tuple[StoredFloats, ...]


class Pair(Stored):
    """All the trees that split on the same two predictors: each one's share, by their bins."""

    first: int
    second: int
    first_share: StoredFloats
    second_share: StoredFloats


class Blend(Stored):
    """`axes`, `curves`, `imputations` and `bins` hold one entry for each predictor."""

    kind: Literal["blend"] = "blend"
    base: float
    axes: tuple[Axis, ...]
    # The effect of each cell.
    curves: tuple[StoredFloats, ...]
    imputations: tuple[Imputation, ...]
    # The coarser bin that each cell has in the pairs' tables.
    bins: tuple[StoredIndexes, ...]
    pairs: tuple[Pair, ...]

    def log_odds(self, matrix: Floats) -> Floats:
        return self.explain(matrix)[0]

    def explain(self, matrix: Floats) -> tuple[Floats, Floats]:
        """Each patient's log-odds, and the effects that take it there: a row per predictor."""
        cells = cells_of(self.axes, matrix)
        effects = np.array([curve[own] for curve, own in zip(self.curves, cells, strict=True)])
        self._add_imputed(cells, effects)
        self._add_pairs(cells, effects)
        return sum(effects, start=np.full(len(matrix), self.base)), effects

    def _add_imputed(self, cells: list[Indexes], effects: Floats) -> None:
        """What a value suggests about a blank is that value's effect, and not the blank's."""
        for position, imputation in enumerate(self.imputations):
            blank = np.flatnonzero(cells[position] == self.axes[position].blank)
            if not len(blank):
                continue
            effects[position, blank] += imputation.constant
            for other, weights in enumerate(imputation.weights):
                effects[other, blank] += (self.axes[other].terms @ weights)[cells[other][blank]]

    def _add_pairs(self, cells: list[Indexes], effects: Floats) -> None:
        paired = {position for pair in self.pairs for position in (pair.first, pair.second)}
        bins = {position: self.bins[position].take(cells[position]) for position in paired}
        for pair in self.pairs:
            entries = bins[pair.first] * pair.first_share.shape[1] + bins[pair.second]
            effects[pair.first] += pair.first_share.take(entries)
            effects[pair.second] += pair.second_share.take(entries)


def cells_of(axes: tuple[Axis, ...], matrix: Floats) -> list[Indexes]:
    return [axis.cells(values) for axis, values in zip(axes, matrix.T, strict=True)]
