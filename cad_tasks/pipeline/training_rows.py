"""Chooses the rows that a study trains on, from its training files and from later outcomes."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

import polars as pl

from cad_tasks.core.workspace import Role
from cad_tasks.monitor.outcomes import FollowUp, correct_outcomes, extend_follow_up, join_outcomes
from cad_tasks.monitor.periods import fair_sample
from cad_tasks.monitor.time_at_risk import settle_outcomes
from cad_tasks.pipeline import loading
from cad_tasks.pipeline.run import Run
from cad_tasks.study.definition import Study
from cad_tasks.study.outcomes import DAYS_IN_A_YEAR, Outcomes
from cad_tasks.warehouse import files, monitoring, trainings
from cad_tasks.warehouse.definitions import Definition

LATER_VISIT = "a later visit of a patient who is already counted"
REPEATED = "repeated, or since corrected"
FLOW_ROLES: tuple[Role, ...] = ("training", "outcomes")

# A row of a cohort flow. `role` is that of the files which the outcomes came in.
FLOW_SCHEMA = pl.Schema(
    {
        "role": pl.String,
        "is_used": pl.Boolean,
        "reason": pl.String,
        "n_rows": pl.Int64,
        "person_years": pl.Float64,
    }
)


@dataclass(frozen=True)
class Cohort:
    """The training rows, and what became of every row that was received for training."""

    rows: pl.DataFrame
    flow: pl.DataFrame


def today(run: Run) -> date:
    return run.started_at.date()


def follow_up(run: Run, study: Study, among: pl.Expr | bool = True) -> FollowUp | None:
    """Each scored patient with any outcome that has come since. None before any has."""
    outcomes = monitoring.reported_outcomes(run.db, study.name)
    if outcomes.is_empty():
        return None
    scores = monitoring.scores_to_follow(run.db, study.name)
    return join_outcomes(study, outcomes, scores, today(run), among)


def training_cohort(run: Run, definition: Definition) -> Cohort:
    db, study = run.db, definition.study
    visits = training_visits(run, definition)
    followed, unused = visits.clear(), {}
    if patients := follow_up(run, study):
        reports = monitoring.reported_outcomes(db, study.name)
        visits = correct_outcomes(study, visits, reports, today(run))
        visits = extend_follow_up(study, visits, reports, today(run))
        known = monitoring.corrected_rows(db, study.name, fair_sample(patients.patients))
        file_ids = known["file_id"].unique().to_list()
        for file in files.files_not_typed_under(db, definition.definition_id, file_ids):
            loading.type_also(run, definition, file)
        followed = trainings.rows_with_outcomes(db, definition, known)
        unused = unused_reports(reports.join(followed, "patient_id", "anti"), patients, visits)
    received = {role: trainings.rows_received(db, study.name, role) for role in FLOW_ROLES}
    return choose_cohort(study, visits, followed, received, unused)


def training_visits(run: Run, definition: Definition) -> pl.DataFrame:
    """Those of the training files, with their outcomes settled."""
    visits = trainings.current_visits(run.db, definition)
    return settle_outcomes(definition.study, visits, today(run))


def unused_reports(reports: pl.DataFrame, scored: FollowUp, visits: pl.DataFrame) -> dict[str, int]:
    """Why these reports of outcomes gave no training row, with how many each reason holds back."""
    patients = reports.select("patient_id").join(scored.patients, "patient_id", "left")
    why = (
        pl.when(pl.col("patient_id").is_in(visits["patient_id"].implode()))
        .then(pl.lit("news of a patient who is counted under the training files"))
        .when(pl.col("known_in").is_null())
        .then(pl.lit("no score from before the outcome was known"))
        .when(pl.col("_unusable").is_not_null())
        .then("_unusable")
        .when("is_complete")
        .then(pl.lit("the scored row is not valid under this version of the study"))
        .when("is_within_lag")
        .then(pl.lit("awaiting the reports of others who were scored with them"))
        .otherwise(pl.lit("selective: too few of those scored with them were reported"))
    )
    return dict(patients.group_by("left out: " + why).len().rows())


def choose_cohort(
    study: Study,
    visits: pl.DataFrame,
    followed: pl.DataFrame,
    received: dict[Role, dict[str, int]],
    unused_outcomes: dict[str, int],
) -> Cohort:
    """Each patient's earliest visit with a usable outcome, since later ones may follow the event.

    `visits` come from training files, and `followed` are scored rows. Both have settled outcomes.
    `received` counts each role's rows: under why they were set aside, or else under "valid".
    """
    roles = {"training": visits, "outcomes": followed}
    # An input may be called `role`, but none starts with an underscore.
    parts = [rows.with_columns(_role=pl.lit(role)) for role, rows in roles.items()]
    rows = pl.concat(parts, how="diagonal_relaxed").sort("examined_on", maintain_order=True)
    rows = rows.with_columns(_unusable=pl.coalesce("_unusable", _repetition(study)))
    used = rows.filter(pl.col("_unusable").is_null()).sort("file_id", "row_number")

    unused = (
        rows.drop_nulls("_unusable")
        .group_by(role="_role", reason="left out: " + pl.col("_unusable"))
        .agg(n_rows=pl.len())
    )
    counts = [
        _endings(study, used),
        unused,
        _set_aside("training", received["training"], visits.height),
        _set_aside(
            "outcomes",
            received["outcomes"] | unused_outcomes,
            followed.height + sum(unused_outcomes.values()),
        ),
    ]
    sending = ("sent_in", "received_on") if study.has_follow_up else ()
    return Cohort(used.drop("_role", "_unusable", *sending), _flow(counts))


def cohort_of_file(
    run: Run,
    definition: Definition,
    file_id: int,
    why_unfit: Callable[[pl.DataFrame], pl.Series] | None = None,
) -> Cohort:
    """Of one training file, were it the only one. `why_unfit` gives more reasons to leave rows."""
    study, on = definition.study, today(run)
    visits = trainings.rows_of_file(run.db, definition, file_id)
    if study.has_follow_up:
        visits = visits.with_columns(sent_in=file_id, received_on=on)
    visits = settle_outcomes(study, visits, on)
    if why_unfit:
        visits = visits.with_columns(_unusable=pl.coalesce(why_unfit(visits), "_unusable"))
    received = {
        role: trainings.rows_received(run.db, study.name, role, file_id) for role in FLOW_ROLES
    }
    return choose_cohort(study, visits, visits.clear(), received, {})


def _set_aside(role: Role, received: dict[str, int], n_current: int) -> pl.DataFrame:
    counts = dict(received)
    counts[f"left out: {REPEATED}"] = counts.pop("valid") - n_current
    return pl.DataFrame({"role": role, "reason": list(counts), "n_rows": counts.values()})


def _repetition(study: Study) -> pl.Expr:
    patient, is_usable = pl.col("patient_id"), pl.col("_unusable").is_null()
    is_later = ~pl.struct(patient, is_usable).is_first_distinct()
    is_copy = ~pl.struct(patient, "digest", is_usable).is_first_distinct()
    return (
        pl.when(patient.is_not_null() & is_later)
        .then(pl.lit(LATER_VISIT))
        .when(is_copy & study.identity.identical_rows_count_once)
        .then(pl.lit(REPEATED))
    )


def _endings(study: Study, used: pl.DataFrame) -> pl.DataFrame:
    outcomes = Outcomes.of(study, used)
    has_horizon = study.outcome.horizon_years is not None
    ending = (
        pl.when(pl.Series(outcomes.event))
        .then(pl.lit("had the event" if has_horizon else "with the outcome"))
        .when(pl.Series(outcomes.died))
        .then(pl.lit("died first, of another cause"))
        .when(pl.Series(outcomes.censored))
        .then(pl.lit("censored: last seen well, before the horizon"))
        .otherwise(pl.lit("no event by the horizon" if has_horizon else "without the outcome"))
    )
    days = pl.col("follow_up_days")
    if not study.has_follow_up:
        used = used.with_columns(follow_up_days=pl.lit(None, pl.Float64))
    return used.group_by(role="_role", reason=ending).agg(
        is_used=True,
        n_rows=pl.len(),
        person_years=pl.when(days.count() > 0).then(days.sum() / DAYS_IN_A_YEAR),
    )


def _flow(counts: list[pl.DataFrame]) -> pl.DataFrame:
    return (
        pl.concat([FLOW_SCHEMA.to_frame(), *counts], how="diagonal_relaxed")
        .group_by("role", pl.col("is_used").fill_null(False), "reason")
        .agg(pl.sum("n_rows"), pl.max("person_years"))
        .filter(pl.col("n_rows") > 0)
        .sort("role", "is_used", "n_rows", "reason", descending=True)
    )


def digest_of(definition: Definition, training: pl.DataFrame) -> str:
    """Changes when the rows, or the way in which they are read, would give another model."""
    is_timed = definition.study.has_follow_up and training["follow_up_days"].count()
    times = ["follow_up_days", "died"] if is_timed else []
    rows = training.select("patient_id", "digest", "outcome", "centre", "examined_on", *times)
    return hashlib.sha256(
        (definition.digest + rows.sort(pl.all()).write_csv()).encode()
    ).hexdigest()
