"""Which predictors are marked, as blank or as unusual. Many patients share few such patterns."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import compress
from typing import Self

import numpy as np
import polars as pl

from cad_tasks.core.arrays import Flags, Indexes


@dataclass(frozen=True)
class Patterns:
    # A row for each predictor, and a column for each distinct pattern.
    marks: Flags
    # Each patient's place among those.
    places: Indexes

    @classmethod
    def of(cls, marks: Flags) -> Self:
        """From a column for each patient. Each predictor splits the patterns so far in two."""
        places = np.zeros(marks.shape[1], np.intp)
        for is_marked in marks[marks.any(axis=1)]:
            halves = 2 * places + is_marked
            places = (np.cumsum(np.bincount(halves) > 0) - 1).take(halves)
        examples = np.empty(places.max(initial=-1) + 1, np.intp)
        examples[places] = np.arange(len(places))
        return cls(marks[:, examples], places)

    def names(self, predictors: Iterable[str], before: str = "") -> pl.Series:
        """Each patient's marked predictors with commas between them, or null if there are none."""
        texts = (", ".join(compress(predictors, each)) for each in self.marks.T.tolist())
        distinct = [before + text if text else None for text in texts]
        return pl.Series(distinct, dtype=pl.String).gather(self.places)
