"""The columns of follow-up: one measure of time, and a start for its dates to count from."""

import polars as pl

from cad_tasks.core.errors import RefusalError
from cad_tasks.study.definition import Study
from cad_tasks.study.outcomes import DAYS_IN_A_YEAR


def with_days(study: Study, rows: pl.DataFrame) -> pl.DataFrame:
    """`follow_up_days`, from `follow_up_years` where it is blank."""
    if "follow_up_years" not in rows or "follow_up_years" in study.columns:
        return rows
    return rows.with_columns(
        pl.col("follow_up_days").fill_null(pl.col("follow_up_years") * DAYS_IN_A_YEAR)
    )


class StartCheck:
    """Without a start, an end date cannot tell ten years of health from ten days."""

    def __init__(self) -> None:
        self._has_end = self._has_start = False

    def add(self, rows: pl.DataFrame) -> None:
        self._has_end |= rows["outcome_on"].count() > 0
        self._has_start |= rows["examined_on"].count() + rows["follow_up_days"].count() > 0

    def refuse_if_unusable(self, extra_columns: list[str]) -> None:
        if not self._has_end or self._has_start:
            return
        unread = ", ".join(f"`{label}`" for label in extra_columns[:8])
        raise RefusalError(
            "The file says when follow-up ended, but not when it started: it has no date of the "
            "examination. Head that column `examined_on`, or add its header to `examined_on` under "
            "`[identity]` in the study, or give `follow_up_days`."
            + (f" Columns that were not read: {unread}." if unread else "")
        )
