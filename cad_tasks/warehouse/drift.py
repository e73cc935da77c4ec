"""The rows whose drift is measured, and the measurements."""

import polars as pl

from cad_tasks.warehouse.database import Database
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
    return db.frame(
        """SELECT if(name_may_travel, file_name, 'file ' || file_id) AS file_name,
            column_name, distance, is_alert, description
        FROM store.drift JOIN store.files USING (file_id) WHERE file_id IN $ids ORDER BY file_id""",
        ids=file_ids,
    )
