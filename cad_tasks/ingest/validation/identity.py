"""Whose row it is, and where it came from. Both are text: `007` is not `7`."""

from collections.abc import Callable
from pathlib import PurePath

import polars as pl

from cad_tasks.ingest.formats.table import Layout
from cad_tasks.study.definition import Study
from cad_tasks.study.spelling import PADDING, USUAL_MISSING

SHORTENED_ID = "patient_id was shortened by a spreadsheet to a form like 1.23E+11"
BLANK_ID = "patient_id is blank"
TOTALS = "the row is of totals, and not a patient's"

# 1,234 or 1 234. With a single point, as in 1.234, it may as well be a site and a number.
_GROUPED = r"^[1-9][0-9]{0,2}(([, '’][0-9]{3})+|(\.[0-9]{3}){2,})$"
# As R writes a round number: 3e3, 25e3, 1e+05.
_ROUND = r"^([1-9]e(\+0?)?[3-9]|[1-9]e\+?1[0-4]|[1-9][0-9]{1,2}e[3-9])$"
# A hexadecimal id can look like that, but has no plus sign.
MAY_BE_HEXADECIMAL = r"^[0-9]+e[0-9]+$"
# One word may head a row of totals. With a larger share of words, the ids are text.
_MAX_SHARE_OF_WORDS = 0.2

# `St Mary’s`, as a word processor has it, must not part its patients from those of `St Mary's`.
_PLAIN_PUNCTUATION = {"‘": "'", "’": "'", "‐": "-", "–": "-", "—": "-"}

_CASES = (str, str.lower, str.upper, str.title, str.capitalize)
_MISSING = sorted({case(spelling) for spelling in USUAL_MISSING for case in _CASES})

# Says of each spelling whether a patient is already known by it.
IsKnown = Callable[[pl.Series], pl.Series]


def read_ids(
    cells: pl.Series, layout: Layout, position: int, is_known: IsKnown | None
) -> pl.Series:
    """A patient who is known as `1002.000`, as 0.1 stored it, must not become a second, `1002`."""
    ids = read_names(cells)
    if is_known is None:
        return ids
    if position in layout.three_decimals_at:
        cells = cells.str.replace("^[0-9]+$", "${0}.000")
    if (respelt := (cells != ids).arg_true()).is_empty():
        return ids
    typed = _tidied(cells.gather(respelt))
    # In exponent form it was quarantined, and so is no patient's.
    stays = is_known(typed) & is_intact(typed)
    return ids.scatter(respelt.filter(stays), typed.filter(stays))


def read_names(cells: pl.Series, respellings: dict[str, str] | None = None) -> pl.Series:
    """Ids or centres. Left as text, `NULL` would make one patient of all who have no id."""
    untidy = cells.str.contains(r"[^!-~]|^=|^[0-9]+[.,'eE]").arg_true()
    text = cells.rechunk().scatter(untidy, _tidied(cells.gather(untidy), respellings))
    text = text.scatter(text.is_in(_MISSING).arg_true(), None)
    if untidy.is_empty():
        return text
    tidied = text.gather(untidy)
    digits, may_be_text = _as_digits(tidied), _holds(tidied, MAY_BE_HEXADECIMAL)
    if may_be_text.any() and _are_words(text):
        digits = tidied.zip_with(may_be_text, digits)
    return text.scatter(untidy, digits)


def read_centres(cells: pl.Series) -> pl.Series:
    return read_names(cells, _PLAIN_PUNCTUATION)


def _tidied(cells: pl.Series, respellings: dict[str, str] | None = None) -> pl.Series:
    cells = cells.str.replace_many(respellings) if respellings else cells
    # An export writes ="007" to keep a spreadsheet from dropping the zeros.
    return cells.str.strip_chars(PADDING).str.normalize("NFKC").str.replace(r'^="(.*)"$', "$1")


def _are_words(names: pl.Series) -> bool:
    is_word = names.str.contains(r"[\pL--[eE]]").drop_nulls()
    return is_word.sum() > _MAX_SHARE_OF_WORDS * len(is_word)


def _as_digits(text: pl.Series) -> pl.Series:
    """Undo what a program that took an id for a number has done to it, where nothing was lost."""
    # 7.0 is 7. Three zeros may be thousands, unless four digits come before them.
    text = text.str.replace(r"^([0-9]+)[.,](0{1,2}|0{4,})$|^([0-9]{4,})[.,]000$", "${1}${3}")
    text = text.str.replace_all("[^0-9]", "").zip_with(_holds(text, _GROUPED), text)
    scientific = text.str.extract_groups(r"^[1-9]\.(?<digits>[0-9]+)[eE]\+?(?<power>[0-9]{1,2})$")
    digits, power = scientific.struct.unnest()
    is_whole = (digits.str.len_bytes() >= power.cast(pl.UInt32)).fill_null(False)
    number = text.cast(pl.Float64, strict=False)
    is_exact = (is_whole | _holds(text, _ROUND)) & (number < 1e15) & (number % 1 == 0)
    in_full = number.cast(pl.Int64, strict=False).cast(pl.String)
    return in_full.zip_with(is_exact.fill_null(False), text)


def _holds(text: pl.Series, pattern: str) -> pl.Series:
    return text.str.contains(pattern).fill_null(False)


def is_intact(ids: pl.Series) -> pl.Series:
    """An id in exponent form has lost its last digits, and may stand for many patients."""
    return ~ids.str.contains(r"^[0-9]([.,][0-9]+[eE]\+?|[eE]\+)[0-9]+$")


def ends_in_totals(ids: pl.Series) -> bool:
    """A sum of one outcome and some zeros would pass for a patient who had the event."""
    return ids.tail(1).str.contains(r"(?i)^((grand )?totals?|sum|mean|average):?$").any()


def centre_of(file_name: str) -> str:
    return PurePath(file_name.removesuffix(".gz")).stem.translate(str.maketrans(_PLAIN_PUNCTUATION))


def with_centre(study: Study, rows: pl.DataFrame, file_name: str) -> pl.DataFrame:
    """Where the study says so, a row with no centre is of the one that its file is named for."""
    centre = centre_of(file_name) if study.identity.centre_from_file_name else ""
    return rows.with_columns(pl.col("centre").fill_null(centre)) if centre else rows
