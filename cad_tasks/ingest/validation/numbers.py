"""Numbers as people write them."""

import polars as pl

SIGNIFICANT_DIGITS = 7
_EXCEL_DIGITS = 10
_LARGEST = 1e15


def read_both_ways(text: pl.Expr, numbers_are_typed: bool) -> dict[str, pl.Expr]:
    """A tidy cell's number if the decimal mark is a point, and if it is a comma. Else null."""
    by_point, by_comma = _read(text, ".", ","), _read(text, ",", ".")
    if numbers_are_typed:
        # A stored number comes with a point, even where the text cells beside it have commas.
        by_comma = pl.when(text.str.contains(",", literal=True)).then(by_comma).otherwise(by_point)
    return {"by_point": by_point, "by_comma": by_comma}


def without_percent_sign(text: pl.Expr) -> pl.Expr:
    return text.str.replace(r"(\d)\s?%\s*$", "$1")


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
