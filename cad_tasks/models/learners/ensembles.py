"""Stacking and hard voting. A member given as a `FrozenEstimator` is not fitted again."""

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils.class_weight import compute_sample_weight

from cad_tasks.core.arrays import Floats, Labels

Members = list[tuple[str, BaseEstimator]]


class Stack(StackingClassifier):
    """Stacking that cuts its inner folds from real rows, and resamples inside each.

    Cut after SMOTE, a held-out row's synthetic twins would sit among the training rows, and the
    final estimator would learn to trust whichever member memorises best.
    """

    def __init__(
        self,
        estimators: Members,
        final_estimator: BaseEstimator,
        cv: BaseCrossValidator,
        resampler: BaseEstimator | None = None,
    ) -> None:
        super().__init__(estimators, final_estimator, cv=cv)
        self.resampler = resampler

    def fit(self, X: Floats, y: Labels) -> Self:
        members = [member for _, member in self.estimators]
        unfitted = [m.estimator if isinstance(m, FrozenEstimator) else m for m in members]
        held_out = np.empty((len(y), len(members)))
        for train, test in self.cv.split(X, y):
            held_out[test] = _risks(self._fit_each(unfitted, X[train], y[train]), X[test])
        # Unweighted, the real rows would undo the balance that resampling was asked for.
        weights = compute_sample_weight("balanced" if self.resampler else None, y)
        self.final_estimator_ = clone(self.final_estimator).fit(held_out, y, sample_weight=weights)
        self.estimators_ = self._fit_each(members, X, y)
        self.classes_ = self.final_estimator_.classes_
        return self

    def transform(self, X: Floats) -> Floats:
        return _risks(self.estimators_, X)

    def predict(self, X: Floats) -> Labels:
        return np.asarray(self.final_estimator_.predict(self.transform(X)))

    def predict_proba(self, X: Floats) -> Floats:
        return np.asarray(self.final_estimator_.predict_proba(self.transform(X)))

    def _fit_each(self, members: list[BaseEstimator], X: Floats, y: Labels) -> list[BaseEstimator]:
        if self.resampler and not all(isinstance(member, FrozenEstimator) for member in members):
            X, y = clone(self.resampler).fit_resample(X, y)
        return [clone(member).fit(X, y) for member in members]


class HardVote(VotingClassifier):
    """A majority vote with a risk: the share of votes, with the mean risk as one more voter."""

    def predict_proba(self, X: Floats) -> Floats:
        each = _risks(self.estimators_, X)
        risks = ((each > 0.5).sum(axis=1) + each.mean(axis=1)) / (each.shape[1] + 1)
        return np.column_stack([1 - risks, risks])


def _risks(members: list[BaseEstimator], X: Floats) -> Floats:
    return np.column_stack([member.predict_proba(X)[:, 1] for member in members])
