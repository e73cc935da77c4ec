"""The record of each validation, which holds figures and no patient."""

from dataclasses import asdict, dataclass
from datetime import datetime

import polars as pl

from cad_tasks.warehouse.database import Database
from cad_tasks.warehouse.definitions import Definition


@dataclass(frozen=True)
class ValidationRecord:
    """A row of `store.validations`, where the columns are explained."""

    validation_id: int
    study: str
    model_id: int | None
    run_id: int
    validated_at: datetime
    file_name: str | None
    sha256: str
    n_left_out: int
    assessment: str


def next_validation_id(db: Database) -> int:
    return db.next_id("store.validations", "validation_id")


def add_validation(db: Database, validation: ValidationRecord) -> None:
    db.insert("store.validations", asdict(validation))


def patients_learnt_from(
    db: Database, definition: Definition, suite_id: int | None
) -> pl.DataFrame:
    """Each one's key and inputs, even if a later version of the study has set the row aside."""
    rows = db.frame(
        f"""SELECT DISTINCT ON (file_id, row_number) patient_id, inputs.*
        FROM store.training_rows
        JOIN {definition.inputs_table} AS inputs USING (file_id, row_number)
        LEFT JOIN store.patients_sent USING (file_id, row_number)
        WHERE training_rows.suite_id = $id""",
        id=suite_id,
    )
    return definition.typed(rows)
