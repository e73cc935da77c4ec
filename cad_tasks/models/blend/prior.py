"""How the regression's coefficients are shrunk: by penalties from the cohort (empirical Bayes).

The slope of each piece of a predictor's spline is the sum of three shrunken parts: one shared by
all predictors with a declared direction, one of the predictor's own, and a bend. A small cohort
thus borrows strength across the known risk factors, and a large one is free to draw each curve.

From a starting score, the coefficients are corrections to it. Its level is shrunk least, then its
slope, and most of all the predictors. That goes for those that it lacks too: a column seldom adds
much to an established score, and a record system's score does not say which ones it has read.
"""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Self

import numpy as np

from cad_tasks.core.arrays import Flags, Floats, Indexes
from cad_tasks.models.blend.design import is_nominal
from cad_tasks.study.definition import Column


class Kind(IntEnum):
    """The parts of one kind share a variance."""

    SHARED = 0
    DIRECTED = 1
    UNDIRECTED = 2
    BEND = 3
    LEVEL = 4


# How large a part of each kind is expected to be, in log-odds per standard deviation...
EXPECTED_SIZES = np.array([0.5, 0.3, 0.15, 0.3, 0.25])
# ...and how many well-measured parts that expectation is worth against the cohort's.
EXPECTATION_WEIGHT = 6
SIGNS = {"raises": 1, "lowers": -1, None: 0}


@dataclass(frozen=True)
class Prior:
    """The terms' coefficients are `loadings @ parts`, and the parts are independent."""

    loadings: Floats
    kinds: Indexes
    variances: Floats
    # The sign that each coefficient must have, or 0.
    signs: Indexes

    @classmethod
    def of(cls, columns: list[Column], owners: Indexes, in_start: Flags, shares: Floats) -> Self:
        """Each predictor has its share of the usual size. One `in_start` may take either sign."""
        signs = (
            np.array([SIGNS[column.direction] for column in columns])[owners] * ~in_start[owners]
        )
        parts: list[tuple[Kind, Indexes | Flags]] = [(Kind.SHARED, signs)]
        for position, column in enumerate(columns):
            own = owners == position
            each_alone = list(np.eye(len(owners), dtype=bool)[own])
            if is_nominal(column):
                parts += [(Kind.LEVEL, term) for term in each_alone]
                continue
            parts.append((Kind.DIRECTED if column.direction else Kind.UNDIRECTED, own))
            if len(each_alone) > 1:
                parts += [(Kind.BEND, term) for term in each_alone]
        kinds, loadings = zip(*parts, strict=True)
        scaled = np.array(loadings) * shares[owners]
        return cls(scaled.T, np.array(kinds), EXPECTED_SIZES**2, signs)

    @property
    def covariance(self) -> Floats:
        return np.asarray(self.loadings * self.variances[self.kinds] @ self.loadings.T)

    def updated(self, coefficients: Floats, posterior_covariance: Floats) -> Self:
        """MacKay's step towards the variances under which the outcomes are most probable."""
        precision, own = np.linalg.inv(self.covariance), self.variances[self.kinds]
        parts = own * (self.loadings.T @ precision @ coefficients)
        learnt = precision - precision @ posterior_covariance @ precision
        # From 0 for a part that the prior decides, to 1 for one that the data do.
        measured = own * np.sum(self.loadings * (learnt @ self.loadings), axis=0)
        squares, counts = (
            np.bincount(self.kinds, each, len(Kind)) for each in (parts**2, measured)
        )
        expected_squares = EXPECTATION_WEIGHT * EXPECTED_SIZES**2
        return replace(self, variances=(squares + expected_squares) / (counts + EXPECTATION_WEIGHT))
