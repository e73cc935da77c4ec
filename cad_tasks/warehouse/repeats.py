"""Points out staged rows that seem to be patients who have been sent before."""

import math

import polars as pl

from cad_tasks.warehouse.database import Database, sql_file
from cad_tasks.warehouse.files import FileRecord, file_by_id

# Without ids, a file is pointed out when an earlier one holds more than this share of its rows.
LARGELY = 0.5
# A study's columns are correlated, so honest twins are commoner than independence would have it.
TIMES_CHANCE = 20
SAMPLE_ROWS = 10_000


def repetition_notes(db: Database, file: FileRecord, inputs: list[str]) -> list[str]:
    parameters = {"file_id": file.file_id, "study": file.study, "role": file.role}
    if db.value("SELECT count(patient_id) = 0 FROM staged"):
        return [
            f"It has no patient ids, and {share:.0%} of its rows are also in {other.label}. "
            "If these patients were sent twice, withdraw one of the two files."
            for file_id, share in db.rows(sql_file("load/repeated_file"), **parameters)
            if share > LARGELY and (other := file_by_id(db, file_id))
        ]
    if not inputs or not db.value(sql_file("load/repeated_digests")):
        return []
    ((n_repeats, first_row, n_sent),) = db.rows(sql_file("load/repeated_rows"), **parameters)
    if not n_repeats or n_repeats <= TIMES_CHANCE * _repeats_by_chance(db, inputs, n_sent):
        return []
    return [
        f"In {n_repeats:,} of its rows, first in row {first_row}, every value repeats an earlier "
        "row that has a different id. Check that no patient was copied, or sent under two ids."
    ]


def _repeats_by_chance(db: Database, inputs: list[str], n_sent: int) -> float:
    """With few and coarse columns, many patients do look alike."""
    sample = db.frame(f"FROM staged LIMIT {SAMPLE_ROWS}").select(inputs)
    agreements = sample.select(((pl.all().unique_counts() / pl.len()) ** 2).sum()).row(0)
    n_pairs: int = db.value("SELECT count(*) FROM staged") * n_sent
    return n_pairs * float(math.prod(agreements)) / 2
