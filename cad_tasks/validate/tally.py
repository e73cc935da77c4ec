"""Counts kept over a whole file, for the faults that no single row shows."""

import dataclasses
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from cad_tasks.errors import RefusalError
from cad_tasks.study.fields import Field
from cad_tasks.validate.readings import Reading
from cad_tasks.validate.sources import Source
from cad_tasks.validate.suite import code_list

# More unknown codes than both of these are no slips of the hand.
FEW_CODES = 5
FEW_CODES_SHARE = 0.02
# A column is plainly in another unit when this share of it fits that unit and not the study's.
PLAIN_SHARE = 0.75
# Fewer patients than this may all be untypical by chance.
TYPICAL_NEEDS = 10


@dataclass
class _Codes:
    field: Field
    label: str
    filled: int = 0
    unknown: int = 0
    numbers: Counter[float] = dataclasses.field(default_factory=Counter)

    def add(self, reading: Reading) -> None:
        for key, count in zip(reading.keys, reading.counts.tolist(), strict=True):
            if key is not None:
                self.filled += count
                self.unknown += count * (key not in self.field.levels)
                # Past a hundred different numbers the count of unknown codes speaks for itself.
                if _is_whole_number(key) and len(self.numbers) < 100:
                    self.numbers[float(key)] += count

    def fault(self, n_rows: int) -> str | None:
        if self.unknown <= max(FEW_CODES, FEW_CODES_SHARE * self.filled) and not self._is_shifted():
            return None
        return (
            f"{_named(self.field, self.label)} has {self.unknown:,} unknown codes in "
            f"{n_rows:,} rows, so it is coded differently and its other codes may be wrong too. "
            f"Recode it ({code_list(self.field)}), or declare its codes in the study."
        )

    def _is_shifted(self) -> bool:
        """Counting from 1 and not 0, or the reverse, shows even in a handful of rows."""
        codes = {float(key) for key in self.field.levels if _is_whole_number(key)}
        strays = sum(count for number, count in self.numbers.items() if number not in codes)
        return strays > 1 and any({n + by for n in self.numbers} <= codes for by in (-1, 1))


@dataclass
class _Numbers:
    field: Field
    label: str
    filled: int = 0
    # By unit, the values that would be plausible in it, and those that would be typical.
    plausible: Counter[str] = dataclasses.field(default_factory=Counter)
    typical: Counter[str] = dataclasses.field(default_factory=Counter)

    def add(self, reading: Reading) -> None:
        values, counts = reading.numbers, reading.counts
        self.filled += int(counts[~np.isnan(values)].sum())
        column = self.field.column
        for unit in self.field.units:
            converted = values * unit.factor
            for fits, bounds in ((self.plausible, column.range), (self.typical, column.typical)):
                if bounds:
                    is_inside = (converted >= bounds[0]) & (converted <= bounds[1])
                    fits[unit.name] += int(counts[is_inside].sum())

    def fault(self, n_rows: int) -> str | None:
        own, *others = (unit.name for unit in self.field.units)
        for fits, needs in ((self.plausible, min(3, n_rows)), (self.typical, TYPICAL_NEEDS)):
            if self.filled < needs or fits[own] > (1 - PLAIN_SHARE) * self.filled:
                continue
            if likely := [unit for unit in others if fits[unit] >= PLAIN_SHARE * self.filled]:
                unit = max(likely, key=lambda unit: self.typical[unit])
                return (
                    f"{_named(self.field, self.label)} seems to be in {unit}, not {own}. "
                    f"If so, head it `{self.field.stem} ({unit})` and it will be converted."
                )
        return None


class Tally:
    def __init__(self, sources: Iterable[Source]) -> None:
        self._columns = {
            source.field.name: (_Codes if source.field.levels else _Numbers)(
                source.field, source.label.strip()
            )
            for source in sources
            if source.field.levels or source.field.units
        }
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


def _named(field: Field, label: str) -> str:
    return f"`{label}`" if label == field.name else f"`{label}` ({field.name})"
