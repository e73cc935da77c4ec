"""The aggregates that a report is told, and the rows of the worklist."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any

import polars as pl

from cad_tasks.study.definition import Study
from cad_tasks.study.frames import risk_band
from cad_tasks.warehouse.database import Database, now, sql_file


def local(stored: datetime) -> datetime:
    return stored.replace(tzinfo=UTC).astimezone()


def scorings(db: Database, study: str, run_id: int) -> pl.DataFrame:
    return db.frame(sql_file("queries/scorings"), study=study, run_id=run_id)


def nights(db: Database, study: str, run_id: int, scored: pl.DataFrame) -> list[tuple[Any, ...]]:
    with db.registered(scorings=scored):
        return db.rows(sql_file("queries/nights"), study=study, run_id=run_id)


def reported_studies(db: Database) -> dict[str, int]:
    """Each study that has a report, with its latest run."""
    return dict(db.rows("SELECT study, max(run_id) FROM store.verdicts GROUP BY study"))


@contextlib.contextmanager
def _cohort_table(db: Database, scored: pl.DataFrame) -> Iterator[None]:
    with db.registered(scorings=scored):
        db.run(sql_file("queries/cohort"))
    yield
    db.run("DROP TABLE cohort")


@dataclass(frozen=True)
class ScoreCounts:
    bands: dict[str, int]
    histogram: dict[int, int]
    # Each column and direction, with how often it was a reason.
    reasons: list[tuple[str, bool, int]]
    n_with_missing_inputs: int
    n_unusual: int
    # The mean `risk` and the number `n` of the patients in each thousandth.
    risks: pl.DataFrame


def count_scores(db: Database, study: Study, scored: pl.DataFrame, n_bins: int) -> ScoreCounts:
    """`scored` holds the scorings of one night, which are all counted in the bands of `study`."""
    with _cohort_table(db, scored):
        banded = db.frame("SELECT risk FROM cohort").select(risk_band(study, pl.col("risk")))
        bands = banded["band"].value_counts().rows()
        histogram = db.rows(
            "SELECT least(floor(risk * $n), $n - 1)::INT, count(*) FROM cohort GROUP BY 1", n=n_bins
        )
        reasons = db.rows(
            """SELECT column_name, raises, count(*)
            FROM (SELECT unnest([reason_1, reason_2, reason_3]) AS reason_id FROM cohort)
            JOIN store.reasons USING (reason_id) GROUP BY ALL ORDER BY 3 DESC, 1, 2"""
        )
        (marked,) = db.rows("SELECT count(missing_inputs), count(unusual_inputs) FROM cohort")
        risks = db.frame(
            "SELECT avg(risk) AS risk, count(*)::DOUBLE AS n FROM cohort GROUP BY round(risk, 3)"
        )
    return ScoreCounts(dict(bands), dict(histogram), reasons, marked[0], marked[1], risks)


def broken_rules(db: Database, file_ids: list[int]) -> list[tuple[str | None, str, int]]:
    return db.rows(
        """SELECT column_name, message, count(*) FROM store.quarantine
        WHERE file_id IN $ids GROUP BY ALL ORDER BY 3 DESC, 1, 2""",
        ids=file_ids,
    )


def feed(db: Database, study: str) -> tuple[datetime | None, bool]:
    """When the study's newest data came, and whether more is overdue."""
    for name, newest_data_at, is_overdue in db.rows(sql_file("queries/feeds"), now=now()):
        if name == study:
            return local(newest_data_at), is_overdue
    return None, False


def examined_between(db: Database, suite_id: int) -> tuple[date, date] | None:
    ((first, last),) = db.rows(
        """SELECT min(examined_on), max(examined_on) FROM store.training_rows
        JOIN store.rows USING (file_id, row_number) WHERE suite_id = $id""",
        id=suite_id,
    )
    return (first, last) if first else None


def highest_risks(db: Database, study: str, scored: pl.DataFrame, limit: int) -> pl.DataFrame:
    """Nobody need call a patient who has had the event or died."""
    with _cohort_table(db, scored):
        return db.frame(
            """SELECT * REPLACE (split_part(patient_id, chr(31), 1) AS patient_id)
            FROM store.judged_scores SEMI JOIN (
                SELECT file_id, row_number, run_id FROM cohort
                ANTI JOIN (FROM store.outcomes WHERE study = $study AND ending IS NOT NULL)
                    USING (patient_id)
                ORDER BY risk DESC, file_id, row_number LIMIT $limit
            ) USING (file_id, row_number, run_id) ORDER BY risk DESC, file_id, row_number""",
            study=study,
            limit=limit,
        )


def first_quarantined(db: Database, file_ids: list[int], limit: int) -> pl.DataFrame:
    return db.frame(
        "FROM main.quarantine WHERE file_id IN $ids ORDER BY file_id, row_number LIMIT $limit",
        ids=file_ids,
        limit=limit,
    )
