"""Splits lines into cells. Every line is accounted for: as a row, a faulty row, or a blank."""

import csv
import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO, Literal

import polars as pl
import pyarrow as pa
import pyarrow.csv

from cad_tasks.core.errors import RefusalError
from cad_tasks.ingest.formats import limits
from cad_tasks.ingest.formats.header import Header
from cad_tasks.ingest.formats.table import as_batch, batch_rows, cell_name

TOO_FEW = "the line has fewer cells than the header, so it is cut off or has lost one"
TOO_MANY = "the line has more cells than the header, so its values may have shifted"
CUT_OFF = "the file ends inside this line's quotation marks, so it is cut off"
NO_LINE_END = "this feed's files end with a line end and this one does not, so it may be cut off"

# Questions about the whole file read its top again, which a short first batch makes cheap.
_FIRST_BATCH_ROWS = 5_000
_PIECE_LENGTH = 2**16
_BATCH_LENGTH = 2**25
_SPARE_SPACES = re.compile(r'("[^"]*")|^ +| +$|(?<= ) +', re.MULTILINE)


@dataclass(frozen=True)
class Dialect:
    separator: str
    # Columns are lined up with runs of spaces, so two in a row do not enclose a blank cell.
    is_aligned: bool = False

    def regularise(self, text: str) -> str:
        """Take out the spaces that are layout."""
        if self.is_aligned:
            return _SPARE_SPACES.sub(r"\1", text)
        if self.separator != " " and '"' in text:
            return text.replace(f'{self.separator} "', f'{self.separator}"')
        return text

    def split(self, text: str) -> Iterator[list[str]]:
        return csv.reader(io.StringIO(text), delimiter=self.separator)


DIALECTS = (*(Dialect(separator) for separator in ",;\t|"), Dialect(" ", True), Dialect(" "))


def split_lines(
    text: IO[str], dialect: Dialect, header: Header, width: int, may_be_cut: bool
) -> Iterator[pl.DataFrame]:
    """Batches of the rows below the header, numbered as a spreadsheet would number them."""
    first_row = 1
    while lines := _next_lines(text, batch_rows(width) if first_row > 1 else _FIRST_BATCH_ROWS):
        rows = _closed_rows(lines, text, dialect, width, first_row, may_be_cut)
        if '"' in lines:
            _refuse_swallowed_lines(rows, dialect, width, first_row)
        above = max(0, header.rows_above + 1 - first_row)
        below = _mark_overflow(rows.slice(above), len(header.labels), width)
        batch = as_batch(below.drop("fault"), first_row + above, below["fault"])
        first_row += rows.height
        limits.check_shape(first_row, width)
        if batch.height:
            yield batch


def _next_lines(text: IO[str], wanted: int) -> str:
    pieces: list[str] = []
    n_lines = 0
    while n_lines < wanted and len(pieces) < _BATCH_LENGTH // _PIECE_LENGTH:
        if not (piece := text.read(_PIECE_LENGTH)):
            break
        pieces.append(piece + _rest_of_line(text))
        n_lines += piece.count("\n") + 1
    return "".join(pieces)


def _rest_of_line(text: IO[str]) -> str:
    line = text.readline(limits.MAX_LINE_LENGTH)
    if len(line) == limits.MAX_LINE_LENGTH:
        raise RefusalError(
            f"The file has a line of more than {limits.MAX_LINE_LENGTH:,} characters. "
            "Export it with one patient to a line, and without free text."
        )
    return line


def _closed_rows(
    lines: str, text: IO[str], dialect: Dialect, width: int, first_row: int, may_be_cut: bool
) -> pl.DataFrame:
    """Parse `lines`, reading on if they end inside a quoted cell."""
    limit = len(lines) + limits.MAX_LINE_LENGTH
    while len(lines) < limit:
        # A blank line added at the end comes back as a blank row, unless a quotation is open.
        ending = "\n" if lines.endswith("\n") else "\n\n"
        rows = _parse(dialect.regularise(lines) + ending, dialect, width)
        if not any(rows.row(-1)):
            rows = rows.head(-1)
            return _last_cut(rows) if may_be_cut and not lines.endswith("\n") else rows
        more = ""
        while len(more) < limits.MAX_LINE_LENGTH and (line := _rest_of_line(text)):
            more += line
            if line.count('"') % 2:
                break
        if not more:
            if any(cell and "\n" in cell.rstrip("\n") for cell in rows.row(-1)):
                break
            return rows.with_columns(rows["fault"].scatter(rows.height - 1, CUT_OFF))
        lines += more
    raise _unclosed(first_row + rows.height - 1)


