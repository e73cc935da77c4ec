"""Outcomes that came later, the scores that they judge, and the observed performance."""

import polars as pl

from cad_tasks.monitor.records import Observed
from cad_tasks.study.definition import Study
from cad_tasks.study.frames import input_schema
from cad_tasks.warehouse.database import Database, sql_file
from cad_tasks.warehouse.definitions import all_definitions
from cad_tasks.warehouse.files import FileRecord
from cad_tasks.warehouse.trainings import TRAINING_ROW


def reported_outcomes(db: Database, study: str) -> pl.DataFrame:
    return db.frame(sql_file("queries/reported_outcomes"), study=study)


def ambiguous_times(db: Database, file: FileRecord) -> list[int]:
    query = sql_file("queries/ambiguous_times")
    return db.column(query, id=file.file_id, study=file.study, received_on=file.received_at.date())


def scores_to_follow(db: Database, study: str) -> pl.DataFrame:
    return db.frame(sql_file("queries/scores_to_follow"), study=study)


def inputs_of(db: Database, study: Study, scored: pl.DataFrame) -> pl.DataFrame:
    """Each row's centre and inputs. One that was never typed as `study` has it is blank."""
    key = ["file_id", "row_number"]
    parts = [input_schema(study).to_frame().cast({pl.Enum: pl.String})]
    with db.registered(scored=scored.select(key)):
        for version in all_definitions(db)[study.name]:
            old = version.study.columns
            names = [n for n, c in study.columns.items() if n in old and old[n].type == c.type]
            typed = db.frame(
                f"""SELECT centre, inputs.* FROM scored
                JOIN {version.inputs_table} AS inputs USING (file_id, row_number)
                JOIN store.rows USING (file_id, row_number)"""
            )
            parts.append(typed.select(*key, "centre", *names))
    return pl.concat(parts, how="diagonal_relaxed").unique(key, keep="last")


def corrected_rows(db: Database, study: str, known: pl.DataFrame) -> pl.DataFrame:
    with db.registered(known=known.select(TRAINING_ROW)):
        return db.frame(sql_file("queries/corrected_rows"), study=study)


def first_scored_rows(db: Database, study: str, file_id: int) -> pl.DataFrame:
    """For each new outcome in a file: the patient's first scored row, and its model's version."""
    return db.frame(
        """SELECT DISTINCT ON (patient_id) scores.file_id, scores.row_number, definition_id,
            outcome, follow_up_days, died
        FROM store.rows AS reported
        JOIN store.scores USING (patient_id)
        JOIN store.models USING (model_id)
        WHERE reported.file_id = $id AND source_file_id = $id AND models.study = $study
            AND scores.file_id IN (SELECT file_id FROM store.files WHERE status = 'loaded')
        ORDER BY patient_id, scores.run_id, scores.row_number""",
        study=study,
        id=file_id,
    )


def replace_observed(db: Database, study: str, observed: Observed | None) -> None:
    with db.transaction():
        db.run("DELETE FROM store.observed WHERE study = $study", study=study)
        if observed is None:
            return
        for model in observed.models:
            seen = model.performance
            ratio = seen.observed_over_expected
            row = {
                "study": study,
                "model_id": model.model_id,
                "is_selective": observed.is_selective,
                "n_rows": seen.n_rows,
                "n_events": seen.n_events,
                "auc": seen.auc and seen.auc.value,
                "observed_over_expected": ratio and ratio.value,
            }
            db.insert("store.observed", row)
