"""Who a row is about, when centres number their patients each in their own way.

The private tables' `patient_id` is a key: the id itself or, for a second centre's patient with that
id, the id, a separator and the centre. So joins need one column. The public views show the id.
"""

from cad_tasks.study.definition import Study
from cad_tasks.warehouse.database import Database, sql_file

# ASCII's unit separator, which SQL files write as chr(31).
KEY_SEPARATOR = "\x1f"
AMBIGUOUS_ID = "patient_id fits patients of several centres: add a centre column"

_SAME_PATIENT = """sent.patient_id = patient_keys.patient_id
    AND lower(sent.centre) IS NOT DISTINCT FROM patient_keys.centre"""


def ids_are_shared(db: Database, study: Study) -> bool:
    """Whether one id is one patient at every centre."""
    if study.identity.ids_are_shared is not None:
        return study.identity.ids_are_shared
    return bool(db.value("SELECT true FROM store.shared_ids WHERE study = $s", s=study.name))


def centres_of(db: Database, study: str) -> list[str]:
    return db.column(
        """SELECT DISTINCT centre FROM store.rows JOIN store.files USING (file_id)
        WHERE study = $study AND role = 'training' AND centre IS NOT NULL""",
        study=study,
    )


def assign_keys(db: Database, study: Study, file_id: int) -> None:
    """Turn a staged file's ids into keys, and quarantine the rows that fit several patients."""
    has_centres = """SELECT EXISTS (FROM staged WHERE centre IS NOT NULL)
        OR EXISTS (FROM store.patients_sent WHERE centre IS NOT NULL)"""
    if not db.value(has_centres) or ids_are_shared(db, study):
        return
    db.run(sql_file("load/patient_keys"), study=study.name, file_id=file_id)
    db.run(
        f"""INSERT INTO store.quarantine BY NAME
        SELECT $file_id AS file_id, row_number, sent.patient_id, examined_on,
            'patient_id' AS column_name, $message AS message
        FROM staged AS sent JOIN patient_keys ON {_SAME_PATIENT} WHERE key IS NULL;
        DELETE FROM staged AS sent USING patient_keys WHERE {_SAME_PATIENT} AND key IS NULL""",
        file_id=file_id,
        message=AMBIGUOUS_ID,
    )
    for table in ("staged", "store.quarantine", "store.exclusions", "store.refused_rows"):
        of_file = "true" if table == "staged" else "sent.file_id = $file_id"
        db.run(
            f"""UPDATE {table} AS sent SET patient_id = key FROM patient_keys
            WHERE {of_file} AND {_SAME_PATIENT} AND key <> sent.patient_id""",
            file_id=file_id,
        )


def rows_with_id(db: Database, patient_id: str) -> list[tuple[str, str, str | None]]:
    """Each study, key and centre under which an id has been sent."""
    return db.rows(
        """SELECT DISTINCT study, patient_id, centre FROM (
            FROM store.patients_sent
            UNION ALL BY NAME SELECT file_id, patient_id, centre FROM store.scores)
        JOIN store.files USING (file_id) WHERE split_part(patient_id, chr(31), 1) = $id""",
        id=patient_id,
    )


def ids_like_numbers(db: Database, study: str | None = None) -> list[str]:
    """Those stored with a decimal point, a thousands separator or an exponent."""
    return db.column(
        """SELECT DISTINCT split_part(patient_id, chr(31), 1) AS id
        FROM store.patients_sent JOIN store.files USING (file_id)
        WHERE study = coalesce($study, study) AND regexp_matches(patient_id, $pattern)""",
        study=study,
        pattern=rf"^[0-9]+[., '’eE][0-9., '’eE+]+($|{KEY_SEPARATOR})",
    )


def lengths_of_hexadecimal_ids(db: Database, study: str) -> list[int]:
    """Of those that no number could be taken for."""
    return db.column(
        """SELECT DISTINCT length(split_part(patient_id, chr(31), 1))
        FROM store.patients_sent JOIN store.files USING (file_id)
        WHERE study = $study AND regexp_matches(patient_id, $pattern)""",
        study=study,
        pattern=rf"^[0-9e]*[a-df][0-9a-f]*($|{KEY_SEPARATOR})",
    )


def count_patients(db: Database, file_id: int) -> int:
    """A row with no id counts as a patient of its own, unless its file has ids."""
    query = """SELECT coalesce(nullif(count(DISTINCT patient_id), 0), count(DISTINCT row_number))
        FROM (FROM store.patients_sent WHERE file_id = $id LIMIT 100000)"""
    return int(db.value(query, id=file_id))


def has_id_among(db: Database, file_id: int, texts: list[str]) -> bool:
    query = """SELECT EXISTS (FROM store.patients_sent WHERE file_id = $id
        AND lower(split_part(patient_id, chr(31), 1)) IN (SELECT unnest($texts::VARCHAR[])))"""
    return bool(db.value(query, id=file_id, texts=texts))
