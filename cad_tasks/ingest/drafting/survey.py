"""What the columns of an undeclared file look like, as a draft of its study needs to know."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import polars as pl

from cad_tasks.core.errors import CadriskError, RefusalError, UsageError
from cad_tasks.ingest.formats.header import Header, Rows, header_at
from cad_tasks.ingest.formats.read import read_under
from cad_tasks.ingest.formats.table import cell_name
from cad_tasks.ingest.validation import dates, numbers
from cad_tasks.study.spelling import USUAL_MISSING, code_key, code_keys, header_key, tidy

# A column is of a type when this share of its cells is. The others are slips, to be quarantined.
_MOSTLY = 0.9
_ROWS_PER_BATCH = 50_000


@dataclass(frozen=True)
class Seen:
    """One column of the file. Its series are null where the cell is blank."""

    label: str
    text: pl.Series
    keys: pl.Series
    numbers: pl.Series
    # Whether any of its blanks is written `none`.
    has_none: bool
    has_percent_signs: bool = False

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


def survey(path: Path, outcome: str) -> list[Seen]:
    """The file's named columns. A long file is sampled evenly, since it may be sorted."""
    table = read_under(path, _HeaderWith(outcome))
    batches = [
        batch.filter(pl.col("fault").is_null()).gather_every(batch.height // _ROWS_PER_BATCH or 1)
        for batch in table.batches()
    ]
    if not sum(batch.height for batch in batches):
        raise RefusalError("The file has no row that fits its header, so nothing can be drafted.")
    cells = pl.concat(batches)
    return [
        _see(label.strip(), cells[cell_name(position)], table.layout.separator)
        for position, label in enumerate(table.layout.labels)
        if header_key(label)
    ]


def _see(label: str, cells: pl.Series, separator: str | None) -> Seen:
    text = pl.col("text")
    bare = numbers.without_percent_sign(text)
    read = pl.select(text=tidy(pl.lit(cells))).with_columns(
        key=code_key(text), **numbers.read_both_ways(bare, separator is None)
    )
    has_none = "none" in read["key"]
    is_filled = ~pl.col("key").is_in(code_keys(USUAL_MISSING))
    read = read.select(pl.when(is_filled).then(pl.all()).name.keep())
    by_point, by_comma = read["by_point"], read["by_comma"]
    has_decimal_commas = (by_comma.count(), separator == ";") > (by_point.count(), False)
    values = by_comma if has_decimal_commas else by_point
    has_percent_signs = read["text"].filter(values.is_not_null()).str.ends_with("%").any()
    return Seen(label, read["text"], read["key"], values, has_none, has_percent_signs)
