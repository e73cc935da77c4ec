"""Types a batch's cells. Most clinical columns hold few distinct cells, so each is read once."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cad_tasks.core.arrays import Flags, Floats, Indexes
from cad_tasks.ingest.validation import dates, numbers
from cad_tasks.ingest.validation.conventions import Conventions
from cad_tasks.ingest.validation.missing_codes import MISSING_CODES, missing_codes
from cad_tasks.study.fields import Field, HeaderMatch
from cad_tasks.study.frames import column_dtype
from cad_tasks.study.spelling import code_key, code_keys, tidy
from cad_tasks.study.units import Unit, find_unit

# Where this many cells nearly all differ, looking for repeats costs more than it saves.
_SAMPLE = 2_000
_FEW_CODES = 20
_MISSING_CODES = tuple(map(str, MISSING_CODES))


@dataclass(frozen=True)
class ParsedColumn:
    """One column of a batch: its distinct `cells`, read, and each row's place among them."""

    match: HeaderMatch
    cells: pl.Series
    places: pl.Series
    # Null where the cell is blank, or cannot be read.
    values: pl.Series
    is_blank: Flags

    @property
    def field(self) -> Field:
        return self.match.field

    @cached_property
    def numbers(self) -> Floats:
        """The values, with dates as days and NaN for null."""
        return self.values.to_physical().cast(pl.Float64).to_numpy()

    @cached_property
    def counts(self) -> NDArray[np.intp]:
        """How many rows hold each distinct cell."""
        return np.bincount(self.places.to_numpy(), minlength=len(self.cells))

    def counts_in(self, rows: pl.Series) -> NDArray[np.intp]:
        """The same, of those rows alone that are flagged."""
        if rows.all():
            return self.counts
        return np.bincount(self.places.filter(rows).to_numpy(), minlength=len(self.cells))


@dataclass(frozen=True)
class ParsedCodes(ParsedColumn):
    keys: tuple[str, ...]


@dataclass(frozen=True)
class ParsedNumbers(ParsedColumn):
    # Before conversion. NaN where the cell states a unit of its own.
    as_written: Floats
    # `<` or `>` for a limit, `=` for one that includes its number, and else empty.
    limits: NDArray[np.str_]
    # Blank because it is 999 or the like.
    is_missing_code: Flags


def parse_column(
    match: HeaderMatch, column: pl.Series, conventions: Conventions | None
) -> ParsedColumn:
    """Read text as its field. With no conventions the text is our own, and not a file's."""
    cells, places = _encode(column.fill_null("") if column.has_nulls() else column)
    if match.field.column.type == "number":
        return _parse_numbers(match, cells, places, conventions)
    if match.field.column.type == "date":
        return _parse_dates(match, cells, places, conventions)
    return _parse_codes(match, cells, places)


def columns_at_limit(columns: list[ParsedColumn]) -> pl.Expr:
    """For each row, the names of those whose cell was a limit. Null where none was."""
    names = [
        pl.when(pl.Series(is_limit).gather(parsed.places)).then(pl.lit(parsed.field.name))
        for parsed in columns
        if isinstance(parsed, ParsedNumbers) and (is_limit := parsed.limits != "").any()
    ]
    if not names:
        return pl.lit(None, pl.String)
    return pl.concat_str(names, separator=", ", ignore_nulls=True).replace("", None)


