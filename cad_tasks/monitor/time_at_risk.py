"""From an outcome as it was sent to a time at risk and how it ended, as of the horizon."""

import math
from datetime import date

import polars as pl

from cad_tasks.study.definition import Study
from cad_tasks.study.outcomes import horizon_days

# Why an outcome cannot be used.
HISTORY = "the event came on or before the examination"
NO_START = "follow-up has an end date, but the examination has no date"
NO_TIME = "no follow-up after the examination"
NOT_DUE = "a yes or no with no time, and the horizon has not passed"

_EVENT, _DIED, _DAYS = pl.col("outcome"), pl.col("died").fill_null(False), pl.col("follow_up_days")


def settle_outcomes(
    study: Study, rows: pl.DataFrame, today: date, start: pl.Expr | None = None
) -> pl.DataFrame:
    """The same rows, with `outcome`, `died` and `follow_up_days` cut at the horizon.

    Where an outcome cannot be used it is null, and `_unusable` says why. Each row also needs the
    file that it was `sent_in`, and the day that it was `received_on`. Follow-up runs from `start`,
    which is `examined_on` unless given.
    """
    if not study.has_follow_up:
        return rows.with_columns(_unusable=pl.lit(None, pl.String))
    start = pl.col("examined_on") if start is None else start
    limit = math.ceil(horizon_days(study))
    in_time, is_usable = (limit >= _DAYS).fill_null(True), pl.col("_unusable").is_null()
    return (
        rows.with_columns(_DAYS.fill_null(days_between(start, pl.col("outcome_on"))))
        .with_columns(_unusable=_why_unusable(study, start, today))
        .with_columns(_DAYS.fill_null(_days_of_undated_health(start, limit)))
        .with_columns(_unusable=pl.coalesce("_unusable", pl.when(_DAYS <= 0).then(pl.lit(NO_TIME))))
        .with_columns(
            outcome=pl.when(is_usable).then(_EVENT & in_time),
            died=pl.when(is_usable & _DAYS.is_not_null()).then(_DIED & ~_EVENT & in_time),
            follow_up_days=pl.when(is_usable).then(_DAYS.clip(upper_bound=limit)),
        )
    )


def end_of_horizon(study: Study, start: pl.Expr) -> pl.Expr:
    """Whole years go by the calendar, so that follow-up to the tenth anniversary is complete."""
    years, part = divmod(study.outcome.horizon_years or 0, 1)
    return start.dt.offset_by(f"{years:.0f}y{part * 365.25:.0f}d")


def days_between(start: pl.Expr, end: pl.Expr) -> pl.Expr:
    return (end - start).dt.total_days().cast(pl.Float64)


def _why_unusable(study: Study, start: pl.Expr, today: date) -> pl.Expr:
    is_timed, is_well = _DAYS.is_not_null(), ~_EVENT & ~_DIED
    # Where most who are well have a time, a blank one is missing, and does not mean "still well".
    times_the_well = (is_timed.filter(is_well).mean() > 0.5).over("sent_in")
    return (
        pl.when(_EVENT & (_DAYS <= 0))
        .then(pl.lit(HISTORY))
        .when(is_timed)
        .then(None)
        .when(pl.col("outcome_on").is_not_null())
        .then(pl.lit(NO_START))
        .when(is_well & times_the_well)
        .then(pl.lit(NO_TIME))
        # Events are reported early and health only at the end, so counting either would mislead.
        .when(~_file_gives_times() & (end_of_horizon(study, start) > today))
        .then(pl.lit(NOT_DUE))
    )


def _days_of_undated_health(start: pl.Expr, limit: int) -> pl.Expr:
    """A file that dates its events alone says that the others were well when it was sent."""
    until_sent = days_between(start, pl.col("received_on")).fill_null(limit)
    return pl.when(_file_gives_times() & ~_EVENT).then(until_sent)


def _file_gives_times() -> pl.Expr:
    """One with no event has none to date, so it goes by the others.

    Otherwise, of many small files, only those that had an event would be counted.
    """
    has_times = _DAYS.is_not_null().any().over("sent_in")
    times_the_well = (_DAYS.is_not_null() & ~_EVENT & ~_DIED).any().over("sent_in")
    return has_times | (~_EVENT.any().over("sent_in") & (has_times & ~times_the_well).any())
