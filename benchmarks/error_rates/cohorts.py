"""Typed rows to simulate on, and the ways that outcomes get spoilt."""

from collections.abc import Callable
from pathlib import Path

import polars as pl

from cad_tasks.demo.patients import synthetic_patients
from cad_tasks.ingest.formats.read import read_table
from cad_tasks.ingest.validation.rows import Validation
from cad_tasks.study.catalogue import load_study
from cad_tasks.study.definition import Study
from cad_tasks.study.frames import input_schema

Spoil = Callable[[pl.DataFrame, int], pl.DataFrame]

UCI_CENTRES = ("cleveland", "hungarian", "switzerland", "va")


def invented_rows(study_name: str, n: int, seed: int, systolic_shift: float = 0) -> pl.DataFrame:
    """Typed rows with their `true_risk`. Each seed has ids of its own."""
    patients = synthetic_patients(
        study_name, n, seed, id_prefix=f"{seed}-", systolic_shift=systolic_shift
    )
    return patients.cast(input_schema(load_study(study_name))).with_columns(
        file_id=1,
        row_number=pl.int_range(2, n + 2),
        examined_on=pl.lit(None, pl.Date),
        centre=pl.lit(None, pl.String),
        outcome_on=pl.lit(None, pl.Date),
        follow_up_days=pl.lit(None, pl.Float64),
        died=pl.lit(None, pl.Boolean),
        digest=pl.col("patient_id").hash(),
    )


def read_rows(study: Study, path: Path) -> pl.DataFrame:
    batches = Validation(study, "training", read_table(path, study, "training"), path.name)
    return pl.concat(batch.rows for batch in batches)


def uci_centres(folder: Path) -> dict[str, pl.DataFrame]:
    study = load_study("uci")
    return {name: read_rows(study, folder / f"processed.{name}.data") for name in UCI_CENTRES}


def honest(rows: pl.DataFrame, seed: int) -> pl.DataFrame:
    return rows


def inverted(rows: pl.DataFrame, seed: int) -> pl.DataFrame:
    return rows.with_columns(~pl.col("outcome"))


def shuffled(rows: pl.DataFrame, seed: int) -> pl.DataFrame:
    return rows.with_columns(pl.col("outcome").shuffle(seed))
