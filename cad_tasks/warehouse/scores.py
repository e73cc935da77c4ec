"""Hands out the rows that need a score, stores their scores, and reads a file's results back."""

from collections.abc import Iterator
from datetime import datetime

import polars as pl

from cad_tasks.warehouse.database import Database, sql_file
from cad_tasks.warehouse.definitions import Definition
from cad_tasks.warehouse.files import FileRecord
from cad_tasks.warehouse.models import ModelRecord

# Bounds a batch's memory, whether the study has ten columns or a hundred.
CELLS_PER_BATCH = 8_000_000
COLUMNS_BESIDE_INPUTS = 17
ROW_GROUP = 122_880


def unscored_rows(
    db: Database,
    definition: Definition,
    file: FileRecord,
    by: ModelRecord | None = None,
    of_duplicates: bool = False,
) -> Iterator[pl.DataFrame]:
    """A file's accepted rows, or its duplicates' sources, with no score `by` this model or any."""
    query = sql_file("queries/unscored_rows").format(inputs_table=definition.inputs_table)
    if of_duplicates and not file.rows_duplicate:
        return
    wanted = {
        "of_duplicates": of_duplicates,
        "model_id": by.model_id if by else None,
        "since_run": definition.reworded_in,
    }
    found = (db.frame(query, **wanted, **each) for each in _stretches(db, definition, file))
    yield from map(definition.typed, _in_whole_row_groups(found))


def stage_outdated(db: Database, study: str, model_ids: list[int], since_run: int) -> list[int]:
    """Set aside the scores in force that are by these models, or older. Returns their files."""
    db.run(
        sql_file("queries/outdated_scores"), study=study, model_ids=model_ids, since_run=since_run
    )
    return db.column("SELECT DISTINCT file_id FROM outdated")


def count_outdated(db: Database) -> int:
    return int(db.value("SELECT count(*) FROM outdated"))


def outdated_rows(db: Database, definition: Definition) -> Iterator[pl.DataFrame]:
    """The rows of the scores that were set aside, where they are valid under `definition`."""
    query = f"""SELECT outdated.* EXCLUDE (position, file_id, row_number), at_limit, inputs.*
        FROM outdated
        LEFT JOIN store.rows USING (file_id, row_number)
        JOIN {definition.inputs_table} AS inputs USING (file_id, row_number)
        WHERE position > $first AND position <= $first + $size"""
    for first in range(0, count_outdated(db), ROW_GROUP):
        if (rows := db.frame(query, first=first, size=ROW_GROUP)).height:
            yield definition.typed(rows)


def _in_whole_row_groups(frames: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """DuckDB writes an insert that ends in mid-group twice: at once, and again merged."""
    waiting = pl.DataFrame()
    for frame in frames:
        waiting = pl.concat([waiting, frame]) if waiting.height else frame
        if n_whole := waiting.height - waiting.height % ROW_GROUP:
            yield waiting.head(n_whole)
            waiting = waiting.slice(n_whole)
    if waiting.height:
        yield waiting


def add_scores(
    db: Database,
    model: ModelRecord,
    run_id: int,
    scored_at: datetime,
    scored: pl.DataFrame,
    wordings: pl.DataFrame,
) -> None:
    with db.registered(scored=scored, wordings=wordings):
        db.run(
            sql_file("queries/add_scores"),
            definition_id=model.definition_id,
            model_id=model.model_id,
            run_id=run_id,
            scored_at=scored_at,
        )


def file_results(
    db: Database, definition: Definition, file: FileRecord, model_id: int, with_inputs: bool
) -> Iterator[pl.DataFrame]:
    """Every row of the file in order, in batches: the `scores` columns, and `problem`.

    Any inputs come together in `_inputs`, as one of them may share a name with those.
    """
    join = (
        f"JOIN {definition.inputs_table} AS inputs "
        "ON inputs.file_id = scores.file_id AND inputs.row_number = scores.row_number"
    )
    names = ", ".join(f'inputs."{name}"' for name in definition.study.columns)
    query = sql_file("queries/file_results").format(
        inputs=f", struct_pack({names}) AS _inputs" if with_inputs else "",
        join_inputs=join if with_inputs else "",
    )
    for stretch in _stretches(db, definition, file):
        results = db.frame(query, model_id=model_id, **stretch).sort("row_number")
        if results["row_number"].n_unique() < results.height:
            newest = pl.col("run_id").eq_missing(pl.max("run_id").over("row_number"))
            results = results.filter(newest)
        yield results.select(
            pl.lit(file.study).alias("study"),
            pl.lit(file.file_id).alias("file_id"),
            pl.lit(file.file_name).alias("file_name"),
            pl.all(),
        )


def _stretches(db: Database, definition: Definition, file: FileRecord) -> list[dict[str, int]]:
    last_row = db.value(
        """SELECT max(row_number) FROM (
            SELECT row_number FROM store.rows WHERE file_id = $id
            UNION ALL SELECT row_number FROM store.exclusions WHERE file_id = $id
            UNION ALL SELECT row_number FROM store.quarantine WHERE file_id = $id)""",
        id=file.file_id,
    )
    size = CELLS_PER_BATCH // (len(definition.study.columns) + COLUMNS_BESIDE_INPUTS)
    return [
        {"file_id": file.file_id, "first": first, "last": first + size}
        for first in range(0, (last_row or 0) + 1, size)
    ]


def scores_of_patient(db: Database, study: str, patient_id: str) -> pl.DataFrame:
    return db.frame(
        """SELECT scores.* REPLACE ($id AS patient_id), files.status AS file_status,
            scores.patient_id AS patient_key
        FROM store.judged_scores AS scores JOIN files USING (file_id)
        WHERE scores.study = $study AND split_part(patient_id, chr(31), 1) = $id
        ORDER BY scores.patient_id, examined_on, file_id, scores.run_id""",
        study=study,
        id=patient_id,
    )


def set_aside_of_patient(db: Database, study: str, patient_id: str) -> pl.DataFrame:
    return db.frame(
        """SELECT file_name, row_number, column_name, value, message FROM (
            FROM main.quarantine
            UNION ALL BY NAME
            SELECT * REPLACE ('excluded: ' || message AS message) FROM main.exclusions)
        WHERE study = $study AND patient_id = $id ORDER BY file_id, row_number""",
        study=study,
        id=patient_id,
    )


def inputs_of_row(
    db: Database, definition: Definition, file_id: int, row_number: int
) -> pl.DataFrame:
    query = f"FROM {definition.inputs_table} WHERE file_id = $file_id AND row_number = $row_number"
    return definition.typed(db.frame(query, file_id=file_id, row_number=row_number))
