"""Gathers the rules that a batch's rows break."""

import numpy as np
import polars as pl

from cad_tasks.ingest.validation import identity
from cad_tasks.ingest.validation.judge import Expectation, NotNull, find_failures
from cad_tasks.ingest.validation.readings import Reading
from cad_tasks.ingest.validation.suite import IS_TRUE, checks_of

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


class Problems:
    def __init__(self, row_numbers: pl.Series) -> None:
        self._row_numbers = row_numbers
        self._found: list[pl.DataFrame] = []

    def add_faults(self, lines: pl.DataFrame) -> None:
        """Lines that could not be split, and so have no column to blame."""
        if lines.height:
            self._found.append(lines.select("row_number", message="fault"))

    def check(self, readings: list[Reading], is_derived: bool = False) -> list[pl.Series]:
        """Each reading's value for each row. A bad one is null, so it breaks nothing further."""
        checks = [checks_of(reading) for reading in readings]
        failures = iter(find_failures([(c.expectation, c.subject) for cs in checks for c in cs]))
        columns = []
        for reading, own_checks in zip(readings, checks, strict=True):
            values = reading.values
            for check, failed in zip(own_checks, failures, strict=False):
                if failed.any():
                    is_broken = pl.Series(failed).gather(reading.places)
                    if is_derived:
                        is_broken &= ~self._is_broken()
                    cells = reading.cells.gather(reading.places.filter(is_broken))
                    self._add(is_broken, reading.field.name, cells, check.message)
                    values = pl.select(pl.when(pl.Series(~failed)).then(values)).to_series()
            columns.append(values.gather(reading.places))
        return columns

    def check_ids(self, ids: pl.Series, are_required: bool) -> None:
        tests: list[tuple[Expectation, pl.Series, str]] = [
            (IS_TRUE, identity.is_intact(ids), identity.SHORTENED_ID)
        ]
        if are_required:
            tests.append((NotNull(), ids.str.len_bytes() > 0, identity.BLANK_ID))
        for expectation, subject, message in tests:
            is_broken = _breaks(expectation, subject)
            self._add(is_broken, "patient_id", ids.filter(is_broken), message)

    def check_rule(self, holds: pl.Series, operands: pl.DataFrame, message: str) -> None:
        """The problem is filed under the first column that the rule names."""
        is_broken = _breaks(IS_TRUE, holds)
        if is_broken.any():
            shown = pl.all().cast(pl.String).str.strip_suffix(".0").fill_null("blank")
            values = operands.filter(is_broken).select(pl.concat_str(shown, separator=", "))
            self._add(is_broken, operands.columns[0], values.to_series(), message)

    def without_broken(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.filter(~self._is_broken()) if self._found else rows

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

    def _is_broken(self) -> pl.Series:
        broken = [self._row_numbers.clear(), *(found["row_number"] for found in self._found)]
        return self._row_numbers.is_in(pl.concat(broken).implode())


def _breaks(expectation: Expectation, subject: pl.Series) -> pl.Series:
    distinct = subject.unique()
    (failed,) = find_failures([(expectation, np.array(distinct.to_list(), object))])
    return subject.is_in(distinct.filter(failed).implode(), nulls_equal=True)
