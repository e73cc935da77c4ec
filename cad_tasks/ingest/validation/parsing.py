"""Types a batch's cells. A clinical column holds few distinct cells, so each is read once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from cad_tasks.core.arrays import Flags, Floats
from cad_tasks.ingest.validation import dates, numbers
from cad_tasks.ingest.validation.conventions import Conventions
from cad_tasks.study.fields import Field, HeaderMatch
from cad_tasks.study.frames import column_dtype
from cad_tasks.study.spelling import code_key, tidy


@dataclass(frozen=True)
class ParsedColumn:
    """One column of a batch: its distinct cells, read, and which of them each row holds."""

    field: Field
    cells: pl.Series
    # None where the cell is blank or means missing.
    keys: list[str | None]
    # Null there too, and where the cell cannot be read.
    values: pl.Series
    places: pl.Series

    @cached_property
    def is_blank(self) -> Flags:
        return np.array([key is None for key in self.keys], bool)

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


def parse_columns(
    columns: Sequence[tuple[HeaderMatch, pl.Series]], conventions: Conventions | None
) -> list[ParsedColumn]:
    """Read text columns as their fields. With no conventions the text is our own, not a file's."""
    if not columns:
        return []
    encoded = [_encode(cells) for _, cells in columns]
    # All columns' distinct cells go through the text functions together: a call costs more than
    # a small column does.
    is_typed = conventions is None or conventions.numbers_are_typed
    text = pl.col("text")
    parsed = (
        pl.concat(
            _bare(match, distinct)
            for (match, _), (distinct, _) in zip(columns, encoded, strict=True)
        )
        .to_frame("cell")
        .with_columns(text=tidy(pl.col("cell")))
        .with_columns(key=code_key(text), **numbers.read_both_ways(text, is_typed))
    )
    results, start = [], 0
    for (match, _), (distinct, places) in zip(columns, encoded, strict=True):
        own = parsed.slice(start, len(distinct))
        start += len(distinct)
        keys = [None if key in match.field.missing else key for key in own["key"].to_list()]
        values = _values(match, own, keys, conventions).alias(match.field.name)
        results.append(ParsedColumn(match.field, distinct, keys, values, places))
    return results


def _bare(match: HeaderMatch, cells: pl.Series) -> pl.Series:
    """A percentage may carry its sign, unless the header has said that it is a fraction."""
    if match.field.column.unit != "%" or match.factor != 1:
        return cells
    return pl.select(numbers.without_percent_sign(pl.lit(cells))).to_series()


def _encode(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The distinct cells, and each row's place among them."""
    categories = pl.Categories.random()
    encoded = (cells.fill_null("") if cells.has_nulls() else cells).cast(pl.Categorical(categories))
    return categories.to_series(), encoded.to_physical()


def _values(
    match: HeaderMatch, cells: pl.DataFrame, keys: list[str | None], conventions: Conventions | None
) -> pl.Series:
    field, kind = match.field, match.field.column.type
    if kind in ("flag", "category"):
        levels = pl.Series([key and field.levels.get(key) for key in keys], dtype=pl.String)
        return levels == "yes" if kind == "flag" else levels.cast(column_dtype(field.column))
    if blanks := [place for place, key in enumerate(keys) if key is None]:
        cells = pl.DataFrame([column.scatter(blanks, None) for column in cells])
    if kind == "number":
        return _numbers(match, cells, conventions)
    return _dates(match, cells["text"], conventions)


def _numbers(match: HeaderMatch, cells: pl.DataFrame, conventions: Conventions | None) -> pl.Series:
    values = cells["by_point"]
    if conventions and not values.equals(cells["by_comma"]) and conventions.has_decimal_commas:
        values = cells["by_comma"]
    return numbers.rounded(values * match.factor)


def _dates(match: HeaderMatch, text: pl.Series, conventions: Conventions | None) -> pl.Series:
    is_recent = match.field.name in ("examined_on", "outcome_on")
    by_day, by_month = dates.read_both_ways(text, short_years=is_recent)
    if match.day_first is not None:
        return by_day if match.day_first else by_month
    values, has_points = by_day.fill_null(by_month), dates.has_points(text)
    for points in (False, True):
        is_of_form = has_points == points
        if conventions and (by_day != by_month).filter(is_of_form).any():
            ordered = by_day if conventions.day_first(points) else by_month
            values = ordered.zip_with(is_of_form, values)
    return values
