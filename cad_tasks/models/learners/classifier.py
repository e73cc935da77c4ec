"""The base of the classifiers that scikit-learn lacks."""

from typing import Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, clone

from cad_tasks.core.arrays import Floats, Labels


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
