"""Which score an outcome judges, and whose outcomes are due."""

import math
from dataclasses import dataclass
from datetime import date, timedelta

import polars as pl

from cad_tasks.monitor.periods import fair_sample, judge_periods
from cad_tasks.monitor.time_at_risk import (
    NO_TIME,
    NOT_DUE,
    days_between,
    end_of_horizon,
    settle_outcomes,
)
from cad_tasks.study.definition import Study
from cad_tasks.study.outcomes import Outcomes

_KEY = "file_id", "row_number"


@dataclass(frozen=True)
class FollowUp:
    """`patients` has one score for each, with an `outcome` that is null until it counts.

    Follow-up runs from `start`. `is_due` marks those who could have been reported by now, and
    `event_days` is when an event had come by, even one that does not count.
    """

    patients: pl.DataFrame
    n_reported: int
    n_unmatched: int
    n_scored_too_late: int


def join_outcomes(
    study: Study,
    reports: pl.DataFrame,
    scores: pl.DataFrame,
    today: date,
    among: pl.Expr | bool = True,
) -> FollowUp:
    """Join each patient's outcome to the first score, `among` these, of a visit before it.

    `reports` has one row for each patient_id: outcome, outcome_on, follow_up_days and died, the
    file that it was `sent_in`, the day that it was `received_on`, the run that it was last
    `reported_in`, and the run that it was first `known_in`.
    `scores` has patient_id, file_id, row_number, examined_on, loaded_on, run_id, model_id, risk,
    and was_fitted_on: whether the patient was among that model's training rows.
    """
    scored = scores.drop_nulls("patient_id").join(reports, on="patient_id", how="left")
    # A time may count from another of the patient's visits, and its end does not depend on that.
    days, to_end = (
        pl.col("follow_up_days"),
        days_between(pl.col("examined_on"), pl.col("outcome_on")),
    )
    scored = scored.with_columns(
        follow_up_days=pl.when(days.is_not_null()).then(to_end.fill_null(days))
    )
    first = _first_scores(study, scored.filter(among), _latest(reports, "reported_in"))
    first = first.with_columns(start=pl.coalesce("examined_on", "loaded_on"))
    patients = settle_outcomes(
        study, first.with_columns(is_event=pl.col("outcome")), today, pl.col("start")
    )
    patients = _mark_due(study, patients.with_columns(_event_days(study)), reports, today)
    n_matched = scored.drop_nulls("known_in")["patient_id"].n_unique()
    return FollowUp(
        judge_periods(study, patients),
        n_reported=reports.height,
        n_unmatched=reports.height - n_matched,
        n_scored_too_late=n_matched - patients["known_in"].count(),
    )


def extend_follow_up(
    study: Study, visits: pl.DataFrame, reports: pl.DataFrame, today: date
) -> pl.DataFrame:
    """Settled training `visits`, with the unfinished ones carried on by later `reports`.

    As for scored patients, only a period that is reported completely is carried on.
    """
    if not study.has_follow_up:
        return visits
    censored = Outcomes.of(study, visits.with_columns(pl.col("outcome").fill_null(False))).censored
    is_unfinished = pl.lit(censored) | pl.col("_unusable").is_in([NO_TIME, NOT_DUE])
    sample = fair_sample(_reports_on(study, visits.filter(is_unfinished), reports, today))
    days = pl.col("follow_up_days")
    is_news = pl.col("outcome") | pl.col("died") | (days > pl.col("days_before")).fill_null(True)
    news = sample.filter(is_news).select(*_KEY, "outcome", days, "died", "_unusable")
    return visits.update(news, on=_KEY, include_nulls=True)


def correct_outcomes(
    study: Study, visits: pl.DataFrame, reports: pl.DataFrame, today: date
) -> pl.DataFrame:
    """Settled training `visits`, with the outcomes that later `reports` contradict put right.

    A report says whether it `outranks_training`, and whether its patient `has_one_visit`. Of
    several, only a date can tell that it bears on the first.
    """
    found = _reports_on(study, visits.drop_nulls("outcome"), reports, today)
    is_dated = pl.col("examined_on").is_not_null() & pl.col("outcome_on").is_not_null()
    bears_on_it = pl.col("has_one_visit") | (is_dated & study.has_follow_up)
    corrections = found.drop_nulls("outcome").filter(
        "outranks_training", bears_on_it, _contradicts(study)
    )
    told = ("outcome", "follow_up_days", "died") if study.has_follow_up else ("outcome",)
    return visits.update(corrections.select(*_KEY, *told), on=_KEY, include_nulls=True)


