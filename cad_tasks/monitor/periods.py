"""Which periods' outcomes are a fair sample. A gap in one period takes nothing from another."""

import polars as pl

from cad_tasks.core.small_groups import SMALL_GROUP
from cad_tasks.study.definition import Study
from cad_tasks.study.frames import risk_band

MIN_SHARE_KNOWN = 0.8
# Smaller files and quarters are judged together with those that follow them.
PERIOD_SIZE = 30


def judge_periods(study: Study, patients: pl.DataFrame) -> pl.DataFrame:
    """The same patients, each with a `period` if due, and whether that period `is_complete`.

    A period is a scoring file's patients of one quarter. Those still within the reporting lag, or
    within the horizon, have periods of their own.
    """
    patients = patients.with_columns(quarter=pl.col("start").dt.truncate("1q"))
    keys = ["is_within_lag", "is_within_horizon", "file_id", "quarter"]
    parts = patients.filter("is_due").group_by(keys).len().sort(keys)
    numbered = parts.select(*keys, is_due=True, period=pl.Series(_numbers(parts), dtype=pl.Int64))
    patients = patients.join(
        numbered, on=[*keys, "is_due"], how="left", maintain_order="left", nulls_equal=True
    )
    complete = _complete_periods(study, patients.filter("is_due"))
    is_complete = pl.col("period").is_in(complete.implode()).fill_null(False)
    return patients.with_columns(is_complete=is_complete).drop("quarter")


def fair_sample(patients: pl.DataFrame) -> pl.DataFrame:
    """The known outcomes of complete periods.

    Events are often sent at once, and news of the well only now and then. So an event or death
    that has come since most of a period's well were heard of is censored where they are.
    """
    days, is_well = pl.col("follow_up_days"), ~pl.col("outcome") & ~pl.col("died")
    usual_days, usual_run = (
        column.filter(is_well).median().over("period") for column in (days, pl.col("reported_in"))
    )
    is_ahead = (~is_well & (pl.col("known_in") > usual_run) & (days > usual_days)).fill_null(False)
    return patients.filter("is_complete", pl.col("outcome").is_not_null()).with_columns(
        pl.col("outcome", "died") & ~is_ahead,
        follow_up_days=pl.when(is_ahead).then(usual_days).otherwise(days),
    )


def _numbers(parts: pl.DataFrame) -> list[int]:
    numbers, number, held, last_stage = [], 0, 0, None
    for *stage, size in parts.select("is_within_lag", "is_within_horizon", "len").iter_rows():
        if stage != last_stage or max(held, size) >= PERIOD_SIZE:
            number, held = number + 1, 0
        numbers.append(number)
        held, last_stage = held + size, stage
    return numbers


def _complete_periods(study: Study, due: pl.DataFrame) -> pl.Series:
    # Banded afresh, since scores made under an earlier definition may carry other bands.
    bands = due.group_by("period", risk_band(study, pl.col("risk"))).agg(
        n_due=pl.len(), n_known=pl.col("outcome").count()
    )
    n_due, n_known = pl.col("n_due"), pl.col("n_known")
    periods = bands.group_by("period").agg(
        # One patient's absence says nothing of a small band.
        is_complete=(n_known + 1 >= MIN_SHARE_KNOWN * n_due).all()
        & (n_known.sum() >= MIN_SHARE_KNOWN * n_due.sum()),
        is_tiny=n_due.sum() <= SMALL_GROUP,
    )
    # A few patients may all be reported because all had the event, so they go by those before.
    before = pl.when(~pl.col("is_tiny")).then("is_complete").forward_fill().fill_null(True)
    return periods.sort("period").filter(pl.col("is_complete") & before)["period"]
