"""OMOP in a database. It is sent plain SELECTs, and only the listed records leave it."""

from collections.abc import Sequence
from typing import Any

import polars as pl
import sqlalchemy as sa

from cad_tasks.core.errors import CadriskError
from cad_tasks.sources import omop
from cad_tasks.sources.databases import stream
from cad_tasks.sources.staging import Staging

# The most that Oracle takes in one IN.
_LONGEST_LIST = 1000


def load_database(staging: Staging, connection: sa.Connection, schema: str | None) -> None:
    """First the codes that are in use, to learn which are listed, and then their records."""
    cdm = _Cdm(staging, connection, schema)
    for table in ("person", "death", "observation_period", "cdm_source"):
        cdm.copy(table)
    for table in omop.EVENTS:
        cdm.copy_codes(table)
    omop.find_terms(staging)
    in_use = "SELECT concept_id FROM terms_in_use WHERE concept_id IS NOT NULL"
    for some in _chunks(cdm.values(in_use)):
        cdm.copy("concept_ancestor", descendant_concept_id=some)
    for some in _chunks(
        cdm.values(f"{in_use} UNION SELECT ancestor_concept_id FROM concept_ancestor")
    ):
        cdm.copy("concept", concept_id=some)
    omop.match_terms(staging)

    listed = "FROM terms_in_use SEMI JOIN matches USING (term) WHERE"
    ids = cdm.values(f"SELECT concept_id {listed} concept_id IS NOT NULL")
    texts = cdm.values(f"SELECT DISTINCT source_value {listed} domain IS NOT NULL")
    for table, (prefix, *_) in omop.EVENTS.items():
        concept, source_concept, source_value = omop.coded_columns(prefix)
        staging.db.execute(f"TRUNCATE {table}")
        wanted = {concept: ids, source_concept: ids, source_value: texts}
        cdm.copy(table, **wanted, value_as_concept_id=ids)


class _Cdm:
    def __init__(self, staging: Staging, connection: sa.Connection, schema: str | None) -> None:
        self._staging, self._connection = staging, connection
        # Each table's columns by their lower-case names, since sites write them in either case.
        self._tables: dict[str, dict[str, sa.ColumnClause[Any]]] = {}
        inspector = sa.inspect(connection)
        for name in (*inspector.get_table_names(schema), *inspector.get_view_names(schema)):
            if name.lower() in omop.COLUMNS:
                headers = [each["name"] for each in inspector.get_columns(name, schema)]
                table = sa.table(name, *map(sa.column, headers), schema=schema)
                self._tables[name.lower()] = {column.name.lower(): column for column in table.c}
                omop.check_columns(name.lower(), set(self._tables[name.lower()]))
        if "person" not in self._tables:
            raise CadriskError("The database has no OMOP table `person`. Name the CDM's schema.")
        for name in omop.COLUMNS:
            omop.create_empty(staging, name)

    def values(self, query: str) -> list[Any]:
        return [value for (value,) in self._staging.db.sql(query).fetchall()]

    def copy(self, table: str, **any_of: Sequence[Any]) -> None:
        """The whole table, or the rows in which any of these columns has one of its values."""
        columns = self._columns(table, omop.COLUMNS[table])
        query = sa.select(*(column.label(name) for name, column in columns.items()))
        conditions = [
            columns[name].in_(sa.bindparam(None, some, expanding=True, literal_execute=True))
            for name, values in any_of.items()
            if name in columns
            for some in _chunks(values)
        ]
        if columns and (conditions or not any_of):
            self._insert(table, query.where(sa.or_(*conditions)) if conditions else query)

    def copy_codes(self, table: str) -> None:
        """One row for each way in which the table's records are coded."""
        concept, source_concept, source_value = omop.coded_columns(omop.EVENTS[table][0])
        names = (concept, source_concept, source_value, "value_as_concept_id")
        columns: dict[str, sa.ColumnElement[Any]] = dict(self._columns(table, names))
        if source_value in columns:
            is_mapped = columns[concept] != sa.literal_column("0")
            columns[source_value] = sa.case((is_mapped, None), else_=columns[source_value])
        if columns:
            self._insert(
                table, sa.select(*(c.label(name) for name, c in columns.items())).distinct()
            )

    def _columns(self, table: str, names: Sequence[str]) -> dict[str, sa.ColumnClause[Any]]:
        present = self._tables.get(table, {})
        return {name: present[name] for name in names if name in present}

    def _insert(self, table: str, query: sa.Executable) -> None:
        result = stream(self._connection, query)
        for batch in result.partitions():
            # As text, since drivers differ in their types. DuckDB casts it to the table's.
            rows = pl.DataFrame(
                pl.Series(name, [None if v in (None, "") else str(v) for v in values], pl.String)
                for name, values in zip(result.keys(), zip(*batch, strict=True), strict=True)
            )
            self._staging.db.register("batch", rows)
            self._staging.db.execute(f"INSERT INTO {table} BY NAME FROM batch")


def _chunks(values: Sequence[Any]) -> list[Sequence[Any]]:
    return [values[start : start + _LONGEST_LIST] for start in range(0, len(values), _LONGEST_LIST)]
