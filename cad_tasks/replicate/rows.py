"""The rows of an experiment, on their way from a cohort to a model."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from cad_tasks.core.arrays import Flags, Floats, Labels
from cad_tasks.study.definition import Column


@dataclass(frozen=True)
class Rows:
    """A matrix, what its columns stand for, and each row's outcome as 0 or 1."""

    X: Floats
    y: Labels
    columns: tuple[Column, ...]

    @property
    def is_number(self) -> Flags:
        return np.array([column.type == "number" for column in self.columns])

    def take(self, which: NDArray[np.intp] | Flags) -> Self:
        return replace(self, X=self.X[which], y=self.y[which])
