"""The rules that quarantine a row, and the record of those that a batch's rows break."""

from collections.abc import Iterator
from datetime import date, timedelta

import numpy as np
import polars as pl

from cad_tasks.core.arrays import Flags
from cad_tasks.ingest.validation import dates, identity
from cad_tasks.ingest.validation.parsing import ParsedColumn, ParsedNumbers

# Databases write the first day of 1900, or a day in 9999, where they have no date.
_DATES = (date(1900, 1, 2), date(2099, 12, 31))

PROBLEM_SCHEMA = pl.Schema(
    {
        "row_number": pl.Int64,
        "patient_id": pl.String,
        "examined_on": pl.Date,
        "column_name": pl.String,
        "value": pl.String,
        "message": pl.String,
    }
)


def broken_rules(parsed: ParsedColumn) -> Iterator[tuple[Flags, str]]:
    """Which distinct cells break each rule of their column. No cell breaks more than one."""
    name, column = parsed.field.name, parsed.field.column
    if not column.may_be_blank:
        yield parsed.is_blank, f"{name} is blank"
    is_unreadable = ~parsed.is_blank & np.isnan(parsed.numbers)
    if parsed.field.levels:
        yield is_unreadable, f"{name} is not one of {parsed.field.codes_text}"
    elif isinstance(parsed, ParsedNumbers):
        yield is_unreadable, f"{name} {_not_a_number(parsed)}"
        if column.range:
            yield _is_out_of_range(parsed, *column.range), f"{name} is outside {column.range_text}"
    else:
        is_serial = _flags(parsed.cells.str.contains(r"^\s*[1-7][0-9]{4}([.,][0-9]+)?\s*$"))
        yield is_unreadable & is_serial, f"{name} is a count of days; format the column as dates"
        yield (
            is_unreadable & ~is_serial,
            f"{name} is not a date such as 2024-01-31, or has day and month swapped",
        )
        is_dummy = _flags(~parsed.values.is_between(*_DATES))
        yield is_dummy, f"{name} is not from 1900 to 2099"
        if name == "examined_on":
            # It may be tomorrow already where the file was made.
            is_future = _flags(parsed.values > dates.today() + timedelta(days=1))
            yield is_future & ~is_dummy, f"{name} is in the future"


def _not_a_number(parsed: ParsedNumbers) -> str:
    if parsed.match.holds_both_pressures:
        return "is not part of a pressure such as 120/80"
    in_unit = f" in {unit}" if (unit := parsed.field.column.unit) else ""
    return f"is not a number{in_unit}, or has another decimal mark than the file"


def _is_out_of_range(parsed: ParsedNumbers, low: float, high: float) -> Flags:
    """`<18` is read as 18, yet says that the value is not one of 18 or more."""
    values, limits = parsed.numbers, parsed.limits
    is_below = np.where(limits == "<", values <= low, values < low)
    is_above = np.where(limits == ">", values >= high, values > high)
    return is_below | is_above


def _flags(condition: pl.Series) -> Flags:
    return condition.fill_null(False).to_numpy()


class Problems:
    def __init__(self, row_numbers: pl.Series) -> None:
        self._row_numbers = row_numbers
        self._found: list[pl.DataFrame] = []

    def add_faults(self, lines: pl.DataFrame) -> None:
        """Lines that could not be split, and so have no column to blame."""
        if lines.height:
            self._found.append(lines.select("row_number", message="fault"))

    def check(self, parsed: ParsedColumn, is_derived: bool = False) -> pl.Series:
        """The column's value for each row. A bad one is null, so it breaks nothing further."""
        values = parsed.values
        for failed, message in broken_rules(parsed):
            if failed.any():
                is_broken = pl.Series(failed).gather(parsed.places)
                if is_derived:
                    is_broken &= ~self.is_broken()
                cells = parsed.cells.gather(parsed.places.filter(is_broken))
                self._add(is_broken, parsed.field.name, cells, message)
                values = pl.select(pl.when(pl.Series(~failed)).then(values)).to_series()
        return values.gather(parsed.places)

    def check_ids(self, ids: pl.Series, are_required: bool) -> None:
        is_shortened = ~identity.is_intact(ids).fill_null(True)
        self._add(is_shortened, "patient_id", ids.filter(is_shortened), identity.SHORTENED_ID)
        if identity.ends_in_totals(ids):
            is_last = pl.repeat(False, len(ids), eager=True).scatter(len(ids) - 1, True)
            self._add(is_last, "patient_id", ids.tail(1), identity.TOTALS)
        if are_required:
            self._add(ids.is_null(), "patient_id", ids.filter(ids.is_null()), identity.BLANK_ID)

    def check_rule(self, holds: pl.Series, operands: pl.DataFrame, message: str) -> None:
        """The problem is filed under the first column that the rule names."""
        is_broken = ~holds.fill_null(True)
        if is_broken.any():
            shown = pl.all().cast(pl.String).str.strip_suffix(".0").fill_null("blank")
            values = operands.filter(is_broken).select(pl.concat_str(shown, separator=", "))
            self._add(is_broken, operands.columns[0], values.to_series(), message)

    def is_broken(self) -> pl.Series:
        broken = [self._row_numbers.clear(), *(found["row_number"] for found in self._found)]
        return self._row_numbers.is_in(pl.concat(broken).implode())

    def dismiss(self, is_excluded: pl.Series) -> None:
        """Nothing is asked of a row that the study leaves out, such as an outcome."""
        excluded = self._row_numbers.filter(is_excluded).implode()
        self._found = [found.filter(~pl.col("row_number").is_in(excluded)) for found in self._found]

    def frame(self, names: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
        """The problems in row order, each with the visit that it belongs to, where known."""
        if not self._found:
            return PROBLEM_SCHEMA.to_frame()
        found = (
            pl.concat(self._found, how="diagonal")
            .join(names, "row_number", "left", maintain_order="left")
            .join(rows["row_number", "examined_on"], "row_number", "left", maintain_order="left")
            .sort("row_number", maintain_order=True)
        )
        every_column = pl.concat([PROBLEM_SCHEMA.to_frame(), found], how="diagonal")
        return every_column.select(PROBLEM_SCHEMA.names())

    def _add(self, is_broken: pl.Series, column: str, values: pl.Series, message: str) -> None:
        if len(values):
            found = pl.DataFrame(
                {"row_number": self._row_numbers.filter(is_broken), "value": values}
            )
            self._found.append(
                found.with_columns(column_name=pl.lit(column), message=pl.lit(message))
            )
