"""Pairwise interaction terms, chosen by their SHAP values in a boosted model."""

from itertools import combinations
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin, clone

from cad_tasks.core.arrays import Floats, Labels

# A mean over this many rows is steady, and SHAP values cost more than the fit.
SHAP_ROWS = 500


class ShapInteractions(TransformerMixin, BaseEstimator):
    """Appends each product of two columns whose mean absolute SHAP value passes `threshold`.

    `judge` is a LightGBM classifier. Only the `max_columns` columns that matter most to it are
    paired, since pairs grow with the square of the columns; None pairs them all.
    """

    def __init__(
        self, judge: BaseEstimator, threshold: float = 0.1, max_columns: int | None = None
    ) -> None:
        self.judge = judge
        self.threshold = threshold
        self.max_columns = max_columns

    def fit(self, X: Floats, y: Labels) -> Self:
        leading = np.argsort(-self._mean_shap(X, y), kind="stable")[: self.max_columns]
        pairs = np.array(list(combinations(sorted(leading), 2)), dtype=np.int64).reshape(-1, 2)
        importance = self._mean_shap(_with_products(X, pairs), y)[X.shape[1] :]
        self.pairs_ = pairs[importance > self.threshold]
        return self

    def transform(self, X: Floats) -> Floats:
        return _with_products(X, self.pairs_)

    def _mean_shap(self, X: Floats, y: Labels) -> Floats:
        spread = X[:: max(1, len(X) // SHAP_ROWS)]
        effects = clone(self.judge).fit(X, y).predict(spread, pred_contrib=True)
        return np.asarray(np.abs(effects[:, :-1]).mean(axis=0))


def _with_products(X: Floats, pairs: Labels) -> Floats:
    return np.hstack([X, X[:, pairs[:, 0]] * X[:, pairs[:, 1]]])
