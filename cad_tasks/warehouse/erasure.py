"""Removes a patient from the warehouse, down to the bytes, and keeps them out."""

import dataclasses
import hashlib
import json
import re
import secrets
from pathlib import Path
from typing import Any

import polars as pl

from cad_tasks.core.atomic import replacing
from cad_tasks.core.escaping import replace_names
from cad_tasks.warehouse.database import Database, sql_file
from cad_tasks.warehouse.definitions import all_definitions
from cad_tasks.warehouse.files import FileRecord, save_file, select_files
from cad_tasks.warehouse.models import ModelRecord
from cad_tasks.warehouse.patients import AMBIGUOUS_ID, KEY_SEPARATOR
from cad_tasks.warehouse.rows import recounted

ERASED = "the patient was erased on request"
_MESSAGES = (
    ("audit", "reason"),
    ("findings", "message"),
    ("runs", "problems"),
    ("verdicts", "reasons"),
)


class Forgotten:
    """Salted digests of erased ids. They stay out of the snapshot, as a short id can be guessed."""

    def __init__(self, path: Path) -> None:
        self._path = path
        fresh = {"salt": secrets.token_hex(16), "digests": []}
        self._record: dict[str, Any] = json.loads(path.read_text()) if path.exists() else fresh

    def __bool__(self) -> bool:
        return bool(self._record["digests"])

    def add(self, patient_id: str, centre: str | None, header: str | None) -> None:
        """With a centre or a header, the id is still let in from other centres or under others."""
        name = f"{header}{KEY_SEPARATOR * 2}{patient_id}" if header else patient_id
        scopes = [f"{KEY_SEPARATOR}{each}" for each in (centre.lower(), "")] if centre else [""]
        salted = (self._record["salt"] + name + scope for scope in scopes)
        digests = {hashlib.sha256(text.encode()).hexdigest() for text in salted}
        self._record["digests"] = sorted({*self._record["digests"], *digests})
        with replacing(self._path) as partial:
            partial.write_text(json.dumps(self._record))

    def among(self, db: Database, names: pl.DataFrame) -> list[int]:
        """The row numbers of those `names` whose patient_id, centre and header were erased."""
        with db.registered(names=names):
            return db.column(
                """SELECT DISTINCT row_number FROM (
                    SELECT *, unnest([patient_id, header || chr(31) || chr(31) || patient_id]) AS id
                    FROM names)
                WHERE sha256($salt || id) IN $digests OR sha256(
                    $salt || id || chr(31) || coalesce(lower(centre), '')) IN $digests""",
                **self._record,
            )


def rows_of_patient(db: Database, study: str, key: str) -> pl.DataFrame:
    """With those that may be theirs or another centre's patient's."""
    return db.frame(
        """SELECT file_id, row_number FROM (
            SELECT file_id, row_number FROM store.patients_sent WHERE patient_id = $key
            UNION SELECT file_id, row_number FROM store.quarantine
                WHERE patient_id = split_part($key, chr(31), 1) AND message = $ambiguous
            UNION SELECT file_id, row_number FROM store.scores WHERE patient_id = $key)
        JOIN store.files USING (file_id) WHERE study = $study""",
        study=study,
        key=key,
        ambiguous=AMBIGUOUS_ID,
    )


def patients_in_rows(db: Database, rows: pl.DataFrame) -> list[tuple[str, str, str | None]]:
    """The study, key and centre of each of these rows that has an id."""
    with db.registered(wanted=rows.select("file_id", "row_number")):
        return db.rows(
            """SELECT DISTINCT study, patient_id, centre FROM store.patients_sent
            JOIN wanted USING (file_id, row_number) JOIN store.files USING (file_id)
            WHERE patient_id IS NOT NULL"""
        )


def rows_read_with_id(db: Database, patient_id: str) -> pl.DataFrame:
    """The `file_id` and `row_number` of each, whatever its study or centre."""
    return db.frame(
        """SELECT DISTINCT file_id, row_number FROM store.patients_sent
        WHERE split_part(patient_id, chr(31), 1) = $id""",
        id=patient_id,
    )


def stand_in_names(db: Database, erased: list[FileRecord]) -> dict[str, str]:
    """What to call these files. Another file's name that holds one of theirs stands for itself."""
    stand_ins = {file.file_name: f"file {file.file_id}" for file in erased}
    every = db.column("SELECT DISTINCT file_name FROM store.files")
    return {name: name for name in every if any(own in name for own in stand_ins)} | stand_ins


def erase_file_names(db: Database, erased: list[FileRecord]) -> None:
    """The first release wrote every name into its messages."""
    if not (names := stand_in_names(db, erased)):
        return
    for table, column in _MESSAGES:
        for text in db.column(f"SELECT DISTINCT {column} FROM store.{table} WHERE {column} <> ''"):
            if (new := replace_names(text, names)) != text:
                query = f"UPDATE store.{table} SET {column} = $new WHERE {column} = $old"
                db.run(query, new=new, old=text)
    for file in select_files(db, "len(notes) > 0"):
        if (notes := [replace_names(note, names) for note in file.notes]) != file.notes:
            save_file(db, dataclasses.replace(file, notes=notes))
    db.run(
        """UPDATE store.files SET file_name = 'file ' || file_id, name_may_travel = false
        WHERE file_id IN $ids""",
        ids=[file.file_id for file in erased],
    )


def erase_from_reasons(db: Database, patient_id: str, stand_in: str) -> None:
    """An analyst may have named the patient when they said why they did something."""
    for table, column in (("audit", "reason"), ("findings", "acknowledgement")):
        db.run(
            f"UPDATE store.{table} SET {column} = regexp_replace({column}, $word, $stand_in, 'g')",
            word=rf"\b{re.escape(patient_id)}\b",
            stand_in=stand_in,
        )


def models_fitted_on(db: Database, rows: pl.DataFrame) -> list[ModelRecord]:
    query = """FROM store.models WHERE training_id IN (
        SELECT training_id FROM store.training_rows JOIN erased USING (file_id, row_number))"""
    with db.registered(erased=rows):
        return db.records(ModelRecord, query)


def erase_rows(db: Database, rows: pl.DataFrame) -> None:
    """Each row becomes a quarantined one with no id or value, so the counts still add up."""
    inputs = [each.inputs_table for versions in all_definitions(db).values() for each in versions]
    with db.registered(erased=rows):
        for table in (
            "store.rows",
            "store.quarantine",
            "store.exclusions",
            "store.later_exclusions",
            "store.refused_rows",
            "store.scores",
            "store.shadow_scores",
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
