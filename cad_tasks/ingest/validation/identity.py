"""Whose row it is, and where it came from. Both are text: `007` is not `7`."""

from pathlib import PurePath

import polars as pl

from cad_tasks.study.spelling import PADDING, USUAL_MISSING

SHORTENED_ID = "patient_id was shortened by a spreadsheet to a form like 1.23E+11"
BLANK_ID = "patient_id is blank"

_CASES = (str, str.lower, str.upper, str.title, str.capitalize)
_MISSING = sorted({case(spelling) for spelling in USUAL_MISSING for case in _CASES})


def read_names(cells: pl.Series) -> pl.Series:
    """Ids or centres. Left as text, `NULL` would make one patient of all who have no id."""
    untidy = cells.str.contains(r"[^!-~]|[.,]0+$|^=|^[0-9]+e").arg_true()
    tidied = cells.gather(untidy).str.strip_chars(PADDING).str.normalize("NFKC")
    # An export writes ="007" to keep a spreadsheet from dropping the zeros.
    tidied = tidied.str.replace(r'^="(.*)"$', "$1")
    # A whole number that has been given decimals: 7.0 is 7. Three zeros may be thousands.
    tidied = tidied.str.replace(r"^([0-9]+)[.,](0{1,2}|0{4,})$", "$1")
    tidied = tidied.str.replace(r"^([0-9]{4,})[.,]000$", "$1")
    # R writes a round number as 3e3 or 1e+05, and loses nothing by it.
    is_round = tidied.str.contains(r"^([1-9]e(\+0?)?[3-9]|[1-9]e\+?1[0-4]|[1-9][0-9]{1,2}e[3-9])$")
    in_full = tidied.filter(is_round).cast(pl.Float64).cast(pl.Int64).cast(pl.String)
    tidied.scatter(is_round.arg_true(), in_full)
    text = cells.rechunk().scatter(untidy, tidied)
    return text.scatter(text.is_in(_MISSING).arg_true(), None)


def is_intact(ids: pl.Series) -> pl.Series:
    """An id in exponent form has lost its last digits, and may stand for many patients."""
    return ~ids.str.contains(r"^[0-9]([.,][0-9]+[eE]\+?|[eE]\+)[0-9]+$")


def centre_of(file_name: str) -> str:
    return PurePath(file_name.removesuffix(".gz")).stem
