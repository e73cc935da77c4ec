"""The analysts' copy of the warehouse. A reader blocks a DuckDB writer, so they never share."""

import contextlib
import shutil
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import duckdb

from cad_tasks.core.atomic import replacing
from cad_tasks.core.errors import CadriskError
from cad_tasks.warehouse.database import Database

OWNER_MAY_READ = 0o400


def publish(db: Database, snapshot: Path) -> None:
    """Replace the snapshot. Whoever has the old one open goes on reading it."""
    with db.closed(), replacing(snapshot) as partial:
        partial.touch(0o600)
        shutil.copyfile(db.path, partial)
        partial.chmod(OWNER_MAY_READ)
        # Left by a client that opened it for writing, and would be replayed over the new file.
        snapshot.with_name(f"{snapshot.name}.wal").unlink(missing_ok=True)


def is_current(db: Database, snapshot: Path) -> bool:
    """Whether the snapshot lacks nothing but the record of runs that changed nothing.

    Every change that an analyst could see adds a row somewhere, if only to the audit.
    """
    state = """SELECT version, views_digest,
        (SELECT count(*) FROM store.runs WHERE status = 'failed' OR command = 'run'),
        (SELECT count(*) FROM store.open_findings),
        (SELECT count(*) FROM store.files),
        (SELECT list(estimated_size ORDER BY schema_name, table_name) FROM duckdb_tables()
            WHERE NOT temporary AND table_name NOT IN ('runs', 'inbox', 'files'))
        FROM store.format"""
    with contextlib.suppress(CadriskError, duckdb.Error), open_snapshot(snapshot) as published:
        return published.rows(state) == db.rows(state)
    return False


@contextlib.contextmanager
def open_snapshot(snapshot: Path) -> Iterator[Database]:
    if not snapshot.exists():
        raise CadriskError(f"There is no {snapshot.name} yet. `cadrisk run` publishes it.")
    with contextlib.closing(Database(snapshot, read_only=True)) as db:
        yield db


@contextlib.contextmanager
def query_snapshot(
    snapshot: Path, query: str, **parameters: object
) -> Iterator[tuple[list[str], Iterator[tuple[Any, ...]]]]:
    """An analyst's own query: its columns, and its rows as they come."""
    with open_snapshot(snapshot) as db:
        try:
            result = db.run(query, **parameters)
            batches = iter(lambda: result.fetchmany(10_000), [])
            yield [column[0] for column in result.description or []], chain.from_iterable(batches)
        except duckdb.Error as error:
            # DuckDB may quote a cell, but only to the person who asked for it.
            raise CadriskError(str(error)) from None
