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
SMALL_FILE_ROWS = 1_000


def unscored_rows(
    db: Database,
    definition: Definition,
    files: list[FileRecord],
    by: ModelRecord | None = None,
    of_duplicates: bool = False,
) -> Iterator[pl.DataFrame]:
    """The accepted rows, or the duplicates' sources, with no score `by` this model or any."""
    query = sql_file("queries/unscored_rows").format(inputs_table=definition.inputs_table)
    if of_duplicates and not any(file.rows_duplicate for file in files):
        return
    file_ids = [file.file_id for file in files]
    wanted = {
        "file_ids": file_ids,
        "of_duplicates": of_duplicates,
        "model_id": by.model_id if by else None,
        "since_run": definition.reworded_in,
    }
    for stretch in _stretches(db, definition, file_ids):
        if (rows := db.frame(query, **wanted, **stretch)).height:
            yield _in_order(definition.typed(rows))


def stage_outdated(db: Database, study: str, model_ids: list[int], since_run: int) -> list[int]:
    """Set aside the scores in force that are by these models, or older. Returns their files."""
    db.run(
        sql_file("queries/outdated_scores"), study=study, model_ids=model_ids, since_run=since_run
    )
    return db.column("SELECT DISTINCT file_id FROM outdated")


def count_outdated(db: Database) -> int:
    return int(db.value("SELECT count(*) FROM outdated"))


def count_no_longer_eligible(db: Database) -> int:
    """Of the scores that were set aside."""
    query = """SELECT count(*) FROM outdated
        SEMI JOIN store.no_longer_eligible USING (file_id, row_number)"""
    return int(db.value(query))


def outdated_rows(db: Database, definition: Definition) -> Iterator[pl.DataFrame]:
    """The rows of the scores that were set aside, where they are valid under `definition`."""
    query = f"""SELECT outdated.* EXCLUDE (position, file_id, row_number), at_limit, inputs.*
        FROM outdated
        LEFT JOIN store.rows USING (file_id, row_number)
        JOIN {definition.inputs_table} AS inputs USING (file_id, row_number)
        WHERE outdated.position > $first AND outdated.position <= $first + $size"""
    size = _batch_rows(definition)
    for first in range(0, count_outdated(db), size):
        if (rows := db.frame(query, first=first, size=size)).height:
            yield definition.typed(rows)


def add_scores(
    db: Database,
    model: ModelRecord,
    run_id: int,
    scored_at: datetime,
    scored: pl.DataFrame,
    wordings: pl.DataFrame,
) -> None:
    """Each reason in `scored` is a position among the `wordings`."""
    with db.registered(wordings=wordings.with_row_index()):
        known = db.column(sql_file("queries/reason_ids"), definition_id=model.definition_id)
    reasons = _looked_up(scored, pl.Series(known, dtype=pl.Int32))
    constants = {"model_id": model.model_id, "run_id": run_id, "scored_at": scored_at}
    db.append("store.scores", scored.with_columns(reasons), **constants)


def file_results(
    db: Database, definition: Definition, file: FileRecord, model_id: int, with_inputs: bool
) -> Iterator[pl.DataFrame]:
    """Every row of the file in order, in batches: the `scores` columns, and `problem`.

    Any inputs come together in `_inputs`, as one of them may share a name with those.
    """
    join = f"JOIN {definition.inputs_table} AS inputs USING (file_id, row_number)"
    names = ", ".join(f'inputs."{name}"' for name in definition.study.columns)
    query = sql_file("queries/file_results").format(
        inputs=f", struct_pack({names}) AS _inputs" if with_inputs else "",
        join_inputs=join if with_inputs else "",
    )
    words = _words_by_id(db, definition)
    for stretch in _stretches(db, definition, [file.file_id]):
        found = db.frame(query, file_id=file.file_id, model_id=model_id, **stretch)
        results = _in_order(
            found.select(
                pl.lit(file.study, pl.Categorical).alias("study"),
                pl.lit(file.file_id).alias("file_id"),
                pl.lit(file.file_name, pl.Categorical).alias("file_name"),
                pl.all(),
            )
        )
        if (results["row_number"].diff() == 0).any():
            newest = pl.col("run_id").eq_missing(pl.max("run_id").over("row_number"))
            results = results.filter(newest)
        yield results.with_columns(_looked_up(results, words))


def _words_by_id(db: Database, definition: Definition) -> pl.Series:
    """As categories, since copying the same few sentences is half the cost of writing results."""
    query = "SELECT reason_id, words FROM store.reasons WHERE definition_id = $id"
    ids, words = db.frame(query, id=definition.definition_id).cast({"words": pl.Categorical})
    return words.clear(db.next_id("store.reasons", "reason_id")).scatter(ids, words)


def _looked_up(scores: pl.DataFrame, table: pl.Series) -> list[pl.Series]:
    """Each column of reasons, with every number in it replaced by the table's entry there."""
    return [table.gather(reasons).alias(reasons.name) for reasons in scores.select("^reason_.$")]


def _in_order(rows: pl.DataFrame) -> pl.DataFrame:
    """Scores are stored in their file's order, so that its results seldom need sorting."""
    return rows if rows["row_number"].is_sorted() else rows.sort("file_id", "row_number")


def _batch_rows(definition: Definition) -> int:
    return CELLS_PER_BATCH // (len(definition.study.columns) + COLUMNS_BESIDE_INPUTS)


def _stretches(db: Database, definition: Definition, file_ids: list[int]) -> list[dict[str, int]]:
    """Ranges of row numbers. Several files must be so small that they fit in a batch together."""
    query = "SELECT max(row_number) FROM store.patients_sent WHERE file_id IN $ids"
    size, last_row = _batch_rows(definition), db.value(query, ids=file_ids) or 0
    return [{"first": first, "last": first + size} for first in range(0, last_row + 1, size)]


def small_files_in_batches(
    definition: Definition, files: list[FileRecord]
) -> list[list[FileRecord]]:
    """Those of the files that are quicker to score with others than alone."""
    small = [file for file in files if file.rows_received <= SMALL_FILE_ROWS]
    size = _batch_rows(definition) // SMALL_FILE_ROWS
    return [small[first : first + size] for first in range(0, len(small), size)]


def scores_of_patient(db: Database, study: str, patient_id: str) -> pl.DataFrame:
    return db.frame(sql_file("queries/scores_of_patient"), study=study, id=patient_id)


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
