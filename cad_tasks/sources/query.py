"""A source's own query, written as a CSV file batch by batch."""

import csv
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import sqlalchemy as sa

from cad_tasks.core.atomic import replacing
from cad_tasks.core.errors import CadriskError
from cad_tasks.core.systems import Address
from cad_tasks.sources.databases import read_only, stream

BEFORE_ANY_RECORD = datetime.fromisoformat("1900-01-01")


@dataclass(frozen=True)
class Fetched:
    n_rows: int
    # By the database's clock, which is the one that stamps its rows.
    next_since: datetime


def fetch(address: Address, query: str, since: datetime | None, path: Path) -> Fetched:
    """The file appears whole or not at all, and not at all if there are no rows."""
    statement = _statement(query, since or BEFORE_ANY_RECORD)
    with read_only(address) as connection:
        # A clock that ticks in seconds gives this very time to rows written just afterwards.
        started = connection.execute(sa.select(sa.func.current_timestamp())).scalar_one()
        next_since = started - timedelta(microseconds=1)
        result = stream(connection, statement)
        batches = result.partitions()
        batch, n_rows = next(batches, None), 0
        if batch:
            with (
                replacing(path) as partial,
                partial.open("w", newline="", encoding="utf-8") as file,
            ):
                writer = csv.writer(file)
                writer.writerow(result.keys())
                while batch:
                    writer.writerows(batch)
                    n_rows += len(batch)
                    batch = next(batches, None)
    return Fetched(n_rows, next_since)


def _statement(query: str, since: datetime) -> sa.TextClause:
    # SQLAlchemy sees no parameter just before PostgreSQL's cast, and Oracle takes no semicolon.
    statement = sa.text(query.replace(":since::", "(:since)::").rstrip("; \t\r\n"))
    parameters = statement.compile().params
    if unknown := [name for name in parameters if name != "since"]:
        raise CadriskError(f"its query may use `:since`, but not `:{unknown[0]}`")
    return statement.bindparams(since=since) if parameters else statement
