"""The regression's terms: a broken line for each predictor, and a stand-in for each blank."""

from dataclasses import dataclass

import numpy as np

from cad_tasks.core.arrays import Floats, Indexes
from cad_tasks.models.blend.axes import Axis, Levels, Ruler, raw_terms
from cad_tasks.study.definition import Column

# A level's unit is fixed, since its own small spread would let a rare flag have a huge effect.
LEVEL_UNIT = 0.4
# How far a line runs on past the most extreme training value, in asinh(standard score).
OVERHANG = 0.25
# Each stand-in is shrunk as if this many more patients had shown no link between predictors.
STAND_IN_PENALTY = 30


@dataclass(frozen=True)
class Design:
    """The training patients' terms, with blanks filled by `constants + known terms @ weights`."""

    terms: Floats
    # The predictor that each term belongs to.
    owners: Indexes
    constants: Floats
    weights: Floats


def lay_out_axis(column: Column, values: Floats) -> Axis:
    known = values[~np.isnan(values)]
    scale = _ruler(known) if column.type == "number" else Levels(count=len(column.levels) or 2)
    cells = scale.cells(known)
    positions = scale.positions[cells]
    if len(np.unique(cells)) < 2:
        return Axis(scale=scale, knots=np.zeros(1), means=np.empty(0), unit=1)
    knots: Floats | None
    if column.type == "number":
        knots, unit = _knots(positions), float(positions.std())
    elif len(scale.positions) == 2:
        knots, unit = scale.positions, LEVEL_UNIT
    elif column.direction:
        knots, unit = scale.positions, max(float(positions.std()), LEVEL_UNIT)
    else:
        knots, unit = None, LEVEL_UNIT
    shares = np.bincount(cells, minlength=len(scale.positions)) / len(cells)
    return Axis(
        scale=scale, knots=knots, means=shares @ raw_terms(scale.positions, knots), unit=unit
    )


def _ruler(known: Floats) -> Ruler:
    if not len(known):
        return Ruler(median=0, spread=1)
    # A few slips of the keyboard must not squeeze everyone else into one cell.
    low, high = np.quantile(known, [0.025, 0.975], method="nearest")
    spread = (known.clip(low, high) if low < high else known).std()
    return Ruler(median=np.median(known), spread=spread or 1)


def _knots(positions: Floats) -> Floats:
    """Quartiles on a small cohort, and a few more as it grows."""
    segments = int(np.clip(len(positions) ** 0.2, 4, 8))
    inner = np.unique(np.quantile(positions, np.arange(1, segments) / segments, method="nearest"))
    inner = inner[(inner > positions.min()) & (inner < positions.max())]
    return np.array([positions.min() - OVERHANG, *inner, positions.max() + OVERHANG])


def build_design(axes: tuple[Axis, ...], cells: list[Indexes]) -> Design:
    """Fill each blank's terms by ridge regression on the patient's other terms.

    The outcome plays no part, and a blank among those other terms counts as average. So no term
    marks a gap, and the regression has no way to learn from one.
    """
    known = np.hstack([axis.terms[own] for axis, own in zip(axes, cells, strict=True)])
    owners = np.repeat(np.arange(len(axes)), [len(axis.means) for axis in axes])
    products, filled = known.T @ known, known.copy()
    constants, weights = np.zeros(len(owners)), np.zeros_like(products)
    counts = np.array([np.sum(own != axis.blank) for axis, own in zip(axes, cells, strict=True)])
    penalties = STAND_IN_PENALTY * np.maximum(products.diagonal() / counts[owners], 0.01)
    for position in np.unique(owners):
        own, blank = owners == position, cells[position] == axes[position].blank
        unfilled = known[blank]
        # Terms sum to zero over all patients, so those with a value are the rest, negated.
        means = -unfilled.sum(axis=0) / counts[position]
        scatter = products - unfilled.T @ unfilled - counts[position] * np.outer(means, means)
        weights[np.ix_(~own, own)] = np.linalg.solve(
            (scatter + np.diag(penalties))[np.ix_(~own, ~own)], scatter[np.ix_(~own, own)]
        )
        constants[own] = -means @ weights[:, own]
        filled[np.ix_(blank, own)] = constants[own] + unfilled @ weights[:, own]
    return Design(filled, owners, constants, weights)
