"""Delimited text, plain or gzipped: its encoding, its separator and its header."""

import csv
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import mode
from typing import IO, cast

import chardet
import polars as pl

from cad_tasks.core.errors import RefusalError
from cad_tasks.ingest.formats import limits
from cad_tasks.ingest.formats.header import HEAD_ROWS, Header, HeaderFinder
from cad_tasks.ingest.formats.lines import DIALECTS, Dialect, split_lines
from cad_tasks.ingest.formats.table import Layout, Table

_ENCODINGS = (
    "utf-8",
    "utf-8-sig",
    "utf-16",
    "utf-16-le",
    "utf-16-be",
    "cp1252",
    "cp1250",
    "cp1251",
)
_BLOCK_BYTES = 2**16
_BETWEEN_CELLS = re.compile(rb"[,;|()\x00-\x1f]")
_LAST_NUMBER = re.compile(rb"[-_/ ]?[0-9]+$")
_THREE_LETTERS = re.compile(rb"[A-Za-z]{3}")
_MARKUP = re.compile(r"\s*<(\?xml|!doctype|html|table|meta|style|div)\b", re.IGNORECASE)
_NOT_TEXT = (
    "The file is not a table in UTF-8, UTF-16 or one Windows encoding throughout. "
    "Save it as CSV in UTF-8, as xlsx or as Parquet."
)


def read_text(path: Path, finder: HeaderFinder, is_gzip: bool, expects_line_end: bool) -> Table:
    sample, end = _sample(path, is_gzip)
    # Padding with control characters passes for binary. What is binary will not decode.
    encoding = chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"] or "utf-8"

    @contextmanager
    def open_text() -> Iterator[IO[str]]:
        with _open(path, is_gzip) as stream, io.TextIOWrapper(stream, encoding) as text:
            yield text

    with open_text() as text:
        head = "".join(islice(iter(partial(text.readline, limits.MAX_LINE_LENGTH), ""), HEAD_ROWS))
    dialect, header, width = _choose_dialect(head, finder)
    limits.check_shape(0, width)
    last = end.rstrip(b"\x00\x1a")[-1:]
    ends_with_line_end = None if last == b'"' else last in b"\r\n"
    may_be_cut = expects_line_end and ends_with_line_end is False

    def batches() -> Iterator[pl.DataFrame]:
        with open_text() as text:
            yield from split_lines(text, dialect, header, width, may_be_cut)

    labels = (*header.labels, *[""] * width)[:width]
    layout = Layout(
        labels=labels,
        separator=dialect.separator,
        notes=header.notes,
        ends_with_line_end=ends_with_line_end,
    )
    return Table(layout, batches)


@contextmanager
def _open(path: Path, is_gzip: bool) -> Iterator[IO[bytes]]:
    try:
        with gzip.open(path) if is_gzip else path.open("rb") as stream:
            yield cast(IO[bytes], stream)
    except (EOFError, gzip.BadGzipFile, zlib.error):
        raise RefusalError("The gzip archive is damaged or cut short. Send it again.") from None
    except UnicodeError:
        raise RefusalError(_NOT_TEXT) from None


def _sample(path: Path, is_gzip: bool) -> tuple[bytes, bytes]:
    """Measure the file, and keep its telling cells and its last block. An `é` may be far down."""
    packed, unpacked, sample, end = path.stat().st_size, 0, b"", b""
    with _open(path, is_gzip) as stream:
        while block := stream.read(_BLOCK_BYTES):
            if not sample or (sample.isascii() and not block.isascii()):
                sample = block = block + stream.read(4)  # so as not to end on half a letter
            unpacked, end = unpacked + len(block), block
            limits.check_size(packed, unpacked)
    return _telling_cells(sample), end


def _telling_cells(block: bytes) -> bytes:
    """Each accented cell, once. A table's few names are otherwise drowned in its numbers."""
    if b"\x00" in block and not _THREE_LETTERS.search(block[:200]):
        return block  # Splitting would cut the letters of UTF-16 in two.
    accented = (cell for cell in _BETWEEN_CELLS.split(block) if not cell.isascii())
    # Ids that differ only in their number are one word.
    return b" ".join(dict.fromkeys(_LAST_NUMBER.sub(b"", cell) for cell in accented))


def _choose_dialect(head: str, finder: HeaderFinder) -> tuple[Dialect, Header, int]:
    """The way of splitting under which the header names most fields, and most rows fit it."""
    if not re.search(r"\w", head):
        raise RefusalError("The file is empty. Export it again.")
    best, best_fit = None, (-1, -1)
    for dialect in (dialect for dialect in DIALECTS if dialect.separator in head):
        rows = _head_rows(head, dialect)
        if header := finder.find(rows):
            below = [row for row in rows[header.rows_above :] if "".join(row).strip()]
            width = _width(header, below)
            fit = (header.fields_named, sum(len(row) == width for row in below))
            if fit > best_fit:
                best, best_fit = (dialect, header, width), fit
    if best is None and _MARKUP.match(head):
        raise RefusalError(
            "The file is a web page or XML, as some systems' exports to Excel are. "
            "Open it in a spreadsheet, and save it as xlsx or CSV."
        )
    if best is None:
        raise finder.not_found()
    return best


def _head_rows(head: str, dialect: Dialect) -> list[list[str]]:
    rows: list[list[str]] = []
    try:
        rows.extend(dialect.split(dialect.regularise(head)))
    except csv.Error:
        return rows  # A cell too long to split is refused, with its row, when the rows are read.
    return rows


def _width(header: Header, rows: list[list[str]]) -> int:
    """Cells to a line. The header or the rows may end in a separator that the other lacks."""
    usual = mode(len(row) for row in rows) if rows else len(header.labels)
    n_labels = len(header.labels)
    n_overflowing = sum(bool("".join(row[n_labels:]).strip()) for row in rows)
    is_trailing = not "".join(header.labels[usual:]).strip() and 2 * n_overflowing < len(rows)
    return usual if is_trailing else n_labels
