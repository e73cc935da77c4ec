"""Questions with one answer for a whole file: its decimal mark, its date order and its ids.

Each is asked only when a cell depends on it, and is answered from the top of the file, so the
answer does not depend on where a batch ends.
"""

from collections.abc import Iterator
from functools import cached_property

import polars as pl

from cad_tasks.core.errors import RefusalError
from cad_tasks.ingest.formats.table import Table
from cad_tasks.ingest.validation import dates, numbers
from cad_tasks.ingest.validation.columns import FileColumn
from cad_tasks.study.definition import Study
from cad_tasks.study.fields import HeaderMatch
from cad_tasks.study.spelling import tidy

# The decimal mark is put to the vote of this many cells, the first that can tell.
_VOTERS = 1_000
_ROWS_AT_A_TIME = 1_000


class Conventions:
    def __init__(self, study: Study, table: Table, found: dict[str, FileColumn]) -> None:
        self._study = study
        self._table = table
        self._found = found
        self._orders: dict[int, set[tuple[bool, bool]]] = {}

    def stores_numbers(self, name: str) -> bool:
        """Whether the file has that field's numbers as numbers, and not as text."""
        return self._table.layout.stores_numbers(self._found[name].position)

    def has_decimal_commas(self, name: str, cells: pl.Series) -> bool:
        """Whether the file has, if that matters to these cells of that field."""
        mark = self._mark_in(name)
        parts = (cells[:99], cells) if len(cells) > 99 else (cells,)
        has_marks = (part.str.contains(f"[0-9]{mark}|{mark}[0-9]").any() for part in parts)
        return any(has_marks) and self._has_decimal_commas

    def _mark_in(self, name: str) -> str:
        """What may be either kind of mark in that field. A stored number's point is not."""
        return "," if self.stores_numbers(name) else "[.,]"

    @cached_property
    def _has_decimal_commas(self) -> bool:
        """`26,97` can only be read one way. `5,700` votes for the way that makes it plausible."""
        votes: list[int] = []
        unsure: pl.DataFrame | None = None
        for cells in self._marked_numbers():
            votes += cells.filter(pl.col("vote") != 0)["vote"].to_list()
            if len(votes) >= _VOTERS:
                break
            if unsure is None and cells["is_unsure"].any():
                unsure = cells.filter("is_unsure")
        balance = sum(votes[:_VOTERS])
        if balance or unsure is None:
            return balance > 0
        raise RefusalError(
            f"In `{unsure['name'][0]}`, from row {unsure['row_number'][0]}, a mark before three "
            "digits may be a decimal mark or a thousands separator, and no other number settles "
            "it. Export without thousands separators, or give the column a `range` in the study."
        )

    def declared_order(self, match: HeaderMatch) -> bool | None:
        """Whether the day is first, if the header or the study says. The dates must not deny it."""
        declared = self._study.day_first if match.day_first is None else match.day_first
        column = self._found[match.field.name]
        if declared is not None and {o for o, _ in self._orders_in(column)} == {not declared}:
            said, shown = ("day", "month") if declared else ("month", "day")
            raise RefusalError(
                f"`{column.label.strip()}` is declared to have the {said} first, and its dates "
                f"show the {shown} first. Write dates as 2024-01-31, or end the header with the "
                "right one of (dd/mm/yyyy) and (mm/dd/yyyy)."
            )
        return declared

    def day_first(self, has_points: bool) -> bool:
        """Where nothing declares it, the dates that can only be read one way must all agree."""
        shown = [each for column in self._unordered_dates() for each in self._orders_in(column)]
        orders = {order for order, points in shown if points or not has_points}
        if len(orders) == 1:
            return orders.pop()
        if has_points and not orders:
            return True  # Nearly everyone who writes a date with points puts the day first.
        names = " and ".join(f"`{column.label.strip()}`" for column in self._unordered_dates())
        cause = "the dates disagree on" if orders else "no date shows"
        raise RefusalError(
            f"Day and month cannot be told apart in {names}, as {cause} which comes first. Write "
            "dates as 2024-01-31, or end the header with (dd/mm/yyyy) or (mm/dd/yyyy), or set "
            "`day_first` in the study."
        )

    def counts_the_rows(self, column: FileColumn) -> bool:
        """Whether a column runs 1, 2, 3 or 0, 1, 2, allowing for lines that could not be read."""
        text = tidy(pl.col(column.cell)).str.replace(r"[.,]0+$", "")
        count = pl.when(~text.str.contains("^0.")).then(text.cast(pl.Int64, strict=False))
        follows_on = pl.col("count").diff().is_between(1, pl.col("row_number").diff())
        last = pl.DataFrame(schema={"row_number": pl.Int64, "count": pl.Int64})
        n_words = 0
        for batch in self._whole_rows():
            filled = batch.filter(text != "").select("row_number", count=count)
            n_words += filled["count"].null_count()
            counted = pl.concat([last, filled.drop_nulls()])
            starts_well = last.height or counted["count"].first() in (0, 1, None)
            # One word may head a row of totals.
            if n_words > 1 or not starts_well or not counted.select(follows_on.all()).item():
                return False
            last = counted.tail(1)
        return not last.is_empty()

    def _orders_in(self, column: FileColumn) -> set[tuple[bool, bool]]:
        """Of the dates that can only be read one way: is the day first, and have they points?"""
        if column.position in self._orders:
            return self._orders[column.position]
        shown = self._orders[column.position] = set()
        for batch in self._whole_rows():
            text = pl.select(tidy(pl.lit(batch[column.cell].unique()))).to_series()
            by_day, by_month = (order.is_not_null() for order in dates.read_both_ways(text, True))
            kinds = pl.DataFrame({"day_first": by_day, "has_points": dates.has_points(text)})
            shown |= set(kinds.filter(by_day != by_month).unique().rows())
        return shown

    def _unordered_dates(self) -> list[FileColumn]:
        return [column for column in self._of_type("date") if column.match.day_first is None]

    def _of_type(self, kind: str) -> list[FileColumn]:
        return [column for column in self._found.values() if column.field.column.type == kind]

    def _whole_rows(self) -> Iterator[pl.DataFrame]:
        return (batch.filter(pl.col("fault").is_null()) for batch in self._table.batches())

    def _marked_numbers(self) -> Iterator[pl.DataFrame]:
        """The number cells with a point or a comma, in reading order, each with its vote."""
        found = self._of_type("number")
        columns = pl.DataFrame(
            [
                (s.cell, s.field.name, self.stores_numbers(s.field.name), s.match.factor)
                + (s.field.column.range or (-1e300, 1e300))
                for s in found
            ],
            {"cell": pl.String, "name": pl.String, "is_stored": pl.Boolean}
            | dict.fromkeys(("factor", "low", "high"), pl.Float64),
            orient="row",
        )
        may_vote = pl.any_horizontal(map(self._may_vote, found))
        for batch in self._whole_rows():
            for rows in batch.filter(may_vote).iter_slices(_ROWS_AT_A_TIME):
                yield (
                    rows.unpivot(list(columns["cell"]), index="row_number", variable_name="cell")
                    .filter(pl.col("value").str.contains("[.,]"))
                    .join(columns, "cell")
                    .sort("row_number", "name")
                    .with_columns(text=numbers.split_measurement(tidy(pl.col("value")))["number"])
                    .with_columns(**numbers.read_both_ways(pl.col("text"), pl.col("is_stored")))
                    .with_columns(**self._votes())
                )

    def _may_vote(self, column: FileColumn) -> pl.Expr:
        """A file with few voters is read to its end, so the other rows must cost little."""
        cell = pl.col(column.cell)
        has_mark = cell.str.contains(self._mark_in(column.field.name))
        if self._table.layout.separator == ",":
            return has_mark & ~cell.str.contains(r"^[1-9][0-9]{0,2}\.[0-9]{3}$")
        return has_mark

    def _votes(self) -> dict[str, pl.Expr]:
        """+1 for a decimal comma and -1 for a point, and whether a cell fits both differently."""
        by_point, by_comma = pl.col("by_point"), pl.col("by_comma")
        if self._table.layout.separator == ",":
            # Points for thousands go with decimal commas, and those with semicolons or tabs.
            is_ambiguous = (by_point != by_comma) & pl.col("text").str.contains(",")
        else:
            is_ambiguous = by_point != by_comma
        point_fits, comma_fits = (
            (number * pl.col("factor")).is_between("low", "high") for number in (by_point, by_comma)
        )
        return {
            "vote": pl.when(is_ambiguous)
            .then(comma_fits.cast(pl.Int8) - point_fits.cast(pl.Int8))
            .otherwise(by_point.is_null().cast(pl.Int8) - by_comma.is_null().cast(pl.Int8)),
            "is_unsure": is_ambiguous & point_fits & comma_fits,
        }
