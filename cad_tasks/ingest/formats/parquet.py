"""A Parquet file, as the same text cells that any other format gives."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from cad_tasks.core.errors import RefusalError
from cad_tasks.ingest.formats import limits
from cad_tasks.ingest.formats.header import HeaderFinder
from cad_tasks.ingest.formats.table import Layout, Table, as_batch, batch_rows


def read_parquet(path: Path, finder: HeaderFinder) -> Table:
    with _open(path) as file:
        labels, facts = tuple(file.schema_arrow.names), file.metadata
    limits.check_shape(facts.num_rows, len(labels))
    unpacked = sum(facts.row_group(group).total_byte_size for group in range(facts.num_row_groups))
    limits.check_size(path.stat().st_size, unpacked)
    header = finder.find([labels])
    if header is None or not header.rows_above:
        raise finder.not_found()

    def batches() -> Iterator[pl.DataFrame]:
        first_row = 2  # as in a spreadsheet, under its header
        with _open(path) as file:
            for values in file.iter_batches(batch_rows(len(labels))):
                cells = {str(place): _as_text(column) for place, column in enumerate(values)}
                yield as_batch(pl.DataFrame(cells), first_row)
                first_row += values.num_rows

    return Table(Layout(labels=labels), batches)


@contextmanager
def _open(path: Path) -> Iterator[pq.ParquetFile]:
    with path.open("rb") as stream:
        try:
            yield pq.ParquetFile(stream)
        except (pa.ArrowException, OSError):
            raise RefusalError("The Parquet file is damaged or cut short. Send it again.") from None


def _as_text(values: pa.Array) -> pl.Series:
    column = pl.Series(values)
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration):
        return pl.Series([_value_as_text(value) for value in column.to_list()], dtype=pl.String)
    return column.cast(pl.String)


def _value_as_text(value: object) -> str | None:
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return None if value is None else str(value)
