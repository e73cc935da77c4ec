"""Rows that are sound and not for this study. They are counted, and are nobody's fault."""

import polars as pl

from cad_tasks.ingest.formats.table import cell_name
from cad_tasks.ingest.validation.parsing import ParsedColumn
from cad_tasks.study.definition import Rule
from cad_tasks.study.expressions import columns_in, evaluate
from cad_tasks.study.spelling import header_key

OTHER_INSTRUMENT = "the row is of another REDCap instrument or event"

# As REDCap heads them in its raw export, and in the one with labels.
_REDCAP_HEADERS = ("redcaprepeatinstrument", "repeatinstrument", "redcapeventname", "eventname")


class Exclusions:
    """The first reason that each of a batch's rows is excluded for, as a cohort's flow counts."""

    def __init__(self, n_rows: int) -> None:
        self._reasons = pl.Series("message", dtype=pl.String).clear(n_rows)

    @property
    def is_excluded(self) -> pl.Series:
        return self._reasons.is_not_null()

    def add(self, reasons: pl.Series) -> None:
        """A reason for each row, or null."""
        self._reasons = self._reasons.fill_null(reasons.cast(pl.String))

    def add_other_instruments(
        self, labels: tuple[str, ...], cells: pl.DataFrame, columns: list[ParsedColumn]
    ) -> None:
        """REDCap gives each repeat of a form a row, which is blank under every other form."""
        names = [cell_name(at) for at, label in enumerate(labels) if _is_redcaps(label)]
        if names:
            is_other = cells.select(pl.any_horizontal(pl.col(names) != "")).to_series()
            for parsed in columns:
                if parsed.field.name != "examined_on":
                    is_other &= pl.Series(parsed.is_blank).gather(parsed.places)
            self.add(_where(is_other, OTHER_INSTRUMENT))

    def add_ineligible(self, criterion: Rule, rows: pl.DataFrame, is_broken: pl.Series) -> None:
        """A bad value has been made blank, which must not pass for a blank in the file."""
        has_blank = rows.select(pl.any_horizontal(pl.col(columns_in(criterion.check)).is_null()))
        is_doubtful = is_broken & has_blank.to_series()
        self.add(_where(~evaluate(criterion.check, rows) & ~is_doubtful, criterion.message))

    def frame(self, rows: pl.DataFrame) -> pl.DataFrame:
        visits = rows.select("row_number", "patient_id", "examined_on", self._reasons)
        return visits.drop_nulls("message").with_columns(
            is_visit=pl.col("message") != OTHER_INSTRUMENT
        )


def _is_redcaps(label: str) -> bool:
    return header_key(label) in _REDCAP_HEADERS


def _where(condition: pl.Series, reason: str) -> pl.Series:
    return pl.select(pl.when(condition).then(pl.lit(reason))).to_series()
