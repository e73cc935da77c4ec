"""What monitoring reads, and where its findings are kept."""

import polars as pl

from cad_tasks.monitor.records import Observed
from cad_tasks.warehouse.database import Database, sql_file
from cad_tasks.warehouse.definitions import Definition
from cad_tasks.warehouse.runs import previous_night

# Enough to see any shift that matters.
MAX_DRIFT_ROWS = 200_000


def files_without_drift(db: Database, study: str) -> dict[int, list[int]]:
    """The scored files that have not been measured, by the model that last scored them."""
    rows = db.rows(
        """SELECT model_id, list(file_id ORDER BY file_id) FROM (
            SELECT file_id, arg_max(model_id, run_id) AS model_id FROM store.scores
            WHERE file_id IN (
                SELECT file_id FROM store.files ANTI JOIN store.drift USING (file_id)
                WHERE study = $study AND status = 'loaded' AND role = 'scoring')
            GROUP BY file_id) GROUP BY model_id ORDER BY model_id""",
        study=study,
    )
    return dict(rows)


def scored_sample(
    db: Database, definition: Definition, model_id: int, file_ids: list[int]
) -> pl.DataFrame:
    """The inputs and risks of these files' scored rows, or of an even sample of them."""
    scored = "FROM store.scores WHERE file_id IN $ids AND model_id = $model_id"
    n_scored = db.value(f"SELECT count(*) {scored}", ids=file_ids, model_id=model_id)
    rows = db.frame(
        f"""SELECT risk, inputs.*
        FROM ({scored} AND hash(file_id, row_number) % $n_scored < $n_wanted)
        JOIN {definition.inputs_table} AS inputs USING (file_id, row_number)""",
        ids=file_ids,
        model_id=model_id,
        n_scored=n_scored,
        n_wanted=MAX_DRIFT_ROWS,
    )
    return definition.typed(rows)


def add_drift(db: Database, study: str, run_id: int, drift: pl.DataFrame) -> None:
    db.append("store.drift", drift, study=study, run_id=run_id)


def drift_of_night(db: Database, study: str, run_id: int, file_ids: list[int]) -> pl.DataFrame:
    """The night's pooled drift where there is one, and otherwise that of each file."""
    pooled = db.frame(
        """SELECT $name AS file_name, column_name, distance, is_alert, description
        FROM store.drift WHERE study = $study AND file_id IS NULL
            AND run_id > $previous_night AND run_id <= $run_id""",
        name=f"all {len(file_ids)} files",
        study=study,
        run_id=run_id,
        previous_night=previous_night(db, study, run_id),
    )
    if not pooled.is_empty():
        return pooled
    return db.frame("FROM main.drift WHERE file_id IN $ids ORDER BY file_id", ids=file_ids)


def reported_outcomes(db: Database, study: str) -> pl.DataFrame:
    return db.frame(
        """SELECT patient_id, outcome, outcome_on, received_at AS loaded_at, file_id
        FROM store.rows JOIN store.files USING (file_id)
        WHERE study = $study AND role = 'outcomes' AND status = 'loaded'""",
        study=study,
    )


def scores_to_follow(db: Database, study: str) -> pl.DataFrame:
    return db.frame(sql_file("queries/scores_to_follow"), study=study)


def corrected_rows(db: Database, study: str, known: pl.DataFrame) -> pl.DataFrame:
    with db.registered(known=known):
        return db.frame(sql_file("queries/corrected_rows"), study=study)


def first_scored_rows(db: Database, study: str, file_id: int) -> pl.DataFrame:
    """For each new outcome in a file: the patient's first scored row, and its model's version."""
    return db.frame(
        """SELECT DISTINCT ON (patient_id) scores.file_id, scores.row_number, outcome, definition_id
        FROM store.rows AS reported
        JOIN store.scores USING (patient_id)
        JOIN store.models USING (model_id)
        WHERE reported.file_id = $id AND source_file_id = $id AND models.study = $study
            AND scores.file_id IN (SELECT file_id FROM store.files WHERE status = 'loaded')
        ORDER BY patient_id, scored_at, scores.row_number""",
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
