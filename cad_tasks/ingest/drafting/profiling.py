"""What the columns of an undeclared file look like, as a draft of its study needs to know."""

import math
import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self

import polars as pl

from cad_tasks.core.errors import CadriskError, RefusalError, UsageError
from cad_tasks.ingest.formats.header import Header, Rows, header_at
from cad_tasks.ingest.formats.read import read_under
from cad_tasks.ingest.formats.table import Layout, cell_name
from cad_tasks.ingest.validation import dates, numbers
from cad_tasks.ingest.validation.missing_codes import MISSING_CODES
from cad_tasks.study.definition import Column
from cad_tasks.study.spelling import (
    USUAL_MISSING,
    code_key,
    code_keys,
    header_key,
    levels_by_key,
    tidy,
)

# A column is of a type when this share of its cells is. The others are slips, to be quarantined.
_MOSTLY = 0.9
_ROWS_PER_BATCH = 50_000
# A code for missing is at least this many times the largest measurement.
APART = 1.5


@dataclass(frozen=True)
class Profile:
    """One column of the file. Its series are null where the cell is blank."""

    label: str
    text: pl.Series
    keys: pl.Series
    numbers: pl.Series
    # Whether any of its blanks is written `none`.
    has_none: bool
    # Whether any cell is a limit, such as `<0.5`.
    has_limits: bool
    # The one that its cells state, as in `55%`.
    unit: str
    # Numbers such as 999, which were taken for blanks.
    missing_codes: tuple[float, ...]
    # What its codes stand for, where the file says so.
    value_labels: dict[str, str] = field(default_factory=dict)

    def where(self, rows: pl.Series) -> Self:
        text, keys, numbers = (each.filter(rows) for each in (self.text, self.keys, self.numbers))
        return replace(self, text=text, keys=keys, numbers=numbers)

    @cached_property
    def key(self) -> str:
        return header_key(self.label)

    @cached_property
    def words(self) -> list[str]:
        """`sysBP` and `Sys. BP` both give `sys` and `bp`."""
        spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", self.label)
        return [
            key for word in re.split(r"[\s_\-./,:()\[\]]+", spaced) if (key := header_key(word))
        ]

    @cached_property
    def n_filled(self) -> int:
        return self.keys.count()

    @cached_property
    def codes(self) -> dict[str, str]:
        """Each distinct key, in order, with the way it is first written."""
        cells = pl.DataFrame({"number": self.numbers, "key": self.keys, "text": self.text})
        distinct = cells.drop_nulls("key").unique("key", keep="first").sort("number", "key")
        return dict(zip(distinct["key"], distinct["text"], strict=True))

    @property
    def is_number(self) -> bool:
        return self.numbers.count() >= _MOSTLY * self.n_filled

    @property
    def is_whole(self) -> bool:
        return self.is_number and (self.numbers % 1 == 0).all()

    @cached_property
    def as_flag(self) -> pl.Series | None:
        """Its cells as true and false, if they are all a yes or a no."""
        levels = levels_by_key(Column(label=self.label, type="flag"))
        if not self.codes or not self.codes.keys() <= levels.keys():
            return None
        return self.keys.replace_strict(levels, default=None) == "yes"

    @cached_property
    def pressures(self) -> dict[str, Self]:
        """Its `systolic` and `diastolic` halves, if its cells are such as `120/80`."""
        halves = {}
        for half in ("systolic", "diastolic"):
            text = pl.select(numbers.one_pressure(pl.lit(self.text), half)).to_series()
            values = text.str.extract(r"^(\d{2,3})\b").cast(pl.Float64)
            halves[half] = replace(self, label=half, numbers=values, unit="")
        return halves if self.n_filled and all(each.is_number for each in halves.values()) else {}

    @cached_property
    def is_date(self) -> bool:
        sample = self.text.drop_nulls().head(1_000)
        by_day, by_month = dates.read_both_ways(sample, short_years=True)
        return by_day.fill_null(by_month).count() >= _MOSTLY * len(sample)


@dataclass(frozen=True)
class _HeaderWith:
    """With no study to go by, the header is the fullest row that names the outcome."""

    outcome: str

    def find(self, rows: Rows) -> Header | None:
        headers = (
            header_at(rows, position, fields_named=sum(bool(cell.strip()) for cell in row))
            for position, row in enumerate(rows)
            if header_key(self.outcome) in map(header_key, row)
        )
        return max(headers, key=lambda header: header.fields_named, default=None)

    def not_found(self) -> CadriskError:
        return UsageError(
            f"No column is headed `{self.outcome}`. Give --outcome as the file's header spells it."
        )


def profile_file(path: Path, outcome: str) -> list[Profile]:
    """The file's named columns. A long file is sampled evenly, since it may be sorted."""
    table = read_under(path, _HeaderWith(outcome))
    batches = [
        batch.filter(pl.col("fault").is_null()).gather_every(batch.height // _ROWS_PER_BATCH or 1)
        for batch in table.batches()
    ]
    if not sum(batch.height for batch in batches):
        raise RefusalError("The file has no row that fits its header, so nothing can be drafted.")
    cells, layout = pl.concat(batches), table.layout
    return [
        replace(
            _profile(label.strip(), cells[cell_name(position)], layout, position),
            value_labels=layout.value_labels.get(position, {}),
        )
        for position, label in enumerate(layout.labels)
        if header_key(label)
    ]


def _profile(label: str, cells: pl.Series, layout: Layout, position: int) -> Profile:
    text, unit = pl.col("text"), pl.col("unit")
    read = (
        pl.select(text=tidy(pl.lit(cells)))
        .with_columns(key=code_key(text), **numbers.split_measurement(text))
        .with_columns(**numbers.read_both_ways(pl.col("number"), layout.stores_numbers(position)))
    )
    has_decimal_commas = (read["by_comma"].count(), layout.separator == ";") > (
        read["by_point"].count(),
        False,
    )
    # What follows a number is its unit only if it is the column's usual one, and no second number.
    usual = read["unit"].filter(~read["unit"].str.contains(r"^[-–/:]")).mode().sort().first()
    read = read.with_columns(
        number=pl.when(unit.is_null() | (unit == pl.lit(usual, pl.String))).then(
            "by_comma" if has_decimal_commas else "by_point"
        )
    )
    codes = _missing_codes(read["number"].drop_nulls())
    is_code = pl.col("number").is_in(codes).fill_null(False)
    is_filled = ~pl.col("key").is_in(code_keys(USUAL_MISSING)) & ~is_code
    filled = read.select(pl.when(is_filled).then(pl.all()).name.keep())
    has_unit = filled["unit"].filter(filled["number"].is_not_null()).count() > 0
    return Profile(
        label,
        filled["text"],
        filled["key"],
        filled["number"],
        has_none="none" in read["key"],
        has_limits=filled["limit"].count() > 0,
        unit=str(usual) if has_unit else "",
        missing_codes=tuple(codes),
    )


def _missing_codes(values: pl.Series) -> list[float]:
    """The 999s and their kin that lie well beyond all other values."""
    is_code = values.is_in(pl.Series(MISSING_CODES, dtype=pl.Float64, strict=False).implode())
    largest = max(values.filter(~is_code).abs(), default=math.inf)
    return [code for code in values.filter(is_code).unique().sort() if abs(code) > APART * largest]
