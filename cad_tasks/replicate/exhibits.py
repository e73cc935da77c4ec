"""A paper's pictures of its data, as opposed to its results. They come from the whole cohort."""

from collections.abc import Callable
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


class Summary(Aggregate):
    """What one exhibit shows, in the one field that it fills."""

    ranking: tuple[Importance, ...] = ()
    effects: tuple[Effect, ...] = ()
    # Each column's weight in each principal component.
    loadings: dict[str, tuple[float, ...]] = Field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Exhibit:
    title: str
    cohort: Cohort
    steps: tuple[Step, ...]
    view: Callable[[Rows], Summary]

    def __str__(self) -> str:
        return self.title


def summarise(steps: tuple[Step, ...], view: Callable[[Rows], Summary], rows: Rows) -> Summary:
    return view(learn_all(steps, rows, SEED)[0])


def ranking(rows: Rows) -> Summary:
    return Summary(ranking=rank_predictors(list(rows.columns), rows.X, rows.y == 1, SEED))


def shap_summary(judge: Model, rows: Rows) -> Summary:
    """Of `judge`, a LightGBM model."""
    effects = judge.build(SEED).fit(rows.X, rows.y).predict(rows.X, pred_contrib=True)
    return Summary(effects=summarise_effects(list(rows.columns), rows.X, effects[:, :-1]))


def loadings(step: PrincipalComponents, rows: Rows) -> Summary:
    weights = np.transpose(step.fit(rows).components_).tolist()
    labels = [column.label for column in rows.columns]
    return Summary(loadings=dict(zip(labels, weights, strict=True)))
