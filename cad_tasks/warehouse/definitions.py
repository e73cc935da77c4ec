"""Every version of every study, each with its own table of typed inputs."""

from dataclasses import dataclass

import polars as pl

from cad_tasks.study.definition import Study
from cad_tasks.study.frames import input_schema
from cad_tasks.warehouse.database import Database

_SQL_TYPES = {"number": "DOUBLE", "flag": "BOOLEAN", "category": "VARCHAR", "date": "DATE"}


@dataclass(frozen=True)
class Definition:
    definition_id: int
    version: int
    study: Study

    @property
    def inputs_table(self) -> str:
        return f"inputs.definition_{self.definition_id}"

    def typed(self, stored: pl.DataFrame) -> pl.DataFrame:
        """Rows from the warehouse, where a category is plain text, as typed rows."""
        return stored.cast(input_schema(self.study))


def all_definitions(db: Database) -> dict[str, list[Definition]]:
    """Each study's versions, oldest first."""
    by_study: dict[str, list[Definition]] = {}
    for definition in _select(db, "true"):
        by_study.setdefault(definition.study.name, []).append(definition)
    return by_study


def definition_by_id(db: Database, definition_id: int) -> Definition:
    return _select(db, "definition_id = $id", id=definition_id)[0]


def newest_definition(db: Database, study: str) -> Definition | None:
    versions = _select(db, "study = $study", study=study)
    return versions[-1] if versions else None


def add_definition(db: Database, study: Study, version: int) -> Definition:
    definition = Definition(db.next_id("store.definitions", "definition_id"), version, study)
    row = {"definition_id": definition.definition_id, "study": study.name, "version": version}
    db.insert("store.definitions", row | {"body": study.model_dump_json()})
    columns = (f'"{name}" {_SQL_TYPES[column.type]}' for name, column in study.columns.items())
    db.run(
        f"CREATE TABLE {definition.inputs_table} "
        f"(file_id INTEGER NOT NULL, row_number BIGINT NOT NULL, {', '.join(columns)})"
    )
    return definition


def revise(db: Database, definition: Definition, study: Study) -> Definition:
    """Store a change that leaves the version's meaning as it is."""
    db.run(
        "UPDATE store.definitions SET body = $body WHERE definition_id = $id",
        body=study.model_dump_json(),
        id=definition.definition_id,
    )
    return Definition(definition.definition_id, definition.version, study)


def _select(db: Database, condition: str, **parameters: object) -> list[Definition]:
    rows = db.rows(
        f"SELECT definition_id, version, body FROM store.definitions WHERE {condition} ORDER BY 1",
        **parameters,
    )
    return [
        Definition(definition_id, version, Study.model_validate_json(body))
        for definition_id, version, body in rows
    ]
