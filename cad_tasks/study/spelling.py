"""When two headers, or two codes, are the same thing written differently."""

import re
import string
import unicodedata
from collections.abc import Mapping
from functools import lru_cache

import polars as pl

from cad_tasks.study.definition import Column, Outcome

USUAL_MISSING = (
    *("", "NA", "N/A", "N.A.", "#N/A", "<NA>", "NaN", "NaT", "NULL", "(null)", "\\N", "None"),
    *("?", ".", "-", "--", "–", "—", "missing", "unknown", "not known", "not recorded"),
    *("not available", "not measured", "not done", "[NULL]", "<NULL>"),
    *("#NULL!", "SYSMIS", "$SYSMIS"),  # SPSS
    *(f".{mark}" for mark in string.ascii_lowercase + "_"),  # Stata and SAS
    *("UNK", "ASKU", "NASK", "NAVU"),  # HL7's null flavours, as REDCap offers them
)
FLAG_WORDS = {
    "no": ("no", "n", "false", "f", "unchecked"),
    "yes": ("yes", "y", "true", "t", "checked"),
}
# Readers of SAS transport files give 5.4e-79 for zero.
NEGLIGIBLE = 1e-70
_FLAG_NUMBERS = {"no": "0", "yes": "1"}

# Spaces, and what exports leave behind unseen: NUL, end-of-file, zero-width and byte-order marks.
PADDING = " \t\r\n\xa0\x00\x1a\u200b\ufeff"


@lru_cache(maxsize=4096)
def header_key(label: str) -> str:
    """A header without its case, spacing, accents and punctuation."""
    plain = unicodedata.normalize("NFKD", label).casefold()
    return re.sub(r"[\W_]", "", plain.replace("%", "percent").replace("μ", "u").replace("×", "x"))


def tidy(cell: pl.Expr) -> pl.Expr:
    """A cell without its padding, and with plain digits, spaces and minus signs."""
    plain = cell.fill_null("").str.normalize("NFKC").str.replace("−", "-", literal=True)
    return plain.str.strip_chars(PADDING)


def code_key(text: pl.Expr) -> pl.Expr:
    """A tidy cell as a code: `1` is `1.0`, and `Non-anginal` is `non anginal`."""
    number = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    words = text.str.to_lowercase().str.replace_all(r"[\s_]+|\b-\b|\b\.$", "")
    number = pl.when(number.abs() < NEGLIGIBLE).then(0.0).otherwise(number)
    return pl.when(number.is_finite()).then(number.cast(pl.String)).otherwise(words)


@lru_cache(maxsize=4096)
def code_keys(spellings: tuple[str, ...]) -> tuple[str, ...]:
    cells = pl.Series(spellings, dtype=pl.String)
    return tuple(pl.select(code_key(tidy(pl.lit(cells)))).to_series())


def levels_by_key(column: Column) -> dict[str, str]:
    """The level that each spelling stands for. A flag's levels are `no` and `yes`."""
    if column.type == "category":
        return _by_key({level: (level, *others) for level, others in column.codes.items()})
    # A flag with codes of its own, such as 1 for yes and 2 for no, gives up the usual 0 and 1.
    numbers = {level: (number,) for level, number in _FLAG_NUMBERS.items()}
    return _by_key(FLAG_WORDS) | _by_key(column.codes or numbers)


def outcomes_by_key(outcome: Outcome) -> dict[str, str]:
    """`yes` for each spelling of disease, `no` for health. A listed yes or no brings its kin."""
    listed = {"no": outcome.healthy, "yes": outcome.disease}
    kin = {
        level: tuple(
            spelling
            for word, others in FLAG_WORDS.items()
            if word in code_keys(spellings)
            for spelling in (*others, _FLAG_NUMBERS[word])
        )
        for level, spellings in listed.items()
    }
    return _by_key(kin) | _by_key(listed)


def _by_key(codes: Mapping[str, tuple[str, ...]]) -> dict[str, str]:
    return {key: level for level, spellings in codes.items() for key in code_keys(spellings)}
