"""What a file is judged on and against, and the record of how it was judged."""

from typing import Any

import polars as pl

from cad_tasks.core.workspace import Role
from cad_tasks.study.frames import ROW_SCHEMA
from cad_tasks.warehouse.database import Database, sql_file
from cad_tasks.warehouse.definitions import Definition
from cad_tasks.warehouse.files import FileRecord, select_files

# A file this small may be one patient or a chosen few, and is no cohort by itself.
FEW_ROWS = 100
# An outcome with less than this share of a file's rows is as good as absent.
NEARLY_NONE = 0.01
# A feed's habit is that of the study's last nights with files to score.
RECENT_NIGHTS = 28
_HELD = """status = 'refused' AND is_contradictory AND file_id IN (
    SELECT file_id FROM store.expectation_results WHERE severity = 'critical' AND NOT success)"""


def files_to_judge(db: Database, study: str) -> list[FileRecord]:
    return select_files(db, "study = $study AND status = 'loaded' AND NOT is_judged", study=study)


def reconsider_held_files(db: Database, study: str) -> None:
    """Its expectations have changed, and may no longer hold them back."""
    db.run(
        f"UPDATE store.files SET is_judged = false WHERE study = $study AND {_HELD}", study=study
    )


def held_files_to_judge(db: Database, definition: Definition, role: Role) -> list[FileRecord]:
    condition = f"definition_id = $id AND role = $role AND NOT is_judged AND {_HELD}"
    return select_files(db, condition, id=definition.definition_id, role=role)


def typed_rows(
    db: Database, definition: Definition, file: FileRecord, sampling: int
) -> pl.DataFrame:
    """Its accepted and duplicate rows. An outcomes file's have no inputs."""
    others = ("patient_id", "digest", *definition.study.columns)
    own = ", ".join(f"rows.{name}" for name in ROW_SCHEMA if name not in others)
    rows = db.frame(
        f"""SELECT split_part(patient_id, chr(31), 1) AS patient_id, {own},
            inputs.* EXCLUDE (file_id, row_number)
        FROM store.rows LEFT JOIN {definition.inputs_table} AS inputs
            ON inputs.file_id = source_file_id AND inputs.row_number = source_row_number
        WHERE rows.file_id = $id AND hash(rows.row_number) % $sampling = 0
        ORDER BY rows.row_number""",
        id=file.file_id,
        sampling=sampling,
    )
    return rows.drop(*definition.study.columns) if file.role == "outcomes" else rows


def new_inputs(
    db: Database, definition: Definition, file: FileRecord, sampling: int
) -> pl.DataFrame:
    """Those of its accepted rows. A duplicate was judged when it first came."""
    return db.frame(
        f"""SELECT * EXCLUDE (file_id, row_number) FROM {definition.inputs_table}
        WHERE file_id = $id AND hash(row_number) % $sampling = 0""",
        id=file.file_id,
        sampling=sampling,
    )


def new_problems(db: Database, file: FileRecord, sampling: int) -> pl.DataFrame:
    if not file.rows_quarantined:
        return pl.DataFrame(schema={"row_number": pl.Int64, "column_name": pl.String})
    return db.frame(
        sql_file("expectations/new_problems"),
        id=file.file_id,
        study=file.study,
        role=file.role,
        sampling=sampling,
        is_cumulative=file.rows_duplicate > 0,
    )


def training_cells(db: Database, definition: Definition, before: int) -> tuple[int, dict[str, int]]:
    """Of the training files before that id: their rows, and each column's bad or blank cells."""
    query = sql_file("expectations/training_cells").format(inputs_table=definition.inputs_table)
    counts = dict(db.rows(query, study=definition.study.name, before=before))
    return counts.pop(None), counts


def has_one_outcome(db: Database, file: FileRecord) -> bool:
    """Or nearly so."""
    query = """SELECT avg(outcome::INTEGER) NOT BETWEEN $few AND 1 - $few
        FROM store.rows WHERE file_id = $id"""
    return file.role != "scoring" and bool(db.value(query, id=file.file_id, few=NEARLY_NONE))


def listed_patients(db: Database, file: FileRecord) -> pl.DataFrame:
    return db.frame(sql_file("expectations/listed_patients"), id=file.file_id, study=file.study)


def risks_beside(db: Database, study: str, file_ids: list[int]) -> tuple[int, float, float]:
    """The number, mean and variance of the risks in those files, and in all of the small ones."""
    ((n, mean, variance),) = db.rows(
        """SELECT count(*), avg(risk), var_pop(risk) FROM store.scores WHERE file_id IN (
            SELECT file_id FROM store.files WHERE study = $study AND status = 'loaded'
                AND (file_id IN $ids OR rows_accepted < $few))""",
        study=study,
        ids=file_ids,
        few=FEW_ROWS,
    )
    return n, mean, variance


def recent_sizes(db: Database, study: str) -> pl.DataFrame:
    """Of each file to score: its night, name and size, and whether that was found unusual."""
    return db.frame(
        """SELECT received_run_id AS night, file_name,
            rows_accepted + rows_duplicate + rows_quarantined + rows_excluded AS n_rows,
            file_id IN (
                SELECT file_id FROM store.expectation_results
                WHERE NOT success AND expectation = 'expect_table_row_count_to_be_between'
            ) AS was_unusual
        FROM store.files
        WHERE study = $study AND role = 'scoring' AND status = 'loaded' AND is_from_inbox
        QUALIFY dense_rank() OVER (ORDER BY night DESC) <= $n_nights + 1""",
        study=study,
        n_nights=RECENT_NIGHTS,
    )


def replace_results(db: Database, results: pl.DataFrame) -> None:
    """Those of the files that `results` names, which are then judged."""
    with db.registered(results=results):
        db.run(
            """DELETE FROM store.expectation_results WHERE file_id IN (SELECT file_id FROM results);
            INSERT INTO store.expectation_results BY NAME FROM results;
            UPDATE store.files SET is_judged = true WHERE file_id IN (SELECT file_id FROM results)
            """
        )


def results_of(db: Database, file_ids: list[int]) -> tuple[int, list[tuple[Any, ...]]]:
    """How many they met, and each failure's file, severity and message, the gravest first."""
    theirs = "FROM store.expectation_results WHERE file_id IN (SELECT unnest($ids::INTEGER[]))"
    failed = f"""SELECT file_id, severity, message {theirs} AND NOT success
        ORDER BY list_position(['critical', 'warning', 'info'], severity), rowid"""
    n_met = db.value(f"SELECT count(*) {theirs} AND success", ids=file_ids)
    return n_met, db.rows(failed, ids=file_ids)
