"""A file's cells as received: text under a header, in batches of bounded size."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import polars as pl
from pydantic import BaseModel, ConfigDict

from cad_tasks.ingest.formats import limits

BATCH_ROWS = 250_000
BATCH_CELLS = 5_000_000
# In place of a cell that has no text to give. It quarantines the row, if the study reads it.
ERROR = "#ERROR"

# What a blank line holds, or one that rules or fences off a table.
_RULER = r"[-+=|`\s\x00\x1a]*"
# What SQL clients print below their results.
_FOOTERS = (
    r"\(?\d+ (rows?|row\(s\)|records?|record\(s\))( affected| selected| returned| in set.*)?\)?\.?",
    r"(completion time|elapsed|time): .*",
)
_NO_ROW = rf"(?i)^{_RULER}({'|'.join(_FOOTERS)})?{_RULER}$"


class Layout(BaseModel):
    """What must be kept beside a file's cells for them to be typed again."""

    model_config = ConfigDict(frozen=True)

    # The header of each column; for a file with none, the study's `headerless` names.
    labels: tuple[str, ...]
    # Between the cells of a text file. None for the formats that store numbers as numbers.
    separator: str | None = None
    # In those, the positions of the columns whose decimals were stored as text all the same.
    text_at: tuple[int, ...] = ()
    notes: tuple[str, ...] = ()
    # Of a text file. None where its end shows nothing, as after a closing quotation mark.
    ends_with_line_end: bool | None = None
    # What the codes stand for, by column position, where the file says so as SPSS and Stata do.
    value_labels: dict[int, dict[str, str]] = {}
    # The positions of Parquet's DECIMAL(n, 3), whose whole numbers version 0.1 read as 1002.000.
    three_decimals_at: tuple[int, ...] = ()

    def stores_numbers(self, position: int) -> bool:
        """If so they come with a decimal point, and `1.250` is never 1,250."""
        return self.separator is None and position not in self.text_at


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
    """Number consecutive rows of text from `first_row`, and drop those that are only layout."""
    names = [cell_name(position) for position in range(cells.width)]
    batch = cells.rename(dict(zip(cells.columns, names, strict=True))).select(
        pl.int_range(first_row, first_row + cells.height, dtype=pl.Int64).alias("row_number"),
        pl.lit(faults, pl.String).alias("fault"),
        *names,
    )
    limits.check_cell_lengths(batch, names)
    layout = _layout_rows(batch, names)
    return batch.filter(~pl.col("row_number").is_in(layout.implode())) if len(layout) else batch


def in_batches(cells: pl.DataFrame, first_row: int) -> Iterator[pl.DataFrame]:
    """The batches of a table that was read whole."""
    size = batch_rows(cells.width)
    for start in range(0, cells.height, size):
        yield as_batch(cells.slice(start, size), first_row + start)


def _layout_rows(batch: pl.DataFrame, names: list[str]) -> pl.Series:
    """The numbers of the blank rows, rulers and footers."""
    rows = batch
    for name in names[1:]:
        # Narrowing column by column leaves next to nothing to look at after the first.
        is_blank = pl.col(name).str.contains(f"^{_RULER}$").fill_null(True)
        rows = rows.filter(is_blank | pl.col("fault").is_not_null())
        if rows.is_empty():
            return rows["row_number"]
    line = pl.concat_str(names, separator=" ", ignore_nulls=True)
    return rows.filter(line.str.contains(_NO_ROW))["row_number"]
