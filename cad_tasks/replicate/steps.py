"""What the papers do to their rows before a model sees them.

A step learns from the rows that it is given, and hands back those rows as changed, with the
function that changes a test row to match. That function never sees an outcome.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from enum import Enum, auto
from functools import partial, reduce
from typing import ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA
from sklearn.impute import SimpleImputer
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from cad_tasks.core.arrays import Floats
from cad_tasks.models.learners import sampling
from cad_tasks.models.learners.interactions import ShapInteractions
from cad_tasks.models.learners.preparation import one_hot
from cad_tasks.replicate.cohorts import Rows
from cad_tasks.replicate.models import Model, from_registry
from cad_tasks.study.definition import Column

Transform = Callable[[Floats], Floats]
Learnt = tuple[Rows, Transform]


class WithoutLeak(Enum):
    """What `leak_free` does with a step that a paper ran before its split."""

    MOVES_INSIDE = auto()
    STAYS = auto()
    IS_DROPPED = auto()


class Step:
    without_leak: ClassVar[WithoutLeak] = WithoutLeak.MOVES_INSIDE

    def learn(self, rows: Rows, seed: int) -> Learnt:
        raise NotImplementedError


def learn_all(steps: Iterable[Step], rows: Rows, seed: int) -> Learnt:
    transforms = []
    for step in steps:
        rows, transform = step.learn(rows, seed)
        transforms.append(transform)
    return rows, lambda X: reduce(lambda done, transform: transform(done), transforms, X)


@dataclass(frozen=True)
class TrainingPart(Step):
    """Keeps a random share, for the papers that cross-validate on their training part alone."""

    share: float
    without_leak = WithoutLeak.STAYS

    def learn(self, rows: Rows, seed: int) -> Learnt:
        kept, _ = train_test_split(
            np.arange(len(rows.y)), train_size=self.share, stratify=rows.y, random_state=seed
        )
        return rows.take(kept), _unchanged


@dataclass(frozen=True)
class RepeatRows(Step):
    """Repeats the patients, as evenly as can be, until there are `total` rows."""

    total: int
    without_leak = WithoutLeak.IS_DROPPED

    def learn(self, rows: Rows, seed: int) -> Learnt:
        order = np.random.default_rng(seed).permutation(len(rows.y))
        return rows.take(np.resize(order, max(self.total, len(order)))), _unchanged


@dataclass(frozen=True)
class FillByOutcome(Step):
    """Fills a blank number with the mean of the patients who share that row's outcome."""

    without_leak = WithoutLeak.IS_DROPPED

    def learn(self, rows: Rows, seed: int) -> Learnt:
        means = np.array([np.nanmean(rows.X[rows.y == outcome], axis=0) for outcome in (0, 1)])
        filled = np.where(np.isnan(rows.X) & rows.is_number, means[rows.y], rows.X)
        return replace(rows, X=filled), _unchanged


@dataclass(frozen=True)
class Fill(Step):
    """Fills a blank number with the mean, and a blank code with the commonest."""

    def learn(self, rows: Rows, seed: int) -> Learnt:
        mean, commonest = (
            SimpleImputer(strategy=strategy, keep_empty_features=True).fit(rows.X).statistics_
            for strategy in ("mean", "most_frequent")
        )
        fill = np.where(rows.is_number, mean, commonest)
        return _transformed(rows, lambda X: np.where(np.isnan(X), fill, X))


@dataclass(frozen=True)
class DropOutliers(Step):
    """Drops a row with any number more than three standard deviations from its mean."""

    def learn(self, rows: Rows, seed: int) -> Learnt:
        z_scores = StandardScaler().fit_transform(rows.X[:, rows.is_number])
        return rows.take(np.abs(z_scores).max(axis=1) <= 3), _unchanged


@dataclass(frozen=True)
class Smote(Step):
    """Evens the outcomes. With `votes`, neighbours vote on the codes; without, codes are mixed."""

    votes: bool = False

    def learn(self, rows: Rows, seed: int) -> Learnt:
        nominal = np.flatnonzero(~rows.is_number).tolist() if self.votes else []
        X, y = sampling.Smote(nominal, seed).fit_resample(rows.X, rows.y)
        return replace(rows, X=X, y=y), _unchanged


@dataclass(frozen=True)
class OneHot(Step):
    def learn(self, rows: Rows, seed: int) -> Learnt:
        columns = [indicator for column in rows.columns for indicator in _indicators(column)]
        levels = tuple(len(column.levels) for column in rows.columns)
        return _transformed(rows, partial(one_hot, levels=levels), columns)


@dataclass(frozen=True)
class ZScores(Step):
    def learn(self, rows: Rows, seed: int) -> Learnt:
        return _scaled(rows, StandardScaler())


@dataclass(frozen=True)
class MinMax(Step):
    def learn(self, rows: Rows, seed: int) -> Learnt:
        return _scaled(rows, MinMaxScaler())


@dataclass(frozen=True)
class PrincipalComponents(Step):
    count: int

    def fit(self, rows: Rows) -> PCA:
        return PCA(self.count, svd_solver="full").fit(rows.X)

    def learn(self, rows: Rows, seed: int) -> Learnt:
        columns = [Column(label=f"component {place + 1}") for place in range(self.count)]
        return _transformed(rows, self.fit(rows).transform, columns)


@dataclass(frozen=True)
class Eliminate(Step):
    """HEVO's recursive elimination down to ten columns, `at_a_time` in each round."""

    judge: Model
    at_a_time: int

    def learn(self, rows: Rows, seed: int) -> Learnt:
        elimination = from_registry("hevo", seed)["eliminate"]
        elimination.set_params(estimator=self.judge.build(seed), step=self.at_a_time)
        kept = elimination.fit(rows.X, rows.y).get_support(indices=True)
        return _transformed(rows, lambda X: X[:, kept], [rows.columns[place] for place in kept])


@dataclass(frozen=True)
class Interactions(Step):
    """Adds the products of two columns whose mean absolute SHAP value in `judge` is large."""

    judge: Model
    threshold: float

    def learn(self, rows: Rows, seed: int) -> Learnt:
        chooser = ShapInteractions(self.judge.build(seed), self.threshold).fit(rows.X, rows.y)
        labels = [column.label for column in rows.columns]
        products = [Column(label=f"{labels[a]} × {labels[b]}") for a, b in chooser.pairs_]
        return _transformed(rows, chooser.transform, [*rows.columns, *products])


def _unchanged(X: Floats) -> Floats:
    return X


def _transformed(rows: Rows, transform: Transform, columns: Iterable[Column] = ()) -> Learnt:
    return Rows(transform(rows.X), rows.y, tuple(columns) or rows.columns), transform


def _scaled(rows: Rows, scaler: BaseEstimator) -> Learnt:
    # A scaled code is no longer a level's position, so from here on it counts as a number.
    numbers = [Column(label=column.label) for column in rows.columns]
    return _transformed(rows, scaler.fit(rows.X).transform, numbers)


def _indicators(column: Column) -> list[Column]:
    levels = column.levels[1:] if len(column.levels) == 2 else column.levels
    return [Column(label=f"{column.label}: {level}", type="flag") for level in levels] or [column]
