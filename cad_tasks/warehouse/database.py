"""A DuckDB connection, with the few ways in which the warehouse talks to it."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import duckdb

from cad_tasks import SHIPPED

if TYPE_CHECKING:
    import polars as pl
    from _typeshed import DataclassInstance

RecordT = TypeVar("RecordT", bound="DataclassInstance")

SQL = SHIPPED / "sql"

# A hospital cannot download extensions, and nothing may call home.
OFFLINE: dict[str, Any] = {"autoinstall_known_extensions": False}
# Past this, DuckDB spills to disk, so that a writer's memory does not grow with the file.
MEMORY_LIMIT = "700MB"
# Lets older clients, such as the driver in a BI tool, open the snapshot.
STORAGE_VERSION = "v1.0.0"


def now() -> datetime:
    """The time as the warehouse keeps it: UTC, with no zone, which any client can read."""
    return datetime.now(UTC).replace(tzinfo=None)


def sql_file(name: str) -> str:
    return (SQL / f"{name}.sql").read_text("utf-8")


def literal(text: str) -> str:
    """Text for the few statements that take no parameters."""
    return "'" + text.replace("'", "''") + "'"


def _select(row: Mapping[str, object]) -> str:
    return "SELECT " + ", ".join(f'${name} AS "{name}"' for name in row)


@contextlib.contextmanager
def _interruptible() -> Iterator[None]:
    """If a signal's handler raises during a query, DuckDB raises an ordinary error in its place."""
    try:
        yield
    except RuntimeError as error:
        if str(error) == "Query interrupted":
            raise KeyboardInterrupt from None
        raise


class _ReleasableFrame:
    """A frame that can be taken back. DuckDB holds what it is given until the transaction ends,
    which would keep every batch of a file in memory."""

    def __init__(self, frame: pl.DataFrame) -> None:
        self.table = frame.to_arrow()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self.table.__arrow_c_stream__(requested_schema)


class Database:
    """Statements name their parameters as `$name`, and frames as tables."""

    def __init__(self, path: Path, read_only: bool = False) -> None:
        self.path = path
        self._read_only = read_only
        self._connection = self._connect()

    @_interruptible()
    def _connect(self) -> duckdb.DuckDBPyConnection:
        config = OFFLINE | {"storage_compatibility_version": STORAGE_VERSION}
        if not self._read_only:
            config["memory_limit"] = MEMORY_LIMIT
        connection = duckdb.connect(self.path, self._read_only, config)
        connection.execute(
            "SET enable_progress_bar = false; SET python_enable_replacements = false"
        )
        # Parsing takes an eighth of the time of a small file's statements, which never change.
        self._statements_of = functools.lru_cache(256)(connection.extract_statements)
        return connection

    def bound_memory(self) -> None:
        """A reader's memory is not bounded unless it asks, as it may be unable to spill."""
        self.run(f"SET memory_limit = {literal(MEMORY_LIMIT)}")

    @contextlib.contextmanager
    def on_one_thread(self) -> Iterator[None]:
        """For batches that other threads work on meanwhile. They then keep their order, and an
        insert that ends in the middle of a row group is not written twice."""
        self.run("SET threads = 1")
        yield
        # After an error the transaction is dead, and reconnecting resets it instead.
        self.run("RESET threads")

    def close(self) -> None:
        self._connection.close()

    @contextlib.contextmanager
    def closed(self) -> Iterator[None]:
        """Leave the file whole on disk, with no log beside it, for as long as the block lasts."""
        try:
            self.run("CHECKPOINT")
            self.close()
            yield
        finally:
            self.reconnect()

    def reconnect(self) -> None:
        self.close()
        self._connection = self._connect()

    @contextlib.contextmanager
    def transaction(self) -> Iterator[None]:
        try:
            self.run("BEGIN")
            yield
            self.run("COMMIT")
        except BaseException:
            # Closing rolls back, and also revives a database that a full disk has invalidated.
            self.reconnect()
            raise

    @_interruptible()
    def run(self, sql: str, **parameters: object) -> duckdb.DuckDBPyConnection:
        """Run each statement with the parameters that it names. The last one's rows can be read."""
        for statement in self._statements_of(sql):
            wanted = {
                name: parameters[name] for name in statement.named_parameters & set(parameters)
            }
            self._connection.execute(statement, wanted or None)
        return self._connection

    @contextlib.contextmanager
    def registered(self, **frames: pl.DataFrame) -> Iterator[None]:
        """Let statements read each frame as a table of that name."""
        releasable = {name: _ReleasableFrame(frame) for name, frame in frames.items()}
        for name, frame in releasable.items():
            self._connection.register(name, frame)
        yield
        # After an error the transaction is dead, and reconnecting forgets the frames instead.
        for name, frame in releasable.items():
            self._connection.unregister(name)
            del frame.table

    @_interruptible()
    def frame(self, sql: str, **parameters: object) -> pl.DataFrame:
        frame: pl.DataFrame = self._connection.sql(sql, params=parameters or None).pl()
        return frame

    @_interruptible()
    def rows(self, sql: str, **parameters: object) -> list[tuple[Any, ...]]:
        return self.run(sql, **parameters).fetchall()

    def column(self, sql: str, **parameters: object) -> list[Any]:
        return [row[0] for row in self.rows(sql, **parameters)]

    def value(self, sql: str, **parameters: object) -> Any:
        """The first cell, or None where there is no row."""
        return next(iter(self.column(sql, **parameters)), None)

    def records(self, kind: type[RecordT], sql: str, **parameters: object) -> list[RecordT]:
        """Each row as a dataclass, whose fields pick the columns."""
        names = ", ".join(f'"{field.name}"' for field in dataclasses.fields(kind))
        return [kind(*row) for row in self.rows(f"SELECT {names} FROM ({sql})", **parameters)]

    def record(self, kind: type[RecordT], sql: str, **parameters: object) -> RecordT | None:
        return next(iter(self.records(kind, sql, **parameters)), None)

    def insert(self, table: str, row: Mapping[str, object]) -> None:
        self.run(f"INSERT INTO {table} BY NAME {_select(row)}", **row)

    def upsert(self, table: str, row: Mapping[str, object]) -> None:
        """Insert the row, or update the one that has its primary key."""
        self.run(f"INSERT OR REPLACE INTO {table} BY NAME {_select(row)}", **row)

    def update(self, table: str, key: str, **row: object) -> None:
        """Change the row that has this value of `key`."""
        changes = ", ".join(f'"{name}" = ${name}' for name in row if name != key)
        self.run(f"UPDATE {table} SET {changes} WHERE {key} = ${key}", **row)

    def append(self, table: str, frame: pl.DataFrame, **constants: object) -> None:
        """Insert a frame by its column names, with the same `constants` in every row."""
        columns = "".join(f', ${name} AS "{name}"' for name in constants)
        with self.registered(incoming=frame):
            self.run(f"INSERT INTO {table} BY NAME SELECT *{columns} FROM incoming", **constants)

    def next_id(self, table: str, column: str) -> int:
        """There is one writer at a time, so ids need no sequence, and a crash leaves no gap."""
        return int(self.value(f"SELECT coalesce(max({column}), 0) + 1 FROM {table}"))
