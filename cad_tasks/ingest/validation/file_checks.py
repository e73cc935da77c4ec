"""Counts kept over a whole file, for the faults that no single row shows."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import polars as pl

from cad_tasks.core.errors import RefusalError
from cad_tasks.ingest.validation.columns import Source
from cad_tasks.ingest.validation.readings import Reading
from cad_tasks.study.units import Unit

# More unknown codes than both of these are no slips of the hand.
FEW_CODES = 5
FEW_CODES_SHARE = 0.02
# A column is plainly in another unit when this share of it fits that unit and not the study's.
PLAIN_SHARE = 0.75
# Fewer patients than this may all be untypical by chance.
TYPICAL_NEEDS = 10


class _Codes:
    """Tells a column that was renumbered."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._levels = source.field.levels
        self._filled = self._unknown = 0
        self._numbers: Counter[float] = Counter()

    def add(self, reading: Reading) -> None:
        for key, count in zip(reading.keys, reading.counts.tolist(), strict=True):
            if key is not None:
                self._filled += count
                self._unknown += count * (key not in self._levels)
                # Past a hundred different numbers the count of unknown codes speaks for itself.
                if _is_whole_number(key) and len(self._numbers) < 100:
                    self._numbers[float(key)] += count

    def fault(self, n_rows: int) -> str | None:
        are_few = self._unknown <= max(FEW_CODES, FEW_CODES_SHARE * self._filled)
        if are_few and not self._is_shifted():
            return None
        return (
            f"{_named(self._source)} has {self._unknown:,} unknown codes in {n_rows:,} rows, so "
            "it is coded differently and its other codes may be wrong too. Recode it to "
            f"{self._source.field.codes_text}, or declare its codes in the study."
        )

    def _is_shifted(self) -> bool:
        """Counting from 1 and not 0, or the reverse, shows even in a handful of rows."""
        codes = {float(key) for key in self._levels if _is_whole_number(key)}
        strays = sum(count for number, count in self._numbers.items() if number not in codes)
        if strays < 2 or codes.isdisjoint(self._numbers):
            return False
        return any({number + by for number in self._numbers} <= codes for by in (-1, 1))


class _Numbers:
    """Tells a column that is in another unit."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._filled = 0
        # By unit, the values that would be plausible in it, and those that would be typical.
        self._plausible: Counter[Unit] = Counter()
        self._typical: Counter[Unit] = Counter()

    def add(self, reading: Reading) -> None:
        column = reading.field.column
        as_written = reading.numbers / self._source.claim.factor
        self._filled += int(reading.counts[~np.isnan(as_written)].sum())
        for unit in reading.field.units:
            values = as_written * unit.factor
            for fits, bounds in ((self._plausible, column.range), (self._typical, column.typical)):
                if bounds:
                    is_inside = (values >= bounds[0]) & (values <= bounds[1])
                    fits[unit] += int(reading.counts[is_inside].sum())

    def fault(self, n_rows: int) -> str | None:
        field, stated = self._source.field, self._source.claim.unit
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
                    f"{_named(self._source)} seems to be in {unit.name}, not {assumed.name}. "
                    f"State its unit in its header, as in `{field.stem} ({unit.name})`."
                )
        return None


class _Dates:
    """Tells dates that a spreadsheet half understood.

    Set to the other order, it stores 03/04 with day and month swapped and leaves 13/04 as text.
    """

    def __init__(self, source: Source) -> None:
        self._source = source
        self._seen: set[tuple[bool, bool]] = set()

    def add(self, reading: Reading) -> None:
        is_stored = reading.cells.str.contains(r"^\d{4}-\d\d-\d\d \d\d:")
        is_text = reading.cells.str.contains(r"^\d\d?[-/.]\d\d?[-/.]")
        kinds = pl.DataFrame({"is_stored": is_stored, "is_late": reading.values.dt.day() > 12})
        self._seen |= set(kinds.filter(is_stored | is_text).drop_nulls().unique().rows())

    def fault(self, n_rows: int) -> str | None:
        if self._seen != {(True, False), (False, True)}:
            return None
        return (
            f"In {_named(self._source)} the days up to the 12th are stored as dates and the later "
            "ones as text, so a spreadsheet has probably swapped day and month. Export it again "
            "with dates as 2024-01-31."
        )


def _watch(source: Source) -> _Codes | _Numbers | _Dates | None:
    if source.field.levels:
        return _Codes(source)
    if source.field.column.type == "date":
        return _Dates(source)
    return _Numbers(source) if source.field.units else None


class Tally:
    def __init__(self, sources: Iterable[Source]) -> None:
        self._columns = {s.field.name: watch for s in sources if (watch := _watch(s))}
        self._n_rows = 0
        self._n_bad = 0
        self._broken: Counter[str] = Counter()
        self._first_rows: dict[str, int] = {}

    def add_readings(self, readings: list[Reading]) -> None:
        for reading in readings:
            if column := self._columns.get(reading.field.name):
                column.add(reading)

    def add_rows(self, n_rows: int, n_good: int, problems: pl.DataFrame) -> None:
        self._n_rows += n_rows
        self._n_bad += n_rows - n_good
        if problems.is_empty():
            return
        rules = problems.group_by("message", maintain_order=True)
        for message, count, first in rules.agg(pl.len(), pl.min("row_number")).iter_rows():
            self._broken[message] += count
            self._first_rows.setdefault(message, first)

    def refuse_if_unusable(self) -> None:
        if not self._n_rows:
            raise RefusalError("The file is empty: it has a header and no rows. Export it again.")
        faults = [column.fault(self._n_rows) for column in self._columns.values()]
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


def _named(source: Source) -> str:
    label, name = source.label.strip(), source.field.name
    return f"`{label}`" if label == name else f"`{label}` ({name})"
