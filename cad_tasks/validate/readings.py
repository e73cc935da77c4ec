"""Types a batch's cells. A clinical column holds few distinct cells, so each is read once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from cad_tasks.study.fields import Claim, Field
from cad_tasks.study.frames import column_dtype
from cad_tasks.study.spelling import code_key, tidy
from cad_tasks.validate import dates, numbers
from cad_tasks.validate.conventions import Conventions


@dataclass(frozen=True)
class Reading:
    """One column of a batch: its distinct cells, read, and which of them each row holds."""

    field: Field
    cells: pl.Series
    # Null where the cell is blank or means missing.
    keys: pl.Series
    # Null there too, and where the cell cannot be read.
    values: pl.Series
    places: pl.Series

    @cached_property
    def counts(self) -> pl.Series:
        """The rows that hold each distinct cell."""
        return pl.Series(np.bincount(self.places.to_numpy(), minlength=len(self.cells)))


def read_columns(
    columns: Sequence[tuple[Claim, pl.Series]], conventions: Conventions | None
) -> list[Reading]:
    """Read text columns as their fields. With no conventions the text is our own, not a file's."""
    if not columns:
        return []
    encoded = [_encode(cells) for _, cells in columns]
    # All columns' distinct cells go through the text functions together: a call costs more than
    # a small column does.
    is_typed = conventions is None or conventions.numbers_are_typed
    text = pl.col("text")
    parsed = (
        pl.concat([distinct for distinct, _ in encoded])
        .to_frame("cell")
        .with_columns(text=tidy(pl.col("cell")))
        .with_columns(key=code_key(text), **numbers.read_both_ways(text, is_typed))
    )
    readings, start = [], 0
    for (claim, _), (distinct, places) in zip(columns, encoded, strict=True):
        own = parsed.slice(start, len(distinct))
        start += len(distinct)
        blanks = own["key"].is_in(claim.field.missing).arg_true()
        own = pl.DataFrame([column.clone().scatter(blanks, None) for column in own])
        values = _values(claim, own, conventions).alias(claim.field.name)
        readings.append(Reading(claim.field, distinct, own["key"], values, places))
    return readings


def _encode(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    categories = pl.Categories.random()
    encoded = cells.fill_null("").cast(pl.Categorical(categories))
    return categories.to_series().drop_nulls().alias("cell"), encoded.to_physical()


def _values(claim: Claim, cells: pl.DataFrame, conventions: Conventions | None) -> pl.Series:
    field = claim.field
    if field.column.type == "number":
        return _numbers(claim, cells, conventions)
    if field.column.type == "date":
        return _dates(claim, cells["text"], conventions)
    levels = pl.Series([field.levels.get(key) for key in cells["key"]], dtype=pl.String)
    return (
        levels == "yes" if field.column.type == "flag" else levels.cast(column_dtype(field.column))
    )


def _numbers(claim: Claim, cells: pl.DataFrame, conventions: Conventions | None) -> pl.Series:
    values = cells["by_point"]
    if conventions and not values.equals(cells["by_comma"]) and conventions.has_decimal_commas:
        values = cells["by_comma"]
    return numbers.rounded(values * claim.factor)


def _dates(claim: Claim, text: pl.Series, conventions: Conventions | None) -> pl.Series:
    is_recent = claim.field.name in ("examined_on", "outcome_on")
    by_day, by_month = dates.read_both_ways(text, short_years=is_recent)
    day_first = claim.day_first
    if day_first is None:
        if conventions is None or not (by_day != by_month).any():
            return by_day.fill_null(by_month)
        day_first = conventions.day_first
    return by_day if day_first else by_month
