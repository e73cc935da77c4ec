"""Turns the feature matrix into what any estimator can take: no gaps, z-scores, one-hot codes."""

from typing import Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import StandardScaler

from cad_tasks.core.arrays import Flags, Floats
from cad_tasks.core.small_groups import neighbour_means
from cad_tasks.models.ranges import known_values
from cad_tasks.study.definition import Study

# How many levels each column has: 0 for a number, 2 for a flag.
Levels = tuple[int, ...]
Value = TypeVar("Value", bound=np.generic)


def predictor_levels(study: Study) -> Levels:
    return tuple(
        2 if column.type == "flag" else len(column.levels) for column in study.predictors.values()
    )


def one_hot(codes: Floats, levels: Levels) -> Floats:
    """Spread each column of more than two levels over one column a level, in place."""
    return np.column_stack(
        [
            column[:, None] == np.arange(count) if count > 2 else column
            for column, count in zip(codes.T, levels, strict=True)
        ]
    ).astype(np.float64)


def from_one_hot(X: Floats, levels: Levels) -> Floats:
    """The inverse of `one_hot`."""
    ends = np.cumsum([count if count > 2 else 1 for count in levels])
    blocks = np.split(X, ends[:-1], axis=1)
    return np.column_stack([b.argmax(axis=1) if b.shape[1] > 1 else b for b in blocks]).astype(
        float
    )


def with_gaps_hidden(values: NDArray[Value], is_blank: Flags, seed: int) -> NDArray[Value]:
    """Give each blank the value of another patient, so that nothing marks where the gaps were."""
    random = np.random.default_rng(seed)
    filled = values.copy()
    for column, blank in zip(filled.T, is_blank.T, strict=True):
        if not blank.all():
            column[blank] = random.choice(column[~blank], np.count_nonzero(blank))
    return filled


class Preparation(TransformerMixin, BaseEstimator):
    """Fills a number with its median, winsorises and standardises it; a code takes the commonest.

    The median and the limits are each a mean of neighbouring values. So neither this step nor
    a learner that notes its columns' extremes keeps a value that is one patient's.
    """

    def __init__(self, levels: Levels) -> None:
        self.levels = levels

    def fit(self, X: Floats, y: object = None) -> Self:
        nominal = np.array(self.levels) > 0
        lowest, median, highest = np.transpose([_lowest_median_highest(values) for values in X.T])
        imputer = SimpleImputer(strategy="most_frequent", keep_empty_features=True).fit(X)
        self.fill_ = np.where(nominal, imputer.statistics_, median)
        self.limits_ = np.where(nominal, -np.inf, lowest), np.where(nominal, np.inf, highest)
        scaler = StandardScaler().fit(self._filled(X))
        self.centre_ = np.where(nominal, 0.0, scaler.mean_)
        self.scale_ = np.where(nominal, 1.0, scaler.scale_)
        return self

    def fit_transform(self, X: Floats, y: object = None) -> Floats:
        """The training rows, where a learner would come to read any fixed filling as a gap."""
        return self.fit(X).transform(with_gaps_hidden(X, np.isnan(X), seed=0))

    def transform(self, X: Floats) -> Floats:
        return one_hot((self._filled(X) - self.centre_) / self.scale_, self.levels)

    def _filled(self, X: Floats) -> Floats:
        return np.where(np.isnan(X), self.fill_, np.clip(X, *self.limits_))


def _lowest_median_highest(values: Floats) -> tuple[float, float, float]:
    known = known_values(values)
    if not len(known):
        return 0, 0, 0
    means = neighbour_means(known)
    return means[0], float(np.median(means)), means[-1]
