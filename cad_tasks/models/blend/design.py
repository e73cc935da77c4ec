"""The regression's design matrix: a linear spline for each predictor, with blanks imputed."""

from dataclasses import dataclass

import numpy as np

from cad_tasks.core.arrays import Floats, Indexes
from cad_tasks.core.small_groups import neighbour_means
from cad_tasks.models.blend.tables import Axis, Imputation
from cad_tasks.models.ranges import known_values, rounded_outwards
from cad_tasks.study.definition import Column

# A number's cells are evenly spaced in asinh(standard score): a fiftieth of a standard deviation
# wide near the median, and ever wider in the tails, out to 74 standard deviations at most.
CELL_WIDTH, REACH = 0.02, 5
# How far a spline runs on past the training range, on that scale.
OVERHANG = 0.2
# A level's unit is fixed, since its own small spread would let a rare flag have a huge effect.
LEVEL_UNIT = 0.4
# Each imputation is shrunk as if this many more patients had shown no link between predictors.
IMPUTATION_PENALTY = 30


@dataclass(frozen=True)
class Design:
    """The training patients' terms, with blanks filled by `constants + known terms @ weights`."""

    terms: Floats
    # The predictor that each term belongs to.
    owners: Indexes
    constants: Floats
    weights: Floats

    def curves(self, axes: tuple[Axis, ...], coefficients: Floats) -> tuple[Floats, ...]:
        """For each predictor, the effect of each of its cells."""
        return tuple(
            axis.terms @ coefficients[self.owners == position] for position, axis in enumerate(axes)
        )

    def imputations(self, coefficients: Floats, n_predictors: int) -> tuple[Imputation, ...]:
        """For each predictor, the imputations of its terms as one of its whole effect."""
        owned = [self.owners == position for position in range(n_predictors)]
        return tuple(
            Imputation(
                constant=self.constants[own] @ coefficients[own],
                weights=tuple(
                    self.weights[np.ix_(each, own)] @ coefficients[own] for each in owned
                ),
            )
            for own in owned
        )


def is_nominal(column: Column) -> bool:
    """Whether it has several levels in no known order, so that each needs a term of its own."""
    return len(column.levels) > 2 and not column.direction


def lay_out_axis(column: Column, values: Floats) -> Axis:
    known = known_values(values)
    if len(np.unique(known)) < 2:
        return Axis(edges=np.array([np.inf]), terms=np.empty((2, 0)))
    return _number_axis(known) if column.type == "number" else _level_axis(column, known)


def _number_axis(known: Floats) -> Axis:
    # A few slips of the keyboard must not squeeze everyone else into one cell.
    low, high = np.quantile(known, [0.025, 0.975], method="nearest")
    winsorised = known.clip(low, high) if low < high else known
    # Neither is exact, or a column in which one patient stands out would give their value.
    median, spread = np.median(neighbour_means(known)), float(f"{winsorised.std():.2g}")
    ends = np.array(rounded_outwards(known.min(), known.max()))
    first, last = np.arcsinh((ends - median) / spread).clip(-REACH, REACH)
    positions = np.arange(first - OVERHANG, last + OVERHANG, CELL_WIDTH)
    edges = median + spread * np.sinh(positions[:-1] + CELL_WIDTH / 2)
    cells = np.searchsorted(edges, known)
    knots = np.array([positions[0], *_inner_knots(positions[cells]), positions[-1]])
    return _axis(edges, ramps(positions, knots) / (positions[cells].std() or 1), cells)


def _inner_knots(positions: Floats) -> Floats:
    """Quartiles on a small cohort, and a few more as it grows."""
    segments = int(np.clip(len(positions) ** 0.2, 4, 8))
    inner = np.quantile(positions, np.arange(1, segments) / segments, method="nearest")
    return np.setdiff1d(inner, [positions.min(), positions.max()])


def _level_axis(column: Column, known: Floats) -> Axis:
    levels = np.arange(len(column.levels) or 2, dtype=np.float64)
    if is_nominal(column):
        basis = np.eye(len(levels)) / LEVEL_UNIT
    else:
        unit = max(float(known.std()), LEVEL_UNIT) if len(levels) > 2 else LEVEL_UNIT
        basis = ramps(levels, levels) / unit
    return _axis(levels[:-1], basis, known.astype(np.intp))


def ramps(positions: Floats, knots: Floats) -> Floats:
    """A linear spline's basis in which each coefficient is the slope between two knots."""
    return np.clip(positions[:, None], knots[:-1], knots[1:])


def _axis(edges: Floats, basis: Floats, cells: Indexes) -> Axis:
    centred = basis - basis[cells].mean(axis=0)
    return Axis(
        edges=np.append(edges, np.inf), terms=np.vstack([centred, np.zeros(basis.shape[1])])
    )


def build_design(axes: tuple[Axis, ...], cells: list[Indexes]) -> Design:
    """Fill each blank's terms by ridge regression on the patient's other terms.

    The outcome plays no part, and a blank among those other terms counts as average. So no term
    marks a gap, and the regression has no way to learn from one.
    """
    known = np.hstack([axis.terms[own] for axis, own in zip(axes, cells, strict=True)])
    owners = np.repeat(np.arange(len(axes)), [axis.terms.shape[1] for axis in axes])
    products, filled = known.T @ known, known.copy()
    constants, weights = np.zeros(len(owners)), np.zeros_like(products)
    counts = np.array([np.sum(own != axis.blank) for axis, own in zip(axes, cells, strict=True)])
    penalties = IMPUTATION_PENALTY * np.maximum(products.diagonal() / counts[owners], 0.01)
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
