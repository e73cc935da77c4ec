"""Chooses the rows that a study trains on, from its training files and from later outcomes."""

import hashlib
from datetime import date

import polars as pl

from cad_tasks.monitor.outcomes import FollowUp, join_outcomes, settle_outcomes
from cad_tasks.pipeline.run import Run
from cad_tasks.study.definition import Study
from cad_tasks.warehouse import monitoring


def today(run: Run) -> date:
    return run.started_at.date()


def follow_up(run: Run, study: Study) -> FollowUp | None:
    """Each scored patient with any outcome that has come since. None before any has."""
    outcomes = monitoring.reported_outcomes(run.db, study.name)
    if outcomes.is_empty():
        return None
    scores = monitoring.scores_to_follow(run.db, study.name)
    return join_outcomes(study, outcomes, scores, today(run))


def choose_training_rows(
    study: Study, visits: pl.DataFrame, followed: pl.DataFrame, on: date
) -> pl.DataFrame:
    """Each patient's earliest visit with a known outcome, since later ones may follow the event.

    `visits` come from training files. `followed` are scored rows, with outcomes already settled.
    """
    known = pl.concat(
        [settle_outcomes(study, visits, on), followed], how="diagonal_relaxed"
    ).drop_nulls("outcome")
    has_id = pl.col("patient_id").is_not_null()
    named = known.filter(has_id).sort("examined_on", maintain_order=True)
    unnamed = known.filter(~has_id)
    if study.identity.identical_rows_count_once:
        unnamed = unnamed.unique("digest", keep="first", maintain_order=True)
    chosen = pl.concat([named.unique("patient_id", keep="first", maintain_order=True), unnamed])
    return chosen.sort("file_id", "row_number")


def digest_of(study: Study, training: pl.DataFrame) -> str:
    """Changes when the rows, or the way in which they are read, would give another model."""
    rows = training.select("patient_id", "digest", "outcome", "centre", "examined_on").sort(
        pl.all()
    )
    return hashlib.sha256((study.digest + rows.write_csv()).encode()).hexdigest()
