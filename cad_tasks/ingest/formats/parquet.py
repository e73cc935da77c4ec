"""A Parquet file, as the same text cells that any other format gives."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from cad_tasks.core.errors import RefusalError
from cad_tasks.ingest.formats import limits
from cad_tasks.ingest.formats.header import HeaderFinder, require_header
from cad_tasks.ingest.formats.table import ERROR, Layout, Table, as_batch, batch_rows


def read_parquet(path: Path, finder: HeaderFinder) -> Table:
    with _open(path) as file:
        labels, facts = tuple(file.schema_arrow.names), file.metadata
        types = file.schema_arrow.types
    limits.check_shape(facts.num_rows, len(labels))
    unpacked = sum(facts.row_group(group).total_byte_size for group in range(facts.num_row_groups))
    limits.check_size(path.stat().st_size, unpacked)
    require_header(labels, finder)

    def batches() -> Iterator[pl.DataFrame]:
        first_row = 2  # as in a spreadsheet, under its header
        with _open(path) as file:
            for values in file.iter_batches(batch_rows(len(labels))):
                cells = {str(place): _as_text(column) for place, column in enumerate(values)}
                yield as_batch(pl.DataFrame(cells), first_row)
                first_row += values.num_rows

    layout = Layout(
        labels=labels,
        text_at=tuple(at for at, each in enumerate(types) if _is_text(each)),
        three_decimals_at=tuple(
            at for at, each in enumerate(types) if getattr(each, "scale", None) == 3
        ),
    )
    return Table(layout, batches)


def _is_text(kind: pa.DataType) -> bool:
    values = kind.value_type if pa.types.is_dictionary(kind) else kind
    return values in (pa.string(), pa.large_string(), pa.string_view())


@contextmanager
def _open(path: Path) -> Iterator[pq.ParquetFile]:
    with path.open("rb") as stream:
        try:
            yield pq.ParquetFile(stream)
        except (pa.ArrowException, OSError):
            raise RefusalError("The Parquet file is damaged or cut short. Send it again.") from None


def _as_text(values: pa.Array) -> pl.Series:
    """Only the commonest types go through Polars, which panics at some of the others."""
    if pa.types.is_dictionary(values.type):
        values = values.dictionary_decode()
    if pa.types.is_float32(values.type) or pa.types.is_float64(values.type):
        return pl.Series(values).cast(pl.String)  # Arrow would write a long id as 1.2e+10.
    if pa.types.is_decimal(values.type):
        # A DECIMAL(10, 3) gives 1002.000 for the id 1002.
        return _arrow_text(values).str.replace(r"\.0+$", "")
    return _arrow_text(values)


def _arrow_text(values: pa.Array) -> pl.Series:
    if values.type != pa.uuid():
        with suppress(pa.ArrowException):
            return pl.Series(values.cast(pa.large_string()))
    try:
        return pl.Series([_value_as_text(value) for value in values.to_pylist()], dtype=pl.String)
    except (ValueError, OverflowError, KeyError):  # the last for a time zone that is not known
        return pl.repeat(ERROR, len(values), eager=True)


def _value_as_text(value: object) -> str | None:
    if isinstance(value, bytes):
        # Sixteen bytes that are not text are how many databases export a UUID.
        is_uuid = len(value) == 16
        return str(uuid.UUID(bytes=value)) if is_uuid else value.decode(errors="backslashreplace")
    return None if value is None else str(value)
