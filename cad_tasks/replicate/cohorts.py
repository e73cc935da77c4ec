"""The public cohorts, and the rows and columns of each that a paper kept."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cad_tasks.core.arrays import Flags, Floats, Labels
from cad_tasks.study.catalogue import load_study
from cad_tasks.study.definition import Column
from cad_tasks.study.frames import feature_matrix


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


@dataclass(frozen=True)
class Download:
    """A public download. Each of `files` is a pattern, in lower case, for one file's name."""

    name: str
    title: str
    study: str
    files: tuple[str, ...]
    where: str


_UCI_PAGE = "https://archive.ics.uci.edu/dataset/45/heart+disease"

FRAMINGHAM = Download(
    "framingham",
    "Framingham",
    "framingham",
    ("*framingham*.csv",),
    "Get framingham.csv, the Framingham Heart Study teaching extract, from Kaggle: "
    "https://www.kaggle.com/datasets?search=framingham",
)
ALIZADEH = Download(
    "alizadeh",
    "Z-Alizadeh Sani",
    "alizadeh",
    ("*alizadeh*.xlsx",),
    "Get the workbook from data set 412 of the UCI repository: "
    "https://archive.ics.uci.edu/dataset/412/z+alizadeh+sani",
)
HEART = Download(
    "heart",
    "heart.csv",
    "heart",
    ("heart*.csv",),
    "Get the one with 918 rows from Kaggle: "
    "https://www.kaggle.com/datasets/fedesoriano/heart-failure-prediction",
)
CLEVELAND = Download(
    "cleveland",
    "Cleveland",
    "uci",
    ("processed.cleveland.data",),
    f"Get processed.cleveland.data from data set 45 of the UCI repository: {_UCI_PAGE}",
)
UCI = Download(
    "uci",
    "UCI files",
    "uci",
    tuple(f"processed.{centre}.data" for centre in ("cleveland", "hungarian", "switzerland", "va")),
    f"Get the four processed.*.data files from data set 45 of the UCI repository: {_UCI_PAGE}",
)


@dataclass(frozen=True, eq=False)
class Cohort:
    """A source as one paper used it."""

    source: Download
    without: tuple[str, ...] = ()
    complete_rows_only: bool = False
    keep: pl.Expr | None = None
    # Numbers that the paper treated as codes.
    nominal: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.source.name

    def patients(self, typed: pl.DataFrame) -> pl.DataFrame:
        if self.complete_rows_only:
            predictors = load_study(self.source.study).predictors
            typed = typed.drop_nulls([name for name in predictors if name not in self.without])
        return typed if self.keep is None else typed.filter(self.keep)

    def rows(self, typed: pl.DataFrame) -> Rows:
        study, patients = load_study(self.source.study), self.patients(typed)
        matrix = feature_matrix(study, patients)
        features = [
            _as_codes(column, values) if name in self.nominal else (_bare(column), values)
            for (name, column), values in zip(study.predictors.items(), matrix.T, strict=True)
            if name not in self.without
        ]
        return Rows(
            X=np.column_stack([values for _, values in features]),
            y=patients["outcome"].cast(pl.Int64).to_numpy(),
            columns=tuple(column for column, _ in features),
        )


def _bare(column: Column) -> Column:
    """Without what only a file's reader needs, so that a new alias voids no cached result."""
    return Column(label=column.label, type=column.type, codes=dict.fromkeys(column.levels, ()))


def _as_codes(column: Column, values: Floats) -> tuple[Column, Floats]:
    levels, codes = np.unique(values, return_inverse=True)
    names = [f"{level:g}" for level in levels]
    category = Column(label=column.label, type="category", codes=dict.fromkeys(names, ()))
    return category, codes.astype(float)
