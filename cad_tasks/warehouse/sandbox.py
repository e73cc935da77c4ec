"""A warehouse in memory, to try a load in. It reads the snapshot in place, and changes nothing."""

import contextlib
import os
import uuid
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from cad_tasks.core.workspace import Workspace
from cad_tasks.warehouse.database import Database, literal, sql_file
from cad_tasks.warehouse.views import refresh_views

# A load writes to these. Every other table is a view of the snapshot's.
_TAKEN_WHOLE = ("audit", "definitions", "revisions", "files", "expectation_results")
_TAKEN_IN_PART = ("rows", "quarantine", "exclusions", "refused_rows")
# Scoring writes to these as well.
_TAKEN_TO_SCORE = ("champions", "findings")
_EMPTIED_TO_SCORE = ("scores", "reasons", "drift")
# All that a load can be compared with: its own patients, and the rows with outcomes.
_BEARS_ON_THE_FILE = """file_id IN (SELECT file_id FROM store.files WHERE study = $study) AND (
    file_id IN (SELECT file_id FROM store.files WHERE role <> 'scoring')
    OR (file_id, row_number) IN (SELECT (file_id, row_number) FROM snapshot.store.training_rows)
    OR coalesce(split_part(patient_id, chr(31), 1), '')
        IN (SELECT coalesce(patient_id, '') FROM ids))"""


@contextlib.contextmanager
def open_sandbox(
    workspace: Workspace, study: str, ids: pl.DataFrame, will_score: bool = False
) -> Iterator[Database]:
    """For a file of `study` whose rows have these `ids`. To score in, it starts with no scores."""
    name = Path(f":memory:{uuid.uuid4().hex}")
    # The first connection keeps it alive while the second reconnects after a refusal.
    with contextlib.closing(Database(name)), contextlib.closing(Database(name)) as db:
        if os.access(workspace.scratch, os.W_OK):
            db.run(f"SET temp_directory = {literal(str(workspace.scratch / name.name[-8:]))}")
        else:
            db.run("SET temp_directory = ''; RESET memory_limit")
        db.run(sql_file("schema"))
        if workspace.snapshot.exists():
            db.run(f"ATTACH {literal(str(workspace.snapshot))} AS snapshot (READ_ONLY)")
            with db.registered(ids=ids):
                _lay_over_snapshot(db, study, will_score)
        refresh_views(db, with_public=will_score)
        yield db


def _lay_over_snapshot(db: Database, study: str, will_score: bool) -> None:
    whole = _TAKEN_WHOLE + _TAKEN_TO_SCORE * will_score
    writable = ("format", *whole, *_TAKEN_IN_PART, *_EMPTIED_TO_SCORE * will_score)
    for table in whole:
        db.run(f"INSERT INTO store.{table} BY NAME FROM snapshot.store.{table}")
    for table in _TAKEN_IN_PART:
        taken = f"FROM snapshot.store.{table} WHERE {_BEARS_ON_THE_FILE}"
        db.run(f"INSERT INTO store.{table} BY NAME {taken}", study=study)
    tables = "SELECT schema_name, table_name FROM duckdb_tables() WHERE database_name = 'snapshot'"
    for schema, table in db.rows(tables):
        if schema == "inputs":
            db.run(
                f"""CREATE TABLE inputs.{table} AS FROM snapshot.inputs.{table} AS inputs
                SEMI JOIN store.rows
                    ON source_file_id = inputs.file_id AND source_row_number = inputs.row_number"""
            )
        elif table not in writable:
            db.run(f"DROP TABLE store.{table}")
            db.run(f"CREATE VIEW store.{table} AS FROM snapshot.store.{table}")
