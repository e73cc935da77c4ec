"""Numbers as people and laboratories write them: `1.234,5`, `>500`, `90+`, `212 mg/dL`."""

import numpy as np
import polars as pl

from cad_tasks.core.arrays import Floats
from cad_tasks.study.spelling import NEGLIGIBLE

SIGNIFICANT_DIGITS = 7
_EXCEL_DIGITS = 10
_LARGEST = 1e15

_MEASUREMENT = (
    r"(?i)^(?<before>[<>]\s?=?|=[<>]|[≤≥]|(?:less|more|greater) than|under|over|below|above)?\s*"
    r"(?<number>[-+]?[0-9.,][0-9.,'’ ]*?(?:e[-+]?[0-9]+)?)"
    r"(?<plus>\s?\+)?\s*(?<unit>(?:[^0-9\s.,'’+]|10\^).*?)??"
    r"(?<after>\s*\b(?:or|and) (?:older|over|above|more))?$"
)
_PRESSURES = r"^(?<systolic>[0-9.,]+)\s*/\s*(?<diastolic>[0-9.,]+)(?<unit>\s*[^0-9/]*)$"


def split_measurement(text: pl.Expr) -> dict[str, pl.Expr]:
    """A tidy cell's `number` and `unit`, as text, and which way it is open if it is a `limit`."""
    part = text.str.extract_groups(_MEASUREMENT).struct.field
    before = part("before").str.to_lowercase().str.replace(" ", "")
    limit = (
        pl.when(before.is_in(["<", "lessthan", "under", "below"]))
        .then(pl.lit("<"))
        .when(before.is_in([">", "morethan", "greaterthan", "over", "above"]))
        .then(pl.lit(">"))
        .when(pl.coalesce(before, part("plus"), part("after")).is_not_null())
        .then(pl.lit("="))
    )
    return {"number": part("number"), "unit": part("unit"), "limit": limit}


def one_pressure(text: pl.Expr, which: str) -> pl.Expr:
    """The `systolic` or `diastolic` half of `120/80`, with any unit. Null for another cell."""
    return pl.when(text.str.contains(_PRESSURES)).then(
        text.str.replace(_PRESSURES, f"${{{which}}}${{unit}}")
    )


def read_plain(cells: pl.Series, has_decimal_commas: bool) -> Floats:
    """The cells that are a number and nothing else, as nearly all are. NaN for the others."""
    if has_decimal_commas:
        cells = cells.str.replace_many([".", ","], [" ", "."])
    plain = cells.cast(pl.Float64, strict=False).to_numpy()
    return np.where(np.abs(plain) < _LARGEST, plain, np.nan)


def read_both_ways(text: pl.Expr, is_stored: pl.Expr | bool) -> dict[str, pl.Expr]:
    """A tidy cell's number if the decimal mark is a point, and if it is a comma. Else null."""
    by_point, by_comma = _read(text, ".", ","), _read(text, ",", ".")
    # A stored number comes with a point, even where the text cells beside it have commas.
    has_point = ~text.str.contains(",", literal=True) & is_stored
    return {"by_point": by_point, "by_comma": pl.when(has_point).then(by_point).otherwise(by_comma)}


def without_noise(numbers: Floats) -> Floats:
    return np.where(np.abs(numbers) < NEGLIGIBLE, 0.0, numbers)


def rounded(numbers: pl.Series) -> pl.Series:
    """The one place where numbers are rounded, so that every copy of a file gives the same rows.

    Excel writes ten digits to a CSV. Rounding as it does first keeps a workbook and its CSV from
    falling on opposite sides of a tie.
    """
    return numbers.round_sig_figs(_EXCEL_DIGITS).round_sig_figs(SIGNIFICANT_DIGITS)


def _read(text: pl.Expr, decimal: str, thousands: str) -> pl.Expr:
    grouping = f"[{thousands} '’]"
    whole = f"[0-9]*|[1-9][0-9]{{0,2}}({grouping}[0-9]{{3}})+"
    is_number = text.str.contains(f"^[-+]?({whole})([{decimal}][0-9]*)?([eE][-+]?[0-9]+)?$")
    plain = text.str.replace_all(grouping, "").str.replace(decimal, ".", literal=True)
    number = plain.cast(pl.Float64, strict=False)
    return pl.when(is_number & (number.abs() < _LARGEST)).then(number)
