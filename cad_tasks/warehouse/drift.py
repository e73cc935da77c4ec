"""The rows whose drift is measured, and the measurements."""

from dataclasses import dataclass

import polars as pl

from cad_tasks.warehouse.database import Database, sql_file
from cad_tasks.warehouse.definitions import Definition

# Enough to see any shift that matters.
MAX_DRIFT_ROWS = 20_000


@dataclass(frozen=True)
class Alert:
    """One file's shifted columns, the farthest first, or those of several files' rows pooled."""

    file_ids: list[int]
    is_pooled: bool
    is_against_baseline: bool
    model_id: int
    run_id: int
    columns: list[str]


def unmeasured_files(db: Database, study: str) -> dict[int, dict[int, int]]:
    """For each model, the files that it has scored since they were measured, with their sizes."""
    rows = db.rows(
        """SELECT model_id, file_id, count(*) FROM store.scores
        ANTI JOIN store.drift USING (file_id, model_id)
        WHERE file_id IN (
            SELECT file_id FROM store.files WHERE study = $study AND status = 'loaded')
        GROUP BY ALL ORDER BY ALL""",
        study=study,
    )
    unmeasured: dict[int, dict[int, int]] = {}
    for model_id, file_id, n_rows in rows:
        unmeasured.setdefault(model_id, {})[file_id] = n_rows
    return unmeasured


def scored_samples(
    db: Database, definition: Definition, model_id: int, sizes: dict[int, int]
) -> pl.DataFrame:
    """The inputs and risks of these files' scored rows, or of an even sample of each."""
    wanted = pl.DataFrame({"file_id": sizes.keys(), "n_scored": sizes.values()})
    doubted = db.column("SELECT file_id FROM store.open_findings WHERE file_id IS NOT NULL")
    query = sql_file("queries/drift_sample").format(
        inputs_table=definition.inputs_table,
        left_as_they_were=sql_file("queries/left_as_they_were"),
    )
    with db.registered(wanted=wanted):
        rows = db.frame(query, ids=doubted or [0], model_id=model_id, n_wanted=MAX_DRIFT_ROWS)
    return definition.typed(rows)


def add_drift(db: Database, study: str, run_id: int, model_id: int, drift: pl.DataFrame) -> None:
    db.append("store.drift", drift, study=study, run_id=run_id, model_id=model_id)


def discard_unfounded(db: Database, study: str) -> None:
    """What was set against a file that is no longer loaded is to be measured again."""
    db.run(
        """DELETE FROM store.drift WHERE study = $study AND list_has_any(baseline_file_ids,
            (SELECT list(file_id) FROM store.files WHERE status <> 'loaded'))""",
        study=study,
    )


def alerts_of(db: Database, study: str) -> list[Alert]:
    query = """SELECT coalesce(pooled_file_ids, [file_id]) AS file_ids,
            file_id IS NULL AS is_pooled, baseline_file_ids IS NOT NULL AS is_against_baseline,
            model_id, run_id, list(column_name ORDER BY distance DESC) AS columns
        FROM store.drift WHERE study = $study AND is_alert GROUP BY ALL ORDER BY run_id, file_ids"""
    return db.records(Alert, query, study=study)


def steady_files(db: Database, study: str) -> list[int]:
    """Those that were large enough to compare, and raised no alert."""
    return db.column(
        """SELECT file_id FROM main.drift WHERE study = $study
        GROUP BY file_id HAVING count(distance) > 0 AND NOT bool_or(is_alert)""",
        study=study,
    )


def drift_of_files(db: Database, file_ids: list[int]) -> pl.DataFrame:
    """Each file's own, and that of any pool that it was in, under names that may travel."""
    return db.frame(
        """SELECT if(name_may_travel, files.file_name, 'file ' || file_id) AS file_name,
            column_name, distance, is_alert, description
        FROM main.drift JOIN store.files USING (file_id) WHERE file_id IN $ids
        UNION ALL
        SELECT len(pooled_file_ids) || ' files together',
            column_name, distance, is_alert, description
        FROM store.drift WHERE list_has_any(pooled_file_ids, $ids::INTEGER[])""",
        ids=file_ids,
    )
