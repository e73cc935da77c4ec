"""Runs one method with one seed. Only figures come out: every model is thrown away."""

import math
import statistics
import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import confusion_matrix, roc_curve

from cad_tasks.core.arrays import Floats, Labels
from cad_tasks.core.small_groups import Aggregate
from cad_tasks.evaluate.metrics import METRICS, POSITIVE_FROM, measure
from cad_tasks.replicate.cohorts import Rows
from cad_tasks.replicate.method import Method
from cad_tasks.replicate.models import Model
from cad_tasks.replicate.steps import learn_all
from cad_tasks.study.outcomes import Outcomes

# Where ROC curves are read off, so that they can be averaged. Closer together where they bend.
FALSE_POSITIVE_RATES = np.linspace(0, 1, 41) ** 2

# A test part's outcomes, and the risks that one model gave it.
Tested = tuple[Labels, Floats]


class Performance(Aggregate):
    """One model under one seed. A metric is None where it is undefined."""

    metrics: dict[str, float | None]
    # For each test part, the true positive rate at each of `FALSE_POSITIVE_RATES`.
    roc_curves: tuple[tuple[float, ...], ...]
    # Over all test parts: rows are outcomes and columns are calls, healthy first.
    confusion: tuple[tuple[int, int], tuple[int, int]]


@dataclass(frozen=True)
class Rerun:
    """A job for a worker."""

    method: Method
    rows: Rows
    seed: int

    def __call__(self) -> dict[str, Performance]:
        """Each model's performance, by its learner's name."""
        method = self.method
        with warnings.catch_warnings():
            # A paper's limit on epochs is part of its method, whether or not it converges.
            warnings.simplefilter("ignore", ConvergenceWarning)
            rows, _ = learn_all(method.before, self.rows, self.seed)
            tuned_early = method.search and method.search.before_split
            models = self._tuned(method.models, rows) if tuned_early else method.models
            parts = [self._test(models, *part) for part in method.split.cut(rows, self.seed)]
        return {
            model.learner: _performance([part[model.learner] for part in parts], method)
            for model in models
        }

    def _test(self, models: tuple[Model, ...], train: Rows, test: Rows) -> dict[str, Tested]:
        train, transform = learn_all(self.method.inside, train, self.seed)
        fitted: dict[str, BaseEstimator] = {}
        for model in self._tuned(models, train):
            fitted[model.learner] = model.build(self.seed, fitted).fit(train.X, train.y)
        X = transform(test.X)
        return {name: (test.y, model.predict_proba(X)[:, 1]) for name, model in fitted.items()}

    def _tuned(self, models: tuple[Model, ...], rows: Rows) -> tuple[Model, ...]:
        search = self.method.search
        return tuple(search.tune(model, rows, self.seed) for model in models) if search else models


def _performance(parts: list[Tested], method: Method) -> Performance:
    outcomes, risks = (np.concatenate(column) for column in zip(*parts, strict=True))
    judged = [(outcomes, risks)] if method.split.pooled else parts
    measured = [measure(Outcomes.yes_or_no(labels), part_risks) for labels, part_risks in judged]
    return Performance(
        metrics={name: _mean([each[name].value for each in measured]) for name in METRICS},
        roc_curves=tuple(_roc(*part) for part in judged),
        confusion=confusion_matrix(outcomes, risks >= POSITIVE_FROM).tolist(),
    )


def _mean(values: list[float]) -> float | None:
    defined = [value for value in values if not math.isnan(value)]
    return statistics.fmean(defined) if defined else None


def _roc(outcomes: Labels, risks: Floats) -> tuple[float, ...]:
    false_positive, true_positive, _ = roc_curve(outcomes, risks)
    return tuple(np.interp(FALSE_POSITIVE_RATES, false_positive, true_positive).round(4))
