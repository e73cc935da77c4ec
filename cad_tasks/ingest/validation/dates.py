"""Dates as people write them. A time of day is dropped, and its zone with it."""

from datetime import UTC, date, datetime

import polars as pl

# Oracle and Db2 part a time with points, and SQL Server its milliseconds with a colon.
_TIME = (
    r"(?i)(([T:]|,? +)\d{1,2}:\d{2}(:\d{2}([.,:]\d+)?)?|[- ]\d{2}\.\d{2}\.\d{2}([.,]\d+)?|T\d{6})"
    r" ?([ap]m)? ?([a-z]{1,5}|[a-z]+/[a-z_/]+)? ?([-+]\d{2}:?(\d{2})?)?$"
)
_WEEKDAY = r"(?i)^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
# A two-digit year is of the last century if it would else be more than this many years ahead.
_YEARS_AHEAD = 10
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = (
    "(?<m>jan(uary)?|feb(ruary)?|mar(ch)?|apr(il)?|may|june?|july?|aug(ust)?|sep(t|tember)?"
    r"|oct(ober)?|nov(ember)?|dec(ember)?)\.?"
)
_DAY = r"(?<d>\d{1,2})(st|nd|rd|th)?"
_YEAR = r"(?<y>\d{4}|\d{2})"

_PLAIN_FORMS = (
    r"(?<y>\d{4})[-/.](?<m>\d{1,2})[-/.](?<d>\d{1,2})",
    r"(?<y>(19|20)\d{2})(?<m>\d{2})(?<d>\d{2})(\d{4}|\d{6})?",
    rf"{_DAY}[-/. ]*{_MONTH}[-/, ]*{_YEAR}",
    rf"{_MONTH}[-/ ]*{_DAY}[-/, ]+{_YEAR}",
    rf"(?<y>\d{{4}})[-/ ]{_MONTH}[-/ ]{_DAY}",
)
# With hyphens a short year may as well come first, so 24-01-15 is no date.
_DAY_OR_MONTH_FIRST = (
    rf"(?<FIRST>\d{{1,2}})[/.] ?(?<SECOND>\d{{1,2}})[/.] ?{_YEAR}",
    r"(?<FIRST>\d{1,2})-(?<SECOND>\d{1,2})-(?<y>\d{4})",
)


def read_both_ways(text: pl.Series, short_years: bool) -> pl.DataFrame:
    """Each tidy cell's date if the `day_first`, and if the `month_first`. Null if it is none.

    `short_years` allows `15-MAR-68`, whose century can be told for an examination and not for a
    birth.
    """
    day = pl.col("text")

    def read(forms: list[str]) -> pl.Expr:
        return pl.coalesce(_date(day.str.extract_groups(f"^{f}$"), short_years) for f in forms)

    def ordered(first: str, second: str) -> pl.Expr:
        forms = [f.replace("FIRST", first).replace("SECOND", second) for f in _DAY_OR_MONTH_FIRST]
        return pl.col("plain").fill_null(read(forms))

    days = text.str.replace(_TIME, "").str.replace(_WEEKDAY, "").str.to_lowercase().to_frame("text")
    # Timestamps are all distinct, and the days that they fall on are few.
    dates = (
        days.unique()
        .with_columns(plain=read(list(_PLAIN_FORMS)))
        .select("text", day_first=ordered("d", "m"), month_first=ordered("m", "d"))
    )
    return days.join(dates, "text", "left", maintain_order="left").drop("text")


def today() -> date:
    return datetime.now(UTC).date()


def has_points(text: pl.Series) -> pl.Series:
    """Whether each tidy cell is written as `03.04.2024`."""
    return text.str.contains(r"^\d{1,2}\.").fill_null(False)


def _date(parts: pl.Expr, short_years: bool) -> pl.Expr:
    year, month, day = (parts.struct.field(name) for name in "ymd")
    century = (
        pl.when("20" + year <= str(today().year + _YEARS_AHEAD))
        .then(pl.lit("20"))
        .otherwise(pl.lit("19"))
    )
    in_full = century + year if short_years else None
    full_year = pl.when(year.str.len_bytes() == 4).then(year).otherwise(in_full)
    numbers = {name: str(number) for number, name in enumerate(_MONTHS, start=1)}
    iso = pl.concat_str(full_year, month.str.head(3).replace(numbers), day, separator="-")
    return iso.str.to_date("%Y-%m-%d", strict=False)