def _encode(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The distinct cells, and each row's place among them."""
    if cells.head(_SAMPLE).n_unique() > 0.8 * _SAMPLE:
        return cells, pl.int_range(len(cells), dtype=pl.UInt32, eager=True)
    categories = pl.Categories.random()
    encoded = cells.cast(pl.Categorical(categories))
    return categories.to_series(), encoded.to_physical()


def _tidy(cells: pl.Series) -> pl.Series:
    return pl.select(tidy(pl.lit(cells))).to_series()


def _keys(text: pl.Series) -> pl.Series:
    return pl.select(code_key(pl.lit(text))).to_series()


def _parse_codes(match: HeaderMatch, cells: pl.Series, places: pl.Series) -> ParsedCodes:
    field = match.field
    # A column's few codes come in file after file, and their keys are remembered.
    keys = code_keys(tuple(cells)) if len(cells) <= _FEW_CODES else tuple(_keys(_tidy(cells)))
    blanks = field.missing | set(code_keys(_MISSING_CODES)) - field.levels.keys()
    levels = pl.Series(
        field.name, [None if key in blanks else field.levels.get(key) for key in keys], pl.String
    )
    is_flag = field.column.type == "flag"
    values = levels == "yes" if is_flag else levels.cast(column_dtype(field.column))
    is_blank = np.array([key in blanks for key in keys], bool)
    return ParsedCodes(match, cells, places, values, is_blank, keys)


def _parse_dates(
    match: HeaderMatch, cells: pl.Series, places: pl.Series, conventions: Conventions | None
) -> ParsedColumn:
    text = _tidy(cells)
    is_blank = _keys(text).is_in(match.field.missing)
    days = _dates(match, text.scatter(is_blank.arg_true(), None), conventions)
    return ParsedColumn(match, cells, places, days.alias(match.field.name), is_blank.to_numpy())


def _parse_numbers(
    match: HeaderMatch, cells: pl.Series, places: pl.Series, conventions: Conventions | None
) -> ParsedNumbers:
    field = match.field
    written, is_blank, limits, own_units = _read_numbers(match, cells, conventions)
    is_exact = limits == ""
    is_code = np.isin(written, missing_codes(field, match.unit) if conventions else ()) & is_exact
    declared = pl.Series(field.column.missing, dtype=pl.String).cast(pl.Float64, strict=False)
    is_blank |= is_code | np.isin(written, declared.to_numpy()) & is_exact
    written[is_blank] = np.nan

    values = match.unit.convert(written) if match.unit else written.copy()
    for unit, at in own_units:
        values[at], written[at] = unit.convert(written[at]), np.nan
    return ParsedNumbers(
        match,
        cells,
        places,
        values=numbers.rounded(pl.Series(field.name, values, nan_to_null=True)),
        is_blank=is_blank,
        as_written=written,
        limits=limits,
        is_missing_code=is_code,
    )


def _read_numbers(
    match: HeaderMatch, cells: pl.Series, conventions: Conventions | None
) -> tuple[Floats, Flags, NDArray[np.str_], list[tuple[Unit, Indexes]]]:
    """Each cell's number, whether it is blank, its limit, and the places that state each unit."""
    has_commas = conventions is not None and conventions.has_decimal_commas(match.field.name, cells)
    written = numbers.read_plain(cells, has_commas)
    if match.holds_both_pressures:
        written[:] = np.nan
    is_blank, limits = (cells == "").to_numpy(writable=True), np.zeros(len(cells), "U1")
    own_units = []
    if len(others := np.flatnonzero(np.isnan(written) & ~is_blank)):
        is_stored = conventions is None or conventions.stores_numbers(match.field.name)
        parts = _split(match, cells.gather(others), is_stored).with_columns(place=others)
        written[others] = parts["by_comma" if has_commas else "by_point"]
        is_blank[others], limits[others] = parts["is_blank"], parts["limit"].fill_null("")
        for (spelling,), stating in parts.drop_nulls("unit").group_by("unit"):
            at = stating["place"].to_numpy()
            if unit := find_unit(spelling, match.field.units):
                own_units.append((unit, at))
            else:
                written[at] = np.nan
    return numbers.without_noise(written), is_blank, limits, own_units


def _split(match: HeaderMatch, cells: pl.Series, is_stored: bool) -> pl.DataFrame:
    """The parts of each cell that is more than a plain number."""
    text = measurement = pl.col("text")
    if which := match.field.pressure:
        half = numbers.one_pressure(text, which)
        measurement = half if match.holds_both_pressures else half.fill_null(text)
    return (
        _tidy(cells)
        .to_frame("text")
        .lazy()
        .select(
            is_blank=code_key(text).is_in(match.field.missing),
            **numbers.split_measurement(measurement),
        )
        .with_columns(**numbers.read_both_ways(pl.col("number"), is_stored))
        .collect()
    )


def _dates(match: HeaderMatch, text: pl.Series, conventions: Conventions | None) -> pl.Series:
    is_recent = match.field.name in ("examined_on", "outcome_on")
    by_day, by_month = dates.read_both_ways(text, short_years=is_recent)
    values = by_day.fill_null(by_month)
    if conventions is None or by_day.equals(by_month):
        return values
    if (day_first := conventions.declared_order(match)) is not None:
        return by_day if day_first else by_month
    has_points = dates.has_points(text)
    for points in (False, True):
        is_of_form = has_points == points
        if (by_day != by_month).filter(is_of_form).any():
            ordered = by_day if conventions.day_first(points) else by_month
            values = ordered.zip_with(is_of_form, values)
    return values