def _reports_on(
    study: Study, visits: pl.DataFrame, reports: pl.DataFrame, today: date
) -> pl.DataFrame:
    """As `FollowUp.patients`, of training visits, each with what its own row said `_before`."""
    times = {"days_before": "follow_up_days", "died_before": "died"} if study.has_follow_up else {}
    unscored = visits.select(
        *_KEY,
        "patient_id",
        "examined_on",
        outcome_before="outcome",
        **times,
        loaded_on=pl.lit(None, pl.Date),
        # They have no score, so they are all of one band, and no report comes too early.
        risk=0.0,
        run_id=0,
        was_fitted_on=False,
    )
    return join_outcomes(study, reports, unscored, today).patients


def _contradicts(study: Study) -> pl.Expr:
    """Whether report and training row cannot both be true. A later event may be a second one."""
    event, had_event = pl.col("outcome"), pl.col("outcome_before")
    if not study.has_follow_up:
        return event != had_event
    died, had_died = (pl.col(name).fill_null(False) for name in ("died", "died_before"))
    # A plain yes or no speaks of the whole horizon.
    days, before = (pl.col(name).fill_null(math.inf) for name in ("follow_up_days", "days_before"))
    return (
        pl.when(had_event & pl.col("is_event"))
        .then(days < before)
        .when(had_event & died)
        .then(days <= before)
        .when(had_event)
        .then(days >= before)
        .when(event | died)
        .then(days <= before)
        .otherwise(had_died & days.is_finite() & (days > before))
    )


def _first_scores(study: Study, scored: pl.DataFrame, last_run: pl.Expr) -> pl.DataFrame:
    has_horizon = study.outcome.horizon_years is not None
    # An outcome dated before today's load may still follow the visit: hospitals back-load.
    days = days_between(pl.col("examined_on"), pl.col("outcome_on"))
    is_history = (days <= 0) | (pl.col("follow_up_days") <= 0) if has_horizon else days < 0
    # Each file renews the news of the well. Were the events that came before the score dropped
    # for good, only the survivors would be followed from the visit: immortal time bias.
    news_in = pl.when(_is_timed_from_visit() & has_horizon).then(last_run).otherwise("known_in")
    came_first = (pl.col("run_id") >= news_in) | is_history
    # A patient who was well before the score has yet to be followed, like one never reported.
    goes_on = ~pl.col("outcome") & ~pl.col("died").fill_null(False) & has_horizon
    is_stale = pl.col("is_stale")
    report = "outcome", "outcome_on", "follow_up_days", "died", "known_in"
    return (
        scored.with_columns(is_stale=came_first.fill_null(False))
        .filter(~pl.col("was_fitted_on"), ~is_stale | goes_on)
        .sort("is_stale", "run_id", "examined_on", "file_id", "row_number", nulls_last=True)
        .unique("patient_id", keep="first", maintain_order=True)
        .with_columns(pl.when(~is_stale).then(name).alias(name) for name in report)
    )


def _is_timed_from_visit() -> pl.Expr:
    """Whether the report's own times place it after this visit, whichever was loaded first."""
    examined_on, days = pl.col("examined_on"), pl.col("follow_up_days")
    is_timed = days.is_not_null() | pl.col("outcome_on").is_not_null()
    is_well_when_sent = ~pl.col("outcome") & is_timed.any().over("sent_in")
    # A time that would end after it was reported counts from some earlier visit.
    fits = days.fill_null(1) <= days_between(examined_on, pl.col("received_on"))
    return (is_timed | is_well_when_sent) & fits.fill_null(days.is_not_null())


def _latest(reports: pl.DataFrame, name: str) -> pl.Expr:
    return pl.lit(reports[name].max(), reports.schema[name])


def _event_days(study: Study) -> pl.Expr:
    """An undated event had come by the day when it was reported."""
    examined_on, received_on = pl.col("examined_on"), pl.col("received_on")
    is_undated = pl.col("is_event") & pl.col("outcome_on").is_null()
    is_early = (examined_on < received_on) & (received_on < end_of_horizon(study, examined_on))
    return pl.coalesce(
        pl.when("outcome").then("follow_up_days"),
        pl.when(is_undated & is_early & pl.col("follow_up_days").is_null()).then(
            days_between(examined_on, received_on)
        ),
    ).alias("event_days")


def _mark_due(
    study: Study, patients: pl.DataFrame, reports: pl.DataFrame, today: date
) -> pl.DataFrame:
    """Nobody is due until a file has come since their score, nor a yes or no until the horizon."""
    start, end = pl.col("start"), end_of_horizon(study, pl.col("start"))
    is_within_horizon = (end > today) & (study.outcome.horizon_years is not None)
    gives_times = pl.col("follow_up_days").is_not_null().any()
    last_run, last_day = _latest(reports, "reported_in"), _latest(reports, "received_on")
    lag = timedelta(days=study.outcome.reporting_lag_days)
    return patients.with_columns(
        is_due=(pl.col("run_id") < last_run).fill_null(False) & (gives_times | ~is_within_horizon),
        is_within_horizon=is_within_horizon,
        is_within_lag=pl.when(is_within_horizon).then(start).otherwise(end) + lag > last_day,
    )
