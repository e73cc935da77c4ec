"""Cuts the training rows into folds."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

Folds = NDArray[np.int64]


def assign_folds(training: pl.DataFrame, n_folds: int, seed: int) -> Folds:
    """Each row's fold: stratified, with identical rows together, whatever order they come in."""
    _, first, group, copies = np.unique(
        training["digest"].to_numpy(), return_index=True, return_inverse=True, return_counts=True
    )
    outcomes = training["outcome"].to_numpy()[first]
    shuffle = np.random.default_rng(seed).permutation(len(first))
    # Dealt out like cards: one outcome and then the other, the most repeated rows first.
    turn = np.lexsort((shuffle, -copies, outcomes)).argsort()
    return (turn % n_folds)[group].astype(np.int64)
