"""Rodríguez, Kuncheva and Alonso, "Rotation Forest: A New Classifier Ensemble Method", 2006."""

import numpy as np
from sklearn.base import BaseEstimator, clone

from cad_tasks.core.arrays import Floats, Labels
from cad_tasks.models.learners.classifier import RiskClassifier


class RotationForest(RiskClassifier):
    """Each member sees the columns in random groups, each group turned to its principal axes."""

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
