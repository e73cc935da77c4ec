"""What a worker does with one fold. The classifiers share its preparation, and their members."""

import time
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from imblearn.pipeline import Pipeline
from sklearn import config_context
from sklearn.frozen import FrozenEstimator

from cad_tasks.core.arrays import Floats, Labels
from cad_tasks.core.errors import CadriskError
from cad_tasks.core.workers.jobs import Failure, attempt
from cad_tasks.models.learners.learner import (
    PREPARE,
    SMOTE,
    Classifier,
    Learner,
    preparation_step,
    smote_step,
)
from cad_tasks.models.learners.sampling import rows_by_weight
from cad_tasks.models.logistic import risk_of
from cad_tasks.study.definition import Study
from cad_tasks.study.outcomes import Outcomes

# Learners that share fits, by name, with members before the ensembles that use them.
Family = dict[str, Learner]


@dataclass(frozen=True)
class Fold:
    """The rows to learn from, and the held-out rows, whose outcomes stay behind."""

    number: int
    study: Study
    seed: int
    smote: bool
    X: Floats
    outcomes: Outcomes
    held_out: Floats
    # Once prepared, SMOTE's synthetic rows follow this many real ones.
    n_real: int | None = None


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
    """The steps of `Classifier.fit` that are the same for every classifier."""
    rows, preparation = (
        rows_by_weight(fold.outcomes.weights, fold.seed),
        preparation_step(fold.study),
    )
    X, y = preparation.fit_transform(fold.X[rows]), _labels(fold)[rows]
    if fold.smote:
        X, y = smote_step(fold.study, fold.seed).fit_resample(X, y)
    held_out = preparation.transform(fold.held_out)
    return replace(fold, X=X, outcomes=Outcomes.yes_or_no(y), held_out=held_out, n_real=len(rows))


def fit_family(job: FoldJob) -> dict[str, FoldFit | Failure]:
    fits = _Fits(job)
    # Prepared rows are finite and the settings are our own, yet each tree would check both again.
    with config_context(assume_finite=True, skip_parameter_validation=True):
        return {name: attempt(partial(fits.fit, name)) for name in job.family}


class _Fits:
    def __init__(self, job: FoldJob) -> None:
        self._fold, self._family = job.fold, job.family
        self._estimators: dict[str, FrozenEstimator] = {}
        self._seconds: dict[str, float] = {}

    def fit(self, name: str) -> FoldFit:
        fold, learner = self._fold, self._family[name]
        started = time.process_time()
        if isinstance(learner, Classifier):
            risks = self._finish_pipeline(name, learner)
        else:
            scorer = learner.fit(fold.study, fold.X, fold.outcomes, fold.seed)
            risks = risk_of(scorer.log_odds(fold.held_out))
        self._seconds[name] = time.process_time() - started
        if not np.isfinite(risks).all():
            raise CadriskError("some of its risks were not numbers")
        return FoldFit(risks, sum(self._seconds.get(part, 0) for part in (name, *learner.members)))

    def _finish_pipeline(self, name: str, classifier: Classifier) -> Floats:
        """Fit its pipeline, less the steps and members that are already fitted."""
        fold = self._fold
        whole = classifier.build(fold.study, fold.seed, fold.smote)
        shared = [member for member in classifier.members if member in self._estimators]
        whole[-1].set_params(**{member: self._estimators[member] for member in shared})
        rest = Pipeline([step for step in whole.steps if step[0] not in (PREPARE, SMOTE)])
        rows = slice(None if SMOTE in whole.named_steps else fold.n_real)
        risks = rest.fit(fold.X[rows], _labels(fold)[rows]).predict_proba(fold.held_out)[:, 1]
        self._estimators[name] = FrozenEstimator(rest[-1])
        return np.asarray(risks)


def _labels(fold: Fold) -> Labels:
    return fold.outcomes.event.astype(np.int64)
