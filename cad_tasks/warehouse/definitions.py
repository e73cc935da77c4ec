"""Every version of every study, each with its own table of typed inputs."""

import functools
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
    # Of the study as it was first stored, so no revision changes it.
    digest: str
    # The run since which its scores have had these bands and labels.
    reworded_in: int = 0

    @property
    def inputs_table(self) -> str:
        return f"inputs.definition_{self.definition_id}"

    def follow_up_in(self, table: str, *more: str) -> str:
        """For a SELECT list that has the inputs too: any columns of follow-up, with commas."""
        names = ("follow_up_days", "died", *more) if self.study.has_follow_up else ()
        return "".join(f"{table}.{name}, " for name in names)

    def typed(self, stored: pl.DataFrame) -> pl.DataFrame:
        """Rows from the warehouse, where a category is plain text, as typed rows."""
        return stored.cast(input_schema(self.study))


def all_definitions(db: Database) -> dict[str, list[Definition]]:
    """Each study's versions, oldest first."""
    by_study: dict[str, list[Definition]] = {}
    for definition in _select(db, "true"):
        by_study.setdefault(definition.study.name, []).append(definition)
    return by_study


def definition_by_id(db: Database, definition_id: int, as_of_run: int | None = None) -> Definition:
    return _select(db, "definition_id = $id", as_of_run, id=definition_id)[0]


def newest_definition(db: Database, study: str) -> Definition | None:
    versions = _select(db, "study = $study", study=study)
    return versions[-1] if versions else None


def add_definition(db: Database, study: Study, version: int) -> Definition:
    definition = Definition(
        db.next_id("store.definitions", "definition_id"), version, study, study.digest
    )
    row = {"definition_id": definition.definition_id, "study": study.name, "version": version}
    db.insert("store.definitions", row | {"body": study.model_dump_json()})
    columns = (f'"{name}" {_SQL_TYPES[column.type]}' for name, column in study.columns.items())
    db.run(
        f"CREATE TABLE {definition.inputs_table} "
        f"(file_id INTEGER NOT NULL, row_number BIGINT NOT NULL, {', '.join(columns)})"
    )
    return definition


def revise(db: Database, definition: Definition, study: Study, run_id: int) -> Definition:
    """Store a change that leaves the version's meaning as it is."""
    row = {"definition_id": definition.definition_id, "run_id": run_id}
    rewords_scores = study.digest != definition.study.digest
    db.upsert(
        "store.revisions", row | {"body": study.model_dump_json(), "rewords_scores": rewords_scores}
    )
    return definition_by_id(db, definition.definition_id)


def _select(
    db: Database, condition: str, as_of_run: int | None = None, **parameters: object
) -> list[Definition]:
    rows = db.rows(
        f"""SELECT definition_id, version, coalesce(revised, body), body, coalesce(reworded_in, 0)
        FROM store.definitions LEFT JOIN (
            SELECT definition_id, arg_max(body, run_id) AS revised,
                max(run_id) FILTER (rewords_scores) AS reworded_in
            FROM store.revisions WHERE run_id <= coalesce($as_of_run, run_id) GROUP BY ALL
        ) USING (definition_id) WHERE {condition} ORDER BY 1""",
        as_of_run=as_of_run,
        **parameters,
    )
    return [
        Definition(definition_id, version, _parsed(body), _parsed(first).digest, reworded_in)
        for definition_id, version, body, first, reworded_in in rows
    ]


@functools.cache
def _parsed(body: str) -> Study:
    return Study.model_validate_json(body)
