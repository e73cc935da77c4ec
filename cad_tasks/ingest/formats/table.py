"""A file's cells as received: text under a header, in batches of bounded size."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import polars as pl
from pydantic import BaseModel, ConfigDict

from cad_tasks.ingest.formats import limits

BATCH_ROWS = 250_000
BATCH_CELLS = 5_000_000


class Layout(BaseModel):
    """What must be kept beside a file's cells for them to be typed again."""

    model_config = ConfigDict(frozen=True)

    # The header of each column; for a file with none, the study's `headerless` names.
    labels: tuple[str, ...]
    # Between the cells of a text file. None for a workbook or Parquet, whose numbers were stored
    # as numbers and so come with a decimal point.
    separator: str | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Table:
    """Each batch has `row_number`, `fault`, and one text column per label, named by `cell_name`.

    `fault` says why a line could not be split into the header's cells, and is otherwise null.
    """

    layout: Layout
    batches: Callable[[], Iterator[pl.DataFrame]]


def cell_name(position: int) -> str:
    """Cells go by position, since headers may be blank or repeated."""
    return f"cell_{position}"


def batch_rows(width: int) -> int:
    return min(BATCH_ROWS, BATCH_CELLS // width)


def as_batch(cells: pl.DataFrame, first_row: int, faults: pl.Series | None = None) -> pl.DataFrame:
    """Number consecutive rows of text from `first_row`, and drop those with nothing in them."""
    names = [cell_name(position) for position in range(cells.width)]
    batch = cells.rename(dict(zip(cells.columns, names, strict=True))).select(
        pl.int_range(first_row, first_row + cells.height, dtype=pl.Int64).alias("row_number"),
        pl.lit(faults, pl.String).alias("fault"),
        *names,
    )
    limits.check_cell_lengths(batch, names)
    empty = batch
    for name in names:
        # Narrowing column by column leaves next to nothing to look at after the first.
        empty = empty.filter(pl.col(name).str.contains(r"[^\s\x00\x1a]").not_().fill_null(True))
        if empty.is_empty():
            return batch
    return batch.join(empty.select("row_number"), "row_number", "anti", maintain_order="left")
