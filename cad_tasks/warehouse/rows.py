"""Stores a file's rows: staged batch by batch, then sorted into accepted, duplicate and not."""

import dataclasses

import polars as pl

from cad_tasks.study.definition import FOLLOW_UP_COLUMNS
from cad_tasks.study.frames import ROW_SCHEMA
from cad_tasks.warehouse.database import Database, sql_file
from cad_tasks.warehouse.definitions import Definition, all_definitions
from cad_tasks.warehouse.files import FileRecord
from cad_tasks.warehouse.patients import assign_keys
from cad_tasks.warehouse.repeats import repetition_notes


class Staging:
    """One file on its way in. Use it inside a transaction."""

    def __init__(self, db: Database, definition: Definition, file: FileRecord) -> None:
        self._db, self._definition, self._file = db, definition, file
        self._inputs = [] if file.role == "outcomes" else list(definition.study.columns)
        self._run("stage")

    def add(self, rows: pl.DataFrame, problems: pl.DataFrame, exclusions: pl.DataFrame) -> None:
        if self._file.role == "outcomes":
            rows = _dated_by_their_end(rows)
        staged = rows.select(*(ROW_SCHEMA.keys() - FOLLOW_UP_COLUMNS), *self._inputs)
        if self._definition.study.has_follow_up:
            staged = staged.with_columns(_follow_up_days=rows["follow_up_days"], _died=rows["died"])
        self._db.append("staged", staged)
        for table, set_aside in (("store.quarantine", problems), ("store.exclusions", exclusions)):
            if not set_aside.is_empty():
                self._db.append(table, set_aside, file_id=self._file.file_id)

    def store(self) -> FileRecord:
        """Move the staged rows into the warehouse, and return the file with its counts."""
        db, file = self._db, self._file
        assign_keys(db, self._definition.study, file.file_id)
        notes = repetition_notes(db, file, self._inputs)
        if may_repeat := db.value(sql_file("load/may_repeat")):
            self._classify()
        self._run("store_rows")
        if self._inputs:
            self._run("store_inputs")
        if self._inputs and may_repeat:
            self._run("store_source_inputs")
        db.run("DROP TABLE staged")
        return recounted(db, dataclasses.replace(file, notes=notes))

    def store_refused(self, names: pl.DataFrame) -> None:
        """All that is kept of a file whose rows cannot be typed: whose they were."""
        self._db.append("store.refused_rows", names, file_id=self._file.file_id)
        assign_keys(self._db, self._definition.study, self._file.file_id)
        self._db.run("DROP TABLE staged")

    def _run(self, script: str, **parameters: object) -> None:
        sql = sql_file(f"load/{script}").format(inputs_table=self._definition.inputs_table)
        self._db.run(sql, file_id=self._file.file_id, **parameters)

    def _classify(self) -> None:
        file, identity = self._file, self._definition.study.identity
        # The staged rows that equal a row of an earlier file in all but the study's version.
        self._db.run("CREATE OR REPLACE TEMP TABLE alike (row_number BIGINT, known_file_id INT)")
        if file.role == "scoring":
            self._match_other_versions()
        count_once = identity.identical_rows_count_once and file.role == "training"
        self._run(
            "classify_rows", study=file.study, role=file.role, identical_rows_count_once=count_once
        )

    def _match_other_versions(self) -> None:
        """Adding or dropping a column changes every digest, yet the visits are the same ones."""
        ours = self._definition.study.columns
        for version in all_definitions(self._db)[self._file.study]:
            theirs = version.study.columns
            if ours.keys() < theirs.keys() or theirs.keys() < ours.keys():
                shared = [f'"{name}"::VARCHAR' for name in ours if name in theirs]
                same = (f"staged.{each} IS NOT DISTINCT FROM inputs.{each}" for each in shared)
                query = sql_file("load/alike_rows").format(
                    inputs_table=version.inputs_table, same_values=" AND ".join(same)
                )
                self._db.run(query, definition_id=version.definition_id)


def drop_rows(db: Database, file_id: int, from_cells: bool) -> None:
    """Before a file is typed again. Its inputs stay, as scores and models refer to them."""
    db.run(
        """DELETE FROM store.rows WHERE file_id = $id;
        DELETE FROM store.refused_rows WHERE file_id = $id;
        DELETE FROM store.exclusions WHERE file_id = $id;
        DELETE FROM store.quarantine WHERE file_id = $id AND (has_cells OR NOT $from_cells)""",
        id=file_id,
        from_cells=from_cells,
    )


def _dated_by_their_end(reports: pl.DataFrame) -> pl.DataFrame:
    """Each day of follow-up is a visit of its own, so two of a patient's do not conflict."""
    days = pl.col("follow_up_days")
    end = pl.coalesce(pl.col("examined_on") + pl.duration(days=days.ceil()), "outcome_on")
    return reports.with_columns(
        outcome_on=end, examined_on=end.fill_null(days.cast(pl.Int32).cast(pl.Date))
    )


def add_inputs(db: Database, definition: Definition, file_id: int, rows: pl.DataFrame) -> None:
    """Store a loaded file's inputs under one more version, and leave the rest of it as it is."""
    with db.registered(typed=rows.select("row_number", *definition.study.columns)):
        db.run(
            f"""INSERT INTO {definition.inputs_table} BY NAME SELECT $id AS file_id, * FROM typed
            WHERE row_number NOT IN (
                SELECT row_number FROM {definition.inputs_table} WHERE file_id = $id)""",
            id=file_id,
        )


def add_later_exclusions(
    db: Database, definition: Definition, file_id: int, exclusions: pl.DataFrame
) -> None:
    version = {"definition_id": definition.definition_id, "file_id": file_id}
    db.append("store.later_exclusions", exclusions.select("row_number"), **version)


def recounted(db: Database, file: FileRecord) -> FileRecord:
    (counts,) = db.rows(sql_file("load/count_rows"), id=file.file_id)
    names = ("rows_accepted", "rows_duplicate", "rows_quarantined", "rows_excluded")
    return dataclasses.replace(file, **dict(zip(names, counts, strict=True)))


def exclusion_counts(db: Database, file_ids: list[int]) -> dict[str, int]:
    """How many rows of these files each reason excludes, the commonest first."""
    query = """SELECT message, count(*) FROM store.exclusions
        WHERE file_id IN $ids GROUP BY ALL ORDER BY 2 DESC, 1"""
    return dict(db.rows(query, ids=file_ids))


def problems_of(db: Database, file_id: int, limit: int) -> pl.DataFrame:
    return db.frame(
        "SELECT row_number, split_part(patient_id, chr(31), 1) AS patient_id, column_name, value, "
        "message FROM store.quarantine "
        "WHERE file_id = $id ORDER BY row_number, column_name LIMIT $limit",
        id=file_id,
        limit=limit,
    )