def _last_cut(rows: pl.DataFrame) -> pl.DataFrame:
    """The last cell goes, since what is left of an id may be another patient's."""
    *_, last_cell, fault = rows.tail(1)
    if fault.item():
        return rows
    cut = rows.tail(1).with_columns(last_cell.clear(1), fault=pl.lit(NO_LINE_END))
    return pl.concat([rows.head(-1), cut])


def _parse(lines: str, dialect: Dialect, width: int) -> pl.DataFrame:
    """One row of cells, and a `fault`, for each record: blank and ragged ones too."""
    names = [cell_name(position) for position in range(width)]
    ragged: dict[int, str] = {}

    def set_aside(row: pyarrow.csv.InvalidRow) -> Literal["skip"]:
        ragged[row.number - 1] = row.text
        return "skip"

    data = lines.encode()
    parsed = pyarrow.csv.read_csv(
        pa.BufferReader(data),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
        pyarrow.csv.ParseOptions(
            delimiter=dialect.separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()), check_utf8=False
        ),
    )
    rows = pl.DataFrame(parsed).with_columns(fault=pl.lit(None, pl.String))
    if not ragged:
        return rows
    faulty = [_fit(line, dialect, width) for line in ragged.values()]
    every = pl.int_range(rows.height + len(ragged), eager=True)
    places = pl.concat([every.filter(~every.is_in(list(ragged))), pl.Series(list(ragged))])
    return pl.concat([rows, pl.DataFrame(faulty, rows.schema, orient="row")])[places.arg_sort()]


def _fit(line: str, dialect: Dialect, width: int) -> list[str]:
    """A ragged line's cells, with any surplus kept in the last, and then its fault."""
    try:
        cells = next(dialect.split(line), [])
    except csv.Error:
        cells = [line]  # A cell too long to split is refused with the other long cells.
    if len(cells) < width:
        return [*cells, *[""] * (width - len(cells)), TOO_FEW]
    surplus = cells[width - 1 :]
    return [*cells[: width - 1], dialect.separator.join(surplus) * any(surplus), TOO_MANY]


def _mark_overflow(rows: pl.DataFrame, n_labels: int, width: int) -> pl.DataFrame:
    """Where lines end in a separator that the header lacks, nothing may follow it."""
    if width <= n_labels:
        return rows
    spare = pl.col(cell_name(position) for position in range(n_labels, width))
    overflows = pl.any_horizontal(spare.str.strip_chars() != "")
    return rows.with_columns(pl.col("fault").fill_null(pl.when(overflows).then(pl.lit(TOO_MANY))))


def _refuse_swallowed_lines(
    rows: pl.DataFrame, dialect: Dialect, width: int, first_row: int
) -> None:
    """A stray quotation mark turns the patients up to the next one into a single cell."""
    for cells in rows.drop("fault"):
        places = cells.str.contains("\n", literal=True).arg_true()
        texts = cells.gather(places)
        # What was swallowed has a line's worth of separators for each line, and prose has not.
        separators = texts.str.count_matches(dialect.separator, literal=True)
        expected = (width - 1) * texts.str.count_matches("\n", literal=True)
        mark = re.escape(dialect.separator)
        has_values = texts.str.contains(rf"({mark} ?[\d.]+){{2}}{mark}|\n\S+{mark}\S")
        swallowed = places.filter((2 * separators >= expected) & has_values)
        if len(swallowed):
            raise _unclosed(first_row + swallowed[0])


def _unclosed(row_number: int) -> RefusalError:
    return RefusalError(
        f"Row {row_number} opens a quotation mark that it does not close, which hides the rows "
        "after it. Remove the mark, or export the file again."
    )
