"""The aggregates that a report is told, and the worklist's rows."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

import polars as pl

from cad_tasks.study.definition import Study
from cad_tasks.study.frames import risk_band
from cad_tasks.warehouse.database import Database, sql_file


def scorings(db: Database, study: str, run_id: int) -> pl.DataFrame:
    return db.frame(sql_file("queries/scorings"), study=study, run_id=run_id)


def nights(db: Database, study: str, run_id: int, scored: pl.DataFrame) -> list[tuple[Any, ...]]:
    with db.registered(scorings=scored):
        return db.rows(sql_file("queries/nights"), study=study, run_id=run_id)


def reported_studies(db: Database) -> dict[str, int]:
    """Each study that has a report, with its latest run."""
    return dict(db.rows("SELECT study, max(run_id) FROM store.verdicts GROUP BY study"))


@dataclass(frozen=True)
class ScoreCounts:
    bands: dict[str, int]
    histogram: dict[int, int]
    # Each column and direction, with how often it was a reason.
    reasons: list[tuple[str, bool, int]]
    n_with_missing_inputs: int
    n_unusual: int
    newest_visit: date | None
    # The mean `risk` and the number `n` of the patients in each thousandth.
    risks: pl.DataFrame


def count_scores(db: Database, study: Study, scored: pl.DataFrame, n_bins: int) -> ScoreCounts:
    """`scored` holds the scorings of one night, which are all counted in the bands of `study`."""
    with db.registered(scorings=scored):
        db.run(sql_file("queries/cohort"))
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
    ((n_missing, n_unusual, newest_visit),) = db.rows(
        "SELECT count(missing_inputs), count(unusual_inputs), max(examined_on) FROM cohort"
    )
    risks = db.frame(
        "SELECT avg(risk) AS risk, count(*)::DOUBLE AS n FROM cohort GROUP BY round(risk, 3)"
    )
    db.run("DROP TABLE cohort")
    return ScoreCounts(
        dict(bands), dict(histogram), reasons, n_missing, n_unusual, newest_visit, risks
    )


def broken_rules(db: Database, file_ids: list[int]) -> list[tuple[int, str | None, str, int]]:
    return db.rows(
        """SELECT file_id, column_name, message, count(*) FROM store.quarantine
        WHERE file_id IN $ids GROUP BY ALL ORDER BY 4 DESC, 1, 2, 3""",
        ids=file_ids,
    )


def feed(db: Database, study: str) -> tuple[datetime | None, bool]:
    """When the study's newest data came, and whether more is overdue."""
    query = "SELECT newest_data_at, is_overdue FROM store.feeds WHERE study = $study"
    return next(iter(db.rows(query, study=study)), (None, False))


def has_scored_ids(db: Database, study: str, starting_with: str) -> bool:
    query = """SELECT EXISTS (FROM store.scores_in_force JOIN store.files USING (file_id)
        WHERE study = $study AND starts_with(patient_id, $prefix))"""
    return bool(db.value(query, study=study, prefix=starting_with))


def dated_rows(db: Database, training_id: int) -> tuple[int, date, date] | None:
    """How many training rows have a date, and the first and last of those."""
    ((n_rows, first, last),) = db.rows(
        """SELECT count(examined_on), min(examined_on), max(examined_on) FROM store.training_rows
        JOIN store.rows USING (file_id, row_number) WHERE training_id = $id""",
        id=training_id,
    )
    return (n_rows, first, last) if n_rows else None


def first_quarantined(db: Database, file_ids: list[int], limit: int) -> pl.DataFrame:
    return db.frame(
        "FROM main.quarantine WHERE file_id IN $ids ORDER BY file_id, row_number LIMIT $limit",
        ids=file_ids,
        limit=limit,
    )


def first_to_call(
    db: Database, study: str, scored: pl.DataFrame, top_band: str, limit: int
) -> pl.DataFrame:
    """Those new to the top band, then the others, each by falling risk."""
    with db.registered(scorings=scored):
        listed = db.frame(
            f"""SELECT *,
                row_number() OVER (ORDER BY risk DESC, file_id, row_number) AS rank,
                band = $top_band AND previous_band IS DISTINCT FROM band AS is_new_to_top
            FROM ({sql_file("queries/call_list")})
            ORDER BY is_new_to_top DESC, rank LIMIT $limit""",
            study=study,
            top_band=top_band,
            limit=limit,
        )
    with db.registered(listed=listed):
        return db.frame(sql_file("queries/worklist"))


def highest_risks(
    db: Database, study: str, scored: pl.DataFrame, n: int
) -> tuple[list[float] | None, float | None]:
    """The `n` highest risks, and the mean of all. None if there is nobody."""
    query = f"SELECT max(risk, {n:d}), avg(risk) FROM ({sql_file('queries/call_list')})"
    with db.registered(scorings=scored):
        ((highest, mean),) = db.rows(query, study=study)
    return highest, mean
