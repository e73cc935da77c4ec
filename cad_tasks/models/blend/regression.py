"""Penalised logistic regression whose penalties are learnt from the cohort (empirical Bayes).

The slope of each piece of a predictor's line is the sum of three shrunken parts: one shared by
all predictors with a declared direction, one of the predictor's own, and a bend. A small cohort
thus borrows strength across the known risk factors, and a large one is free to draw each curve.
"""

from dataclasses import dataclass
from enum import IntEnum
from functools import partial

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.optimize import lsq_linear

from cad_tasks.core.arrays import Floats, Indexes
from cad_tasks.models.blend.design import Design, is_nominal
from cad_tasks.models.logistic import fit_logistic
from cad_tasks.study.definition import Column
from cad_tasks.study.outcomes import Outcomes


class Kind(IntEnum):
    """The parts of one kind share a penalty."""

    INTERCEPT = 0
    SHARED = 1
    DIRECTED = 2
    UNDIRECTED = 3
    BEND = 4
    LEVEL = 5


# How large a part of each kind is expected to be, in log-odds per standard deviation...
EXPECTED_SIZES = np.array([10, 0.5, 0.3, 0.15, 0.3, 0.25])
# ...and how many well-measured parts that expectation is worth against the cohort's.
EXPECTATION_WEIGHT = 6
ROUNDS = 5
SIGNS = {"raises": 1, "lowers": -1, None: 0}


@dataclass(frozen=True)
class Prior:
    """Coefficients are `loadings @ parts`, and the parts are independent."""

    loadings: Floats
    kinds: Indexes

    def precision(self, variances: Floats) -> Floats:
        covariance = self.loadings * variances[self.kinds] @ self.loadings.T
        return np.asarray(np.linalg.inv(covariance), np.float64)

    def update(self, variances: Floats, coefficients: Floats, information: Floats) -> Floats:
        """MacKay's step towards the variances under which the outcomes are most probable."""
        precision, own = self.precision(variances), variances[self.kinds]
        parts = own * (self.loadings.T @ precision @ coefficients)
        learnt = precision @ np.linalg.solve(information + precision, information)
        # From 0 for a part that the prior decides, to 1 for one that the data do.
        measured = own * np.sum(self.loadings * (learnt @ self.loadings), axis=0)
        squares, counts = (
            np.bincount(self.kinds, each, len(Kind)) for each in (parts**2, measured)
        )
        expected_squares = EXPECTATION_WEIGHT * EXPECTED_SIZES**2
        return np.asarray((squares + expected_squares) / (counts + EXPECTATION_WEIGHT))


def fit_regression(
    columns: list[Column], design: Design, outcomes: Outcomes
) -> tuple[float, Floats]:
    """The intercept, and each term's coefficient. No line runs against its declared direction."""
    terms = np.column_stack([np.ones(len(outcomes)), design.terms])
    owners = np.array([-1, *design.owners])
    signs = np.array([0, *(SIGNS[columns[owner].direction] for owner in design.owners)])
    prior = _prior(columns, owners, signs)
    variances, coefficients = EXPECTED_SIZES**2, np.zeros(len(owners))
    fit = partial(fit_logistic, terms, outcomes.event, weights=outcomes.weights)
    for _ in range(ROUNDS):
        precision = prior.precision(variances)
        coefficients, information = fit(precision=precision, start=coefficients)
        variances = prior.update(variances, coefficients, information)
    coefficients, _ = fit(
        precision=prior.precision(variances),
        start=np.where(coefficients * signs < 0, 0, coefficients),
        solve=lambda curvature, target: _solve_with_signs(curvature, target, signs),
    )
    return float(coefficients[0]), coefficients[1:]


def _prior(columns: list[Column], owners: Indexes, signs: Indexes) -> Prior:
    parts = [(Kind.INTERCEPT, owners == -1), (Kind.SHARED, signs)]
    for position, column in enumerate(columns):
        own = np.flatnonzero(owners == position)
        each_alone = [np.arange(len(owners)) == term for term in own]
        if is_nominal(column):
            parts += [(Kind.LEVEL, term) for term in each_alone]
            continue
        parts.append((Kind.DIRECTED if column.direction else Kind.UNDIRECTED, owners == position))
        if len(own) > 1:
            parts += [(Kind.BEND, term) for term in each_alone]
    kinds, loadings = zip(*parts, strict=True)
    return Prior(np.array(loadings, np.float64).T, np.array(kinds))


def _solve_with_signs(curvature: Floats, target: Floats, signs: Indexes) -> Floats:
    root = cholesky(curvature)
    bounds = np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf)
    solved = lsq_linear(root, solve_triangular(root, target, trans="T"), bounds, method="bvls")
    return np.asarray(solved.x.clip(*bounds))
