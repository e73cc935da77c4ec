"""When an outcome counts, and which score it judges."""

from dataclasses import dataclass
from datetime import date

import polars as pl

from cad_tasks.study.definition import Study


@dataclass(frozen=True)
class FollowUp:
    """`patients` has one score for each, with an `outcome` that is null until it counts.

    `is_due` marks those who could have one by now: the horizon has passed, and an outcomes file
    has come since they were scored.
    """

    patients: pl.DataFrame
    n_reported: int
    n_unmatched: int
    n_scored_too_late: int


def settle_outcomes(study: Study, rows: pl.DataFrame, today: date) -> pl.DataFrame:
    """The same rows, with `outcome` as it stood at the horizon, or null if that is not known.

    Follow-up runs from `examined_on`. A training row without one is taken to be complete.
    """
    start = pl.col("examined_on")
    settled = (
        pl.when(start.is_null()).then(pl.col("outcome")).otherwise(_settled(study, start, today))
    )
    return rows.with_columns(outcome=settled)


def join_outcomes(
    study: Study, outcomes: pl.DataFrame, scores: pl.DataFrame, today: date
) -> FollowUp:
    """Join each patient's outcome to the first score that was made before it was known.

    `outcomes` has patient_id, outcome, outcome_on, loaded_at and file_id. `scores` has patient_id,
    file_id, row_number, examined_on, loaded_on, scored_at, model_id, risk, band, and
    was_fitted_on: whether the patient was among that model's training rows.
    """
    reports = _current_reports(outcomes)
    scored = scores.drop_nulls("patient_id").join(reports, on="patient_id", how="left")
    # An outcome dated before today's load may still follow the visit: hospitals back-load.
    too_late = (
        pl.col("was_fitted_on")
        | (pl.col("scored_at") >= pl.col("known_at"))
        | (pl.col("examined_on") > pl.col("outcome_on"))
    )
    start = pl.coalesce("examined_on", "loaded_on")
    last_file_at = pl.lit(outcomes["loaded_at"].max(), dtype=outcomes.schema["loaded_at"])
    patients = (
        scored.filter(~too_late.fill_null(False))
        .sort("scored_at", "examined_on", "file_id", "row_number", nulls_last=True)
        .unique("patient_id", keep="first", maintain_order=True)
        .with_columns(
            outcome=_settled(study, start, today),
            is_due=(_horizon(study, start) <= today).or_(study.outcome.horizon_years is None)
            & (pl.col("scored_at") < last_file_at).fill_null(False),
        )
    )
    n_matched = scored.drop_nulls("known_at")["patient_id"].n_unique()
    return FollowUp(
        patients.drop("known_at"),
        n_reported=reports.height,
        n_unmatched=reports.height - n_matched,
        n_scored_too_late=n_matched - patients["known_at"].count(),
    )


def _current_reports(outcomes: pl.DataFrame) -> pl.DataFrame:
    """One for each patient, from their latest file, with the time when it was first reported."""
    rows = outcomes.drop_nulls(["patient_id", "outcome"])
    is_event, outcome_on = pl.col("outcome"), pl.col("outcome_on")
    day = outcome_on.cast(pl.Int32)
    # Within a file an event outranks health, and then the first event or the longest follow-up.
    telling = pl.when(is_event).then(-day).otherwise(day)
    # A cumulative feed repeats an event, but each later day of health is news.
    finding = "patient_id", "outcome", pl.when(~is_event).then(outcome_on)
    return (
        rows.with_columns(known_at=pl.col("loaded_at").min().over(*finding))
        .sort("loaded_at", "file_id", "outcome", telling)
        .unique("patient_id", keep="last")
        .select("patient_id", "outcome", "outcome_on", "known_at")
    )


def _horizon(study: Study, start: pl.Expr) -> pl.Expr:
    """Whole years go by the calendar, so that follow-up to the tenth anniversary is complete."""
    years, part = divmod(study.outcome.horizon_years or 0, 1)
    return start.dt.offset_by(f"{years:.0f}y{part * 365.25:.0f}d")


def _settled(study: Study, start: pl.Expr, today: date) -> pl.Expr:
    if study.outcome.horizon_years is None:
        return pl.col("outcome")
    is_event, outcome_on = pl.col("outcome"), pl.col("outcome_on")
    horizon = _horizon(study, start)
    return (
        # Events are reported early and health only at the end, so counting either would mislead.
        pl.when((horizon > today) | is_event.is_null())
        .then(None)
        .when(outcome_on.is_null())
        .then(is_event)
        # An event that came before the visit was history, and not an outcome.
        .when(is_event & (outcome_on >= start))
        .then(outcome_on <= horizon)
        .when(~is_event & (outcome_on >= horizon))
        .then(False)
    )
