"""The papers' classifiers that scikit-learn lacks."""

from typing import Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils.class_weight import compute_sample_weight

from cad_tasks.core.arrays import Floats, Labels

Members = list[tuple[str, BaseEstimator]]


class RiskClassifier(ClassifierMixin, BaseEstimator):
    """A classifier of two outcomes, which only has to say how it learns and what the risk is."""

    def learn(self, X: Floats, y: Labels) -> None:
        raise NotImplementedError

    def risks(self, X: Floats) -> Floats:
        raise NotImplementedError

    def fit(self, X: Floats, y: Labels) -> Self:
        self.classes_, labels = np.unique(y, return_inverse=True)
        self.learn(np.asarray(X, dtype=np.float64), labels)
        return self

    def predict_proba(self, X: Floats) -> Floats:
        risks = self.risks(np.asarray(X, dtype=np.float64))
        return np.column_stack([1 - risks, risks])

    def predict(self, X: Floats) -> Labels:
        return np.asarray(self.classes_[self.predict_proba(X).argmax(axis=1)])


class Margin(RiskClassifier):
    """Reads a classifier's margin as log-odds.

    The risk passes a half where the classifier changes its mind, and calibrating it afterwards
    is Platt's method, with no inner folds to pay for.
    """

    def __init__(self, estimator: BaseEstimator) -> None:
        self.estimator = estimator

    def learn(self, X: Floats, y: Labels) -> None:
        self.estimator_ = clone(self.estimator).fit(X, y)

    def risks(self, X: Floats) -> Floats:
        return np.asarray(expit(self.estimator_.decision_function(X)))


class RotationForest(RiskClassifier):
    """Each member sees the columns in random groups, each group turned to its principal axes.

    Rodríguez, Kuncheva and Alonso, "Rotation Forest: A New Classifier Ensemble Method", 2006.
    """

    def __init__(
        self,
        estimator: BaseEstimator,
        n_estimators: int = 10,
        group_size: int = 3,
        random_state: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.n_estimators = n_estimators
        self.group_size = group_size
        self.random_state = random_state

    def learn(self, X: Floats, y: Labels) -> None:
        random = np.random.default_rng(self.random_state)
        self.rotations_ = [self._rotation(X, y, random) for _ in range(self.n_estimators)]
        self.estimators_ = [
            clone(self.estimator)
            .set_params(random_state=int(random.integers(2**31)))
            .fit(X @ rotation, y)
            for rotation in self.rotations_
        ]

    def risks(self, X: Floats) -> Floats:
        members = zip(self.estimators_, self.rotations_, strict=True)
        total = sum(member.predict_proba(X @ rotation)[:, 1] for member, rotation in members)
        return np.asarray(total / self.n_estimators)

    def _rotation(self, X: Floats, y: Labels, random: np.random.Generator) -> Floats:
        n_columns = X.shape[1]
        rotation = np.zeros((n_columns, n_columns))
        starts = range(self.group_size, n_columns, self.group_size)
        for group in np.split(random.permutation(n_columns), starts):
            # The axes come from a draw of one outcome or both, so that the members differ.
            pool = np.flatnonzero(np.isin(y, [[0], [1], [0, 1]][random.integers(3)]))
            rows = X[np.ix_(random.choice(pool, max(1, len(pool) * 3 // 4)), group)]
            centred = rows - rows.mean(axis=0)
            rotation[np.ix_(group, group)] = np.linalg.eigh(centred.T @ centred).eigenvectors
        return rotation


class Stack(StackingClassifier):
    """Stacking that cuts its inner folds from real rows, and resamples inside each.

    Cut after SMOTE, a held-out row's synthetic twins would sit among the training rows, and the
    final estimator would learn to trust whichever member memorises best. A member given as a
    `FrozenEstimator` is not fitted again.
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
