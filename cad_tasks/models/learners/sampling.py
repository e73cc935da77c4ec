"""Steps that change the training rows and leave the scored ones alone. None keeps a row."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from imblearn.over_sampling import SMOTE, SMOTEN, SMOTENC
from sklearn.base import BaseEstimator
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils import resample

from cad_tasks.core.arrays import Floats, Indexes, Labels
from cad_tasks.models.learners.preparation import Levels, from_one_hot, one_hot

NEIGHBOURS = 5
# The search for neighbours grows with the square of the rows that it is given.
SMOTE_MAX_ROWS = 2_000


def rows_by_weight(weights: Floats, seed: int) -> Indexes:
    """Each row as often as its weight says (systematic resampling), so once if all are 1.

    Several of the papers' classifiers, and SMOTE, take no weights.
    """
    start = np.random.default_rng(seed).uniform(0.01, 0.99)
    copies = np.diff(np.floor(start + weights.cumsum()), prepend=0)
    return np.repeat(np.arange(len(weights)), copies.astype(np.intp))


class Smote(BaseEstimator):
    """Adds synthetic rows of the rarer outcome, after the real ones, until the two are even.

    Neighbours vote on the `nominal` columns (SMOTE-NC), where plain SMOTE would invent a
    patient who is 0.4 male.
    """

    def __init__(self, nominal: Sequence[int] = (), random_state: int | None = None) -> None:
        self.nominal = nominal
        self.random_state = random_state

    def fit_resample(self, X: Floats, y: Labels) -> tuple[Floats, Labels]:
        rarer, commoner = sorted((np.flatnonzero(y == label) for label in np.unique(y)), key=len)
        shortfall = len(commoner) - len(rarer)
        rarer, commoner = self._at_most(rarer), self._at_most(commoner)
        shown = np.concatenate([rarer, commoner])
        sampler = self._sampler(X.shape[1]).set_params(
            sampling_strategy={y[rarer[0]]: len(rarer) + shortfall},
            k_neighbors=min(NEIGHBOURS, len(rarer) - 1),
            random_state=self.random_state,
        )
        new_X, new_y = (part[len(shown) :] for part in sampler.fit_resample(X[shown], y[shown]))
        return np.vstack([X, new_X]), np.concatenate([y, new_y])

    def _at_most(self, rows: Indexes) -> Indexes:
        chosen = np.random.default_rng(self.random_state).permutation(rows)[:SMOTE_MAX_ROWS]
        return np.sort(chosen)

    def _sampler(self, n_columns: int) -> SMOTE:
        if len(self.nominal) == 0:
            return SMOTE()
        if len(self.nominal) == n_columns:
            return SMOTEN()
        return SMOTENC(list(self.nominal), categorical_encoder=_Encoder(handle_unknown="ignore"))


class _Encoder(OneHotEncoder):
    """Decoding a sparse matrix goes row by row in Python, and is most of SMOTE-NC's time."""

    def inverse_transform(self, X: Any) -> Any:
        return super().inverse_transform(X.toarray())


class OneHotSmote(BaseEstimator):
    """`Smote` for prepared rows, where the columns of one category must be voted on as one."""

    def __init__(self, levels: Levels, random_state: int | None = None) -> None:
        self.levels = levels
        self.random_state = random_state

    def fit_resample(self, X: Floats, y: Labels) -> tuple[Floats, Labels]:
        smote = Smote(np.flatnonzero(self.levels).tolist(), self.random_state)
        codes, y = smote.fit_resample(from_one_hot(X, self.levels), y)
        return one_hot(codes, self.levels), y


class Sample(BaseEstimator):
    """Keeps at most `max_rows`, with the outcomes in their own proportions."""

    def __init__(self, max_rows: int, random_state: int | None = None) -> None:
        self.max_rows = max_rows
        self.random_state = random_state

    def fit_resample(self, X: Floats, y: Labels) -> tuple[Floats, Labels]:
        if len(y) <= self.max_rows:
            return X, y
        X, y = resample(
            X, y, n_samples=self.max_rows, replace=False, stratify=y, random_state=self.random_state
        )
        return X, y
