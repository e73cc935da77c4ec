"""A paper's pictures of its data, as opposed to its results. They come from the whole cohort."""

from dataclasses import dataclass

import numpy as np
from pydantic import Field

from cad_tasks.core.small_groups import Aggregate
from cad_tasks.evaluate.cohort.importance import (
    Effect,
    Importance,
    rank_predictors,
    summarise_effects,
)
from cad_tasks.replicate.cohorts import Cohort, Rows
from cad_tasks.replicate.models import Model
from cad_tasks.replicate.steps import PrincipalComponents, Step, learn_all

SEED = 0


class Finding(Aggregate):
    """What one exhibit shows, in the one field that it fills."""

    ranking: tuple[Importance, ...] = ()
    effects: tuple[Effect, ...] = ()
    # Each column's weight in each principal component.
    loadings: dict[str, tuple[float, ...]] = Field(default_factory=dict)


@dataclass(frozen=True)
class Ranking:
    def __call__(self, rows: Rows) -> Finding:
        return Finding(ranking=rank_predictors(list(rows.columns), rows.X, rows.y == 1, SEED))


@dataclass(frozen=True)
class ShapSummary:
    """Of `judge`, a LightGBM model."""

    judge: Model

    def __call__(self, rows: Rows) -> Finding:
        effects = self.judge.build(SEED).fit(rows.X, rows.y).predict(rows.X, pred_contrib=True)
        return Finding(effects=summarise_effects(list(rows.columns), rows.X, effects[:, :-1]))


@dataclass(frozen=True)
class Loadings:
    step: PrincipalComponents

    def __call__(self, rows: Rows) -> Finding:
        weights = np.transpose(self.step.fit(rows).components_).tolist()
        labels = [column.label for column in rows.columns]
        return Finding(loadings=dict(zip(labels, weights, strict=True)))


@dataclass(frozen=True, eq=False)
class Exhibit:
    title: str
    cohort: Cohort
    steps: tuple[Step, ...]
    view: Ranking | ShapSummary | Loadings

    def __str__(self) -> str:
        return self.title


@dataclass(frozen=True)
class Look:
    """A job for a worker."""

    steps: tuple[Step, ...]
    view: Ranking | ShapSummary | Loadings
    rows: Rows

    def __call__(self) -> Finding:
        return self.view(learn_all(self.steps, self.rows, SEED)[0])
