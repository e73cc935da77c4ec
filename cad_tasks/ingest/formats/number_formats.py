"""Cells that a spreadsheet shows otherwise than it stores them.

The reader gives 0.3 for `30%`, 7 for `007`, and a blank for a formula that was never calculated.
Each is put as it is shown, so that a workbook and its CSV hold the same patients.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

import polars as pl

from cad_tasks.ingest.formats.table import ERROR

PERCENT = "%"

_LITERALS = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*]')
# Zeros to be filled with digits, and text before or between them: 0000, 000-00-0000, "P"0000.
_MASK_PART = re.compile(r'(0)|"([^"]*)"|\\(.)|([-() ])')


class ShownCell(NamedTuple):
    """Its place in the sheet, counted from 0."""

    row: int
    column: int
    # PERCENT, a mask of zeros, or ERROR.
    shown_as: str


def as_shown(cells: pl.DataFrame, first_column: int, shown: Iterable[ShownCell]) -> pl.DataFrame:
    """`cells` start in the sheet's first row, and in its `first_column`."""
    places: dict[tuple[int, str], set[int]] = {}
    for row, column, shown_as in shown:
        if row < cells.height and 0 <= column - first_column < cells.width:
            places.setdefault((column - first_column, shown_as), set()).add(row)
    for (position, shown_as), rows in places.items():
        values, at = cells.to_series(position), sorted(rows)
        cells = cells.with_columns(values.scatter(at, _show(values.gather(at), shown_as)))
    return cells


def meaning_of(code: str) -> str | None:
    """PERCENT, or the code itself if it is a mask. Any other format only dresses its number."""
    if "%" in _LITERALS.sub("", code):
        return PERCENT
    n_zeros = sum(bool(zero) for zero, *_ in _MASK_PART.findall(code))
    return code if n_zeros > 1 and code.endswith("0") and not _MASK_PART.sub("", code) else None


def _show(stored: pl.Series, shown: str) -> pl.Series:
    if shown == ERROR:
        return stored.fill_null(ERROR)
    if shown == PERCENT:
        percent = (stored.cast(pl.Float64, strict=False) * 100).round_sig_figs(12)
        return (percent.cast(pl.String).str.strip_suffix(".0") + "%").fill_null(stored)
    return _masked(stored, shown).fill_null(stored)


def _masked(stored: pl.Series, mask: str) -> pl.Series:
    """Digits fill a mask's zeros from the right, and its first zero takes any that are left."""
    parts = _MASK_PART.findall(mask)
    n_zeros = sum(bool(zero) for zero, *_ in parts)
    digits = pl.lit(stored).str.extract("^([0-9]+)$").str.zfill(n_zeros)
    places = iter(
        [
            digits.str.head(1 - n_zeros),
            *(digits.str.slice(-n, 1) for n in range(n_zeros - 1, 0, -1)),
        ]
    )
    shown = (next(places) if zero else pl.lit("".join(text)) for zero, *text in parts)
    return pl.select(pl.concat_str(shown)).to_series()
