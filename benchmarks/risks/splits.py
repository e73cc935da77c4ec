"""The outer folds that every contestant is fitted and judged on."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.model_selection import StratifiedKFold

from cad_tasks.ingest.formats.read import read_table
from cad_tasks.ingest.validation.rows import Validation
from cad_tasks.study.catalogue import load_study
from cad_tasks.study.definition import Study

UCI_CENTRES = ("cleveland", "hungarian", "switzerland", "va")
FOLDS = 5
# The recipe was developed on fold seeds below 100.
SEED = 2027


@dataclass(frozen=True)
class Split:
    """Typed rows to fit on, and others to be judged on."""

    cohort: str
    study: Study
    train: pl.DataFrame
    test: pl.DataFrame


def outer_splits(data: Path) -> list[Split]:
    framingham, alizadeh, uci = map(load_study, ("framingham", "alizadeh", "uci"))
    uci_rows = _read(uci, *(data / f"processed.{centre}.data" for centre in UCI_CENTRES))
    return [
        *folds("framingham", framingham, _read(framingham, data / "framingham.csv")),
        *folds("alizadeh", alizadeh, _read(alizadeh, data / "z_alizadeh_sani.xlsx")),
        *folds("Cleveland", uci, _read(uci, data / "processed.cleveland.data")),
        *folds("uci", uci, uci_rows),
        *centres("uci, centre held out", uci, uci_rows),
    ]


def _read(study: Study, *paths: Path) -> pl.DataFrame:
    batches = [
        batch.rows
        for path in paths
        for batch in Validation(study, "training", read_table(path, study, "training"), path.name)
    ]
    return pl.concat(batches).unique("digest", keep="first", maintain_order=True)


def folds(cohort: str, study: Study, rows: pl.DataFrame, seed: int = SEED) -> list[Split]:
    rows = _in_a_fixed_order(study, rows)
    splitter = StratifiedKFold(FOLDS, shuffle=True, random_state=seed)
    return [
        Split(cohort, study, rows[train], rows[test])
        for train, test in splitter.split(rows, rows["outcome"].to_numpy())
    ]


def centres(cohort: str, study: Study, rows: pl.DataFrame) -> list[Split]:
    rows = _in_a_fixed_order(study, rows)
    held_out = (pl.col("centre") == centre for centre in rows["centre"].unique().sort())
    return [Split(cohort, study, rows.filter(~held), rows.filter(held)) for held in held_out]


def _in_a_fixed_order(study: Study, rows: pl.DataFrame) -> pl.DataFrame:
    """Shuffled by content alone, so the folds do not depend on how the files were read."""
    rows = rows.sort(*study.predictors, "outcome")
    return rows[np.random.default_rng(0).permutation(rows.height)]
