"""Removes a patient from the warehouse, down to the bytes, and keeps them out."""

import hashlib
import json
import secrets
from pathlib import Path
from typing import Any

import polars as pl

from cad_tasks.core.atomic import replacing
from cad_tasks.warehouse.database import Database, sql_file
from cad_tasks.warehouse.definitions import all_definitions
from cad_tasks.warehouse.files import save_file, select_files
from cad_tasks.warehouse.rows import recounted

ERASED = "the patient was erased on request"


class Forgotten:
    """Salted digests of erased ids. They stay out of the snapshot, as a short id can be guessed."""

    def __init__(self, path: Path) -> None:
        self._path = path
        fresh = {"salt": secrets.token_hex(16), "digests": []}
        self._record: dict[str, Any] = json.loads(path.read_text()) if path.exists() else fresh

    def add(self, patient_id: str) -> None:
        digest = hashlib.sha256((self._record["salt"] + patient_id).encode()).hexdigest()
        self._record["digests"] = sorted({*self._record["digests"], digest})
        with replacing(self._path) as partial:
            partial.write_text(json.dumps(self._record))

    def among(self, db: Database, rows: pl.DataFrame) -> list[int]:
        """The row numbers of those `rows` whose patient_id was erased."""
        if not self._record["digests"]:
            return []
        with db.registered(candidates=rows):
            return db.column(
                "SELECT row_number FROM candidates WHERE sha256($salt || patient_id) IN $digests",
                **self._record,
            )


def rows_of_patient(db: Database, patient_id: str) -> pl.DataFrame:
    return db.frame(
        """SELECT file_id, row_number FROM store.rows WHERE patient_id = $id
        UNION SELECT file_id, row_number FROM store.quarantine WHERE patient_id = $id
        UNION SELECT file_id, row_number FROM store.exclusions WHERE patient_id = $id
        UNION SELECT file_id, row_number FROM store.scores WHERE patient_id = $id""",
        id=patient_id,
    )


def models_holding(db: Database, rows: pl.DataFrame) -> list[int]:
    """The models that keep their training rows, and were fitted on any of `rows`."""
    with db.registered(erased=rows):
        return db.column(
            """SELECT model_id FROM store.models WHERE holds_patients AND suite_id IN (
                SELECT suite_id FROM store.training_rows JOIN erased USING (file_id, row_number))"""
        )


def erase_rows(db: Database, rows: pl.DataFrame) -> None:
    """Each row becomes a quarantined one with no id or value, so the counts still add up."""
    inputs = [each.inputs_table for versions in all_definitions(db).values() for each in versions]
    with db.registered(erased=rows):
        for table in (
            "store.rows",
            "store.quarantine",
            "store.exclusions",
            "store.scores",
            "store.training_rows",
            *inputs,
        ):
            db.run(
                f"DELETE FROM {table} AS kept USING erased "
                "WHERE kept.file_id = erased.file_id AND kept.row_number = erased.row_number"
            )
        db.run(sql_file("queries/after_erasure"), message=ERASED)
    for file in select_files(db, "file_id IN $ids", ids=rows["file_id"].to_list()):
        save_file(db, recounted(db, file))
