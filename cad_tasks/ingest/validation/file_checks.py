"""Counts kept over a whole file, for the faults that no single row shows."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import polars as pl

from cad_tasks.core.errors import RefusalError
from cad_tasks.ingest.validation.columns import FileColumn
from cad_tasks.ingest.validation.parsing import ParsedCodes, ParsedColumn, ParsedNumbers
from cad_tasks.study.units import Unit

# More unknown codes than both of these are no slips of the hand.
FEW_CODES = 5
FEW_CODES_SHARE = 0.02
# A column is plainly in another unit when this share of it fits that unit and not the study's.
PLAIN_SHARE = 0.75
# Fewer patients than this may all be untypical by chance.
TYPICAL_NEEDS = 10


class _RecodingCheck:
    """Tells a column that was renumbered."""

    def __init__(self, column: FileColumn) -> None:
        self._column = column
        self._levels = column.field.levels
        self._filled = self._unknown = 0
        self._numbers: Counter[float] = Counter()

    def add(self, parsed: ParsedColumn, is_excluded: pl.Series) -> None:
        assert isinstance(parsed, ParsedCodes)
        # An excluded row is never a bad one, but shifted codes may be just what excluded it.
        counts = zip(parsed.counts.tolist(), parsed.counts_in(~is_excluded).tolist(), strict=True)
        for key, is_blank, (count, n_kept) in zip(
            parsed.keys, parsed.is_blank, counts, strict=True
        ):
            if not is_blank:
                self._filled += n_kept
                self._unknown += n_kept * (key not in self._levels)
                # Past a hundred different numbers the count of unknown codes speaks for itself.
                if _is_whole_number(key) and len(self._numbers) < 100:
                    self._numbers[float(key)] += count

    def fault(self, n_rows: int) -> str | None:
        are_few = self._unknown <= max(FEW_CODES, FEW_CODES_SHARE * self._filled)
        if are_few and not self._is_shifted():
            return None
        return (
            f"{_named(self._column)} has {self._unknown:,} unknown codes in {n_rows:,} rows, so "
            "it is coded differently and its other codes may be wrong too. Recode it to "
            f"{self._column.field.codes_text}, or declare its codes in the study."
        )

    def _is_shifted(self) -> bool:
        """Counting from 1 and not 0, or the reverse, shows even in a handful of rows."""
        codes = {float(key) for key in self._levels if _is_whole_number(key)}
        strays = sum(count for number, count in self._numbers.items() if number not in codes)
        if strays < 2 or codes.isdisjoint(self._numbers):
            return False
        return any({number + by for number in self._numbers} <= codes for by in (-1, 1))


class _UnitCheck:
    """Tells a column that is in another unit."""

    def __init__(self, column: FileColumn) -> None:
        self._column = column
        self._filled = 0
        # By unit, the values that would be plausible in it, and those that would be typical.
        self._plausible: Counter[Unit] = Counter()
        self._typical: Counter[Unit] = Counter()

    def add(self, parsed: ParsedColumn, is_excluded: pl.Series) -> None:
        assert isinstance(parsed, ParsedNumbers)
        column, as_written = parsed.field.column, parsed.as_written
        self._filled += int(parsed.counts[~np.isnan(as_written)].sum())
        for unit in parsed.field.units:
            values = unit.convert(as_written)
            for fits, bounds in ((self._plausible, column.range), (self._typical, column.typical)):
                if bounds:
                    is_inside = (values >= bounds[0]) & (values <= bounds[1])
                    fits[unit] += int(parsed.counts[is_inside].sum())

    def fault(self, n_rows: int) -> str | None:
        field, stated = self._column.field, self._column.match.unit
        assumed = stated or field.units[0]
        tests = [(self._plausible, min(3, n_rows))]
        if not stated:  # An untypical cohort is believed once its header states the unit.
            tests.append((self._typical, TYPICAL_NEEDS))
        for fits, needs in tests:
            likely = [unit for unit in field.units if fits[unit] >= PLAIN_SHARE * self._filled]
            if (
                likely
                and self._filled >= needs
                and fits[assumed] <= (1 - PLAIN_SHARE) * self._filled
            ):
                unit = max(likely, key=lambda unit: self._typical[unit])
                return (
                    f"{_named(self._column)} seems to be in {unit.name}, not {assumed.name}. "
                    f"State its unit in its header, as in `{field.stem} ({unit.name})`."
                )
        return None


class _DateSwapCheck:
    """Tells dates that a spreadsheet half understood.

    Set to the other order, it stores 03/04 with day and month swapped and leaves 13/04 as text.
    """

    def __init__(self, column: FileColumn) -> None:
        self._column = column
        self._seen: set[tuple[bool, bool]] = set()

    def add(self, parsed: ParsedColumn, is_excluded: pl.Series) -> None:
        is_stored = parsed.cells.str.contains(r"^\d{4}-\d\d-\d\d \d\d:")
        is_text = parsed.cells.str.contains(r"^\d\d?[-/.]\d\d?[-/.]")
        kinds = pl.DataFrame({"is_stored": is_stored, "is_late": parsed.values.dt.day() > 12})
        self._seen |= set(kinds.filter(is_stored | is_text).drop_nulls().unique().rows())

    def fault(self, n_rows: int) -> str | None:
        if self._seen != {(True, False), (False, True)}:
            return None
        return (
            f"In {_named(self._column)} the days up to the 12th are stored as dates and the later "
            "ones as text, so a spreadsheet has probably swapped day and month. Export it again "
            "with dates as 2024-01-31."
        )


def _check_of(column: FileColumn) -> _RecodingCheck | _UnitCheck | _DateSwapCheck | None:
    if column.field.levels:
        return _RecodingCheck(column)
    if column.field.column.type == "date":
        return _DateSwapCheck(column)
    return _UnitCheck(column) if len(column.field.units) > 1 else None


class FileChecks:
    def __init__(self, found: Iterable[FileColumn]) -> None:
        self._column_checks = {c.field.name: check for c in found if (check := _check_of(c))}
        self._n_rows = 0
        self._n_bad = 0
        self._missing_codes: Counter[str] = Counter()
        self._broken: Counter[str] = Counter()
        self._first_rows: dict[str, int] = {}

    def add_columns(self, columns: list[ParsedColumn], is_excluded: pl.Series) -> None:
        for parsed in columns:
            if check := self._column_checks.get(parsed.field.name):
                check.add(parsed, is_excluded)
            if isinstance(parsed, ParsedNumbers) and parsed.is_missing_code.any():
                n_rows = int(parsed.counts[parsed.is_missing_code].sum())
                self._missing_codes[parsed.field.name] += n_rows

    @property
    def notes(self) -> list[str]:
        return [
            f"In `{name}`, 999 or a code like it was read as missing in {n_rows:,} of the rows."
            for name, n_rows in self._missing_codes.items()
        ]

    def add_rows(self, n_rows: int, problems: pl.DataFrame) -> None:
        self._n_rows += n_rows
        self._n_bad += problems["row_number"].n_unique()
        if problems.is_empty():
            return
        rules = problems.group_by("message", maintain_order=True)
        for message, count, first in rules.agg(pl.len(), pl.min("row_number")).iter_rows():
            self._broken[message] += count
            self._first_rows.setdefault(message, first)

    def refuse_if_unusable(self) -> None:
        if not self._n_rows:
            raise RefusalError("The file is empty: it has a header and no rows. Export it again.")
        faults = [check.fault(self._n_rows) for check in self._column_checks.values()]
        if any(faults):
            raise RefusalError(" ".join(fault for fault in faults if fault))
        if self._n_bad > self._n_rows - self._n_bad:
            commonest = "; ".join(
                f"{message} ({count:,}, first in row {self._first_rows[message]})"
                for message, count in self._broken.most_common(3)
            )
            raise RefusalError(
                f"The file has more bad rows than good, {self._n_bad:,} of {self._n_rows:,}: "
                f"{commonest}. `cadrisk check` lists them."
            )


def _is_whole_number(key: str) -> bool:
    return key.endswith(".0") and key.removeprefix("-").removesuffix(".0").isdecimal()


def _named(column: FileColumn) -> str:
    label, name = column.label.strip(), column.field.name
    return f"`{label}`" if label == name else f"`{label}` ({name})"
