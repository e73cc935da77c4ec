"""Outcomes that came later, the scores that they judge, and the observed performance."""

import polars as pl

from cad_tasks.monitor.records import Observed
from cad_tasks.warehouse.database import Database, sql_file
from cad_tasks.warehouse.suites import TRAINING_ROW


def reported_outcomes(db: Database, study: str) -> pl.DataFrame:
    return db.frame(
        """SELECT patient_id, outcome, outcome_on, follow_up_days, died, received_on, known_in,
            file_id AS sent_in, received_run_id AS reported_in
        FROM store.current_outcomes WHERE study = $study AND role = 'outcomes'""",
        study=study,
    )


def scores_to_follow(db: Database, study: str) -> pl.DataFrame:
    return db.frame(sql_file("queries/scores_to_follow"), study=study)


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
            }
            counts = {"n_rows": seen.n_rows, "n_events": seen.n_events}
            auc = {"auc": seen.auc and seen.auc.value}
            ratios = {"observed_over_expected": ratio and ratio.value}
            db.insert("store.observed", row | counts | auc | ratios)
