"""What a worker does with one fold: prepare it once, then fit learners on it."""

import time
from dataclasses import dataclass
from functools import partial

import numpy as np
from imblearn.pipeline import Pipeline
from sklearn.frozen import FrozenEstimator

from cad_tasks.core.arrays import Floats, Labels
from cad_tasks.core.errors import CadriskError
from cad_tasks.core.workers.jobs import Failure, attempt
from cad_tasks.models.learners.learner import (
    PREPARE,
    SMOTE,
    Learner,
    SelfContained,
    preparation_step,
    smote_step,
)
from cad_tasks.study.definition import Study

# Learners that share fits, by name, with members before the ensembles that use them.
Family = dict[str, Learner | SelfContained]


@dataclass(frozen=True)
class Fold:
    """The rows to learn from, and the held-out rows, whose outcomes stay behind."""

    number: int
    study: Study
    seed: int
    X: Floats
    y: Labels
    held_out: Floats
    # SMOTE's synthetic rows follow this many real ones.
    n_real: int
    smote: bool = False


@dataclass(frozen=True)
class FoldJob:
    fold: Fold
    family: Family


@dataclass(frozen=True)
class FoldFit:
    risks: Floats
    # CPU time, with that of any members.
    seconds: float


def prepare(fold: Fold) -> Fold:
    preparation = preparation_step(fold.study)
    X, held_out = preparation.fit_transform(fold.X), preparation.transform(fold.held_out)
    X, y = smote_step(fold.study, fold.seed).fit_resample(X, fold.y) if fold.smote else (X, fold.y)
    return Fold(fold.number, fold.study, fold.seed, X, y, held_out, fold.n_real, fold.smote)


def fit_family(job: FoldJob) -> dict[str, FoldFit | Failure]:
    fits = _Fits(job)
    return {name: attempt(partial(fits.fit, name)) for name in job.family}


class _Fits:
    """Fits each learner's own pipeline, less the steps and members that are already fitted."""

    def __init__(self, job: FoldJob) -> None:
        self._fold, self._family = job.fold, job.family
        self._estimators: dict[str, FrozenEstimator] = {}
        self._seconds: dict[str, float] = {}

    def fit(self, name: str) -> FoldFit:
        fold, learner = self._fold, self._family[name]
        whole = learner.build(fold.study, fold.seed, fold.smote)
        shared = [member for member in learner.members if member in self._estimators]
        whole[-1].set_params(**{member: self._estimators[member] for member in shared})
        rest = Pipeline([step for step in whole.steps if step[0] not in (PREPARE, SMOTE)])
        rows = slice(None if SMOTE in whole.named_steps else fold.n_real)

        started = time.process_time()
        risks = rest.fit(fold.X[rows], fold.y[rows]).predict_proba(fold.held_out)[:, 1]
        self._seconds[name] = time.process_time() - started
        if not np.isfinite(risks).all():
            raise CadriskError("some of its risks were not numbers")
        self._estimators[name] = FrozenEstimator(rest[-1])
        return FoldFit(risks, sum(self._seconds[part] for part in (name, *shared)))
