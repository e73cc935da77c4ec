"""The fitted blend, which is nothing but lookup tables of effects in log-odds.

Every sum over a patient runs in a fixed order, element by element. A matrix product would round
differently with the size of the batch, and a patient's risk must not.
"""

import math
from functools import cached_property
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from cad_tasks.core.arrays import Floats, Indexes
from cad_tasks.models.blend.search import SortedEdges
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
        return self._sorted_edges.search(values)

    @cached_property
    def _sorted_edges(self) -> SortedEdges:
        return SortedEdges(self.edges)


class Imputation(Stored):
    """The effect to expect of a blank predictor: a regression on each other predictor's terms."""

    constant: float
    weights: tuple[StoredFloats, ...]


class Product(Stored):
    """A few predictors' factors, by cell. Each is 0 for a blank, and earns an equal share."""

    predictors: tuple[int, ...]
    factors: tuple[StoredFloats, ...]

    def add_to(self, effects: Floats, cells: list[Indexes]) -> None:
        pairs = zip(self.predictors, self.factors, strict=True)
        share = math.prod(factor.take(cells[at]) for at, factor in pairs) / len(self.predictors)
        for predictor in self.predictors:
            effects[predictor] += share


class Interaction(Stored):
    """A tree on a few predictors. Each has bins of cells, and an effect for every set of bins."""

    predictors: tuple[int, ...]
    bins: tuple[StoredIndexes, ...]
    effects: StoredFloats

    def steps(self) -> dict[int, Indexes]:
        """For each predictor's cells, how far they lead into the flattened table."""
        strides = [math.prod(self.effects.shape[2:][at:]) for at in range(len(self.bins))]
        return dict(zip(self.predictors, map(np.multiply, self.bins, strides), strict=True))

    def add_to(self, effects: Floats, entries: Indexes) -> None:
        for predictor, table in zip(self.predictors, self.effects, strict=True):
            effects[predictor] += table.take(entries)


class Blend(Stored):
    """`axes`, `curves` and `imputations` hold one entry for each predictor."""

    kind: Literal["blend"] = "blend"
    base: float
    axes: tuple[Axis, ...]
    # The effect of each cell.
    curves: tuple[StoredFloats, ...]
    imputations: tuple[Imputation, ...]
    products: tuple[Product, ...] = ()
    interactions: tuple[Interaction, ...] = ()
    # The effective number. Files of format 1 did not record it.
    n_parameters: float | None = None

    def log_odds(self, matrix: Floats) -> Floats:
        return self.explain(matrix)[0]

    def explain(self, matrix: Floats) -> tuple[Floats, Floats]:
        """Each patient's log-odds, and the effects that take it there: a row per predictor."""
        cells = cells_of(self.axes, matrix)
        effects = np.array([curve.take(own) for curve, own in zip(self.curves, cells, strict=True)])
        self._add_imputed(cells, effects)
        for product in self.products:
            product.add_to(effects, cells)
        if self.interactions:
            self._add_trees(cells, effects)
        return sum(effects, start=np.full(len(matrix), self.base)), effects

    def _add_imputed(self, cells: list[Indexes], effects: Floats) -> None:
        """What a value suggests about a blank is that value's effect, and not the blank's."""
        for position, imputation in enumerate(self.imputations):
            blank = np.flatnonzero(cells[position] == self.axes[position].blank)
            if not len(blank):
                continue
            effects[position, blank] += imputation.constant
            effects[:, blank] += [
                (axis.terms @ weights).take(own.take(blank))
                for axis, weights, own in zip(self.axes, imputation.weights, cells, strict=True)
            ]

    def _add_trees(self, cells: list[Indexes], effects: Floats) -> None:
        """One lookup for each predictor finds a patient's entry in all the trees at once."""
        entries = sum(steps.take(cells[each], axis=0) for each, steps in self._steps.items())
        for interaction, own in zip(self.interactions, np.transpose(entries), strict=True):
            interaction.add_to(effects, own.astype(np.intp))

    @cached_property
    def _steps(self) -> dict[int, NDArray[Any]]:
        """For each predictor that any tree splits on: a row for each cell, a column a tree."""
        smallest = np.min_scalar_type(max(tree.effects[0].size for tree in self.interactions))
        steps: dict[int, NDArray[Any]] = {}
        for position, tree in enumerate(self.interactions):
            for predictor, own in tree.steps().items():
                zeros = np.zeros((len(own), len(self.interactions)), smallest)
                steps.setdefault(predictor, zeros)[:, position] = own
        return steps


def cells_of(axes: tuple[Axis, ...], matrix: Floats) -> list[Indexes]:
    return [axis.cells(values) for axis, values in zip(axes, matrix.T, strict=True)]
