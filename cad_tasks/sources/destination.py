"""Replaces the rows of a table in the hospital's database, in one transaction."""

from collections.abc import Iterable
from typing import Any

import polars as pl
import sqlalchemy as sa

from cad_tasks.core.errors import CadriskError
from cad_tasks.core.systems import Address, Destination
from cad_tasks.sources.databases import transaction

# A table without these is somebody else's, and was named by mistake.
_OUR_MARKS = {"patient_id", "risk"}


def replace_rows(
    destination: Destination, address: Address, schema: pl.Schema, batches: Iterable[pl.DataFrame]
) -> int:
    """The table itself stays, with its grants and views, and gets the columns that it has."""
    with transaction(address) as connection:
        table = _table(connection, destination, schema)
        columns = {c.name.lower(): c for c in table.columns if c.name.lower() in schema}
        if not columns.keys() >= _OUR_MARKS:
            raise CadriskError("it has no `patient_id` and `risk`, so it is no table of scores")
        old_rows, n_rows = table.delete(), 0
        if destination.study and "study" in columns:
            old_rows = old_rows.where(columns["study"] == destination.study)
        connection.execute(old_rows)
        for batch in batches:
            rows = batch.select(pl.col(name).alias(column.name) for name, column in columns.items())
            if rows.height:
                connection.execute(table.insert(), rows.to_dicts())
            n_rows += rows.height
    return n_rows


def _table(connection: sa.Connection, destination: Destination, schema: pl.Schema) -> sa.Table:
    name, metadata = destination.table, sa.MetaData(schema=destination.db_schema)
    if sa.inspect(connection).has_table(name, destination.db_schema):
        return sa.Table(name, metadata, autoload_with=connection, resolve_fks=False)
    table = sa.Table(name, metadata, *(sa.Column(k, _sql_type(v)) for k, v in schema.items()))
    table.create(connection)
    return table


def _sql_type(dtype: pl.DataType) -> sa.types.TypeEngine[Any]:
    if dtype.is_numeric():
        return sa.BigInteger() if dtype.is_integer() else sa.Double()
    if dtype.is_temporal():
        return sa.Date() if dtype == pl.Date else sa.DateTime()
    if dtype == pl.Boolean:
        return sa.Boolean()
    # Elsewhere text of no stated length is a large object, which cannot be joined on.
    return sa.Unicode(2000).with_variant(sa.Text(), "postgresql", "mysql", "mariadb")
