"""Writes a file's results, batch by batch, as CSV, xlsx, Parquet or FHIR."""

import io
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

import polars as pl

from cad_tasks.core.atomic import replacing
from cad_tasks.core.errors import CadriskError, UsageError
from cad_tasks.core.escaping import FORMULA
from cad_tasks.report.risk_assessments import write_risk_assessments
from cad_tasks.study.definition import Study

Batches = Iterator[pl.DataFrame]

XLSX_ROWS = 1_048_575
# The columns whose text comes from a hospital's files or definition.
_USERS_TEXT = ("file_name", "patient_id", "centre", "band", "reason_1", "reason_2", "reason_3")
_TEXT = (pl.String, pl.Categorical)


def check_destination(path: Path, source: Path) -> None:
    """Call it before the work, so that a slip in the name costs nothing."""
    if path.resolve() == source.resolve():
        raise UsageError("The results would overwrite the file that is being scored.")
    if path.suffix.lower() not in SUFFIXES:
        raise UsageError(f"The results' file must end in one of {', '.join(SUFFIXES)}.")
    if not path.parent.is_dir():
        raise UsageError(f"There is no folder {path.parent} for the results.")


def export(study: Study, batches: Batches, path: Path) -> None:
    with replacing(path) as partial, partial.open("wb") as stream:
        if path.suffix.lower() == FHIR_SUFFIX:
            write_risk_assessments(study, batches, stream)
        else:
            _WRITERS[path.suffix.lower()](batches, stream)


def write_csv(batches: Batches, stream: IO[bytes]) -> None:
    as_text = pl.col(_USERS_TEXT).cast(pl.String).str.replace(FORMULA, "'$0")
    for number, batch in enumerate(batches):
        batch.with_columns(as_text).write_csv(stream, include_header=number == 0)


def _write_parquet(batches: Batches, stream: IO[bytes]) -> None:
    import pyarrow.parquet

    batch = next(batches)
    first = batch.to_arrow()
    # Looking for repeats among ids and risks, which have none, would triple the time.
    repetitive = [name for name, dtype in batch.schema.items() if dtype in _TEXT]
    repetitive.remove("patient_id")
    # With no Arrow schema in the file, every reader takes a category for plain text.
    options = {"use_dictionary": repetitive, "write_statistics": False, "store_schema": False}
    with pyarrow.parquet.ParquetWriter(stream, first.schema, **options) as writer:
        writer.write_table(first)
        for batch in batches:
            writer.write_table(batch.to_arrow())


def _write_xlsx(batches: Batches, stream: IO[bytes]) -> None:
    import xlsxwriter

    gathered: list[pl.DataFrame] = []
    for batch in batches:
        gathered.append(batch)
        if sum(map(len, gathered)) > XLSX_ROWS:
            raise CadriskError(
                f"The file was scored, but a workbook holds at most {XLSX_ROWS:,} rows. "
                "Run the command again for CSV or Parquet."
            )
    content = io.BytesIO()
    # In memory, or patients would pass through the system's temporary folder.
    options = {"in_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with xlsxwriter.Workbook(content, options) as workbook:
        pl.concat(gathered).write_excel(
            workbook, "Scores", dtype_formats={pl.Int32: "0", pl.Int64: "0"}
        )
    stream.write(content.getvalue())


_WRITERS: dict[str, Callable[[Batches, IO[bytes]], None]] = {
    ".csv": write_csv,
    ".xlsx": _write_xlsx,
    ".parquet": _write_parquet,
}
FHIR_SUFFIX = ".ndjson"
SUFFIXES = (*_WRITERS, FHIR_SUFFIX)
