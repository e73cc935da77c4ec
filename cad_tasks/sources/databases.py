"""Connections to a hospital's databases. Their errors quote values, so none is passed on."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from cad_tasks.core.errors import CadriskError, TransientError
from cad_tasks.core.systems import Address

BATCH_ROWS = 10_000

# SQL Server has no such statement, so there only the account's rights forbid a write.
_READ_ONLY = {
    "sqlite": "PRAGMA query_only = ON",
    **dict.fromkeys(("postgresql", "oracle", "mysql", "mariadb"), "SET TRANSACTION READ ONLY"),
}
_EXTRAS = {"psycopg": "postgresql", "oracledb": "oracle", "pymssql": "sqlserver"}
# By the standard SQLSTATE or its class.
_CAUSES = {
    "25006": "the query tried to write",
    "42501": "the account lacks a right that it needs",
    "42601": "the query's syntax is wrong",
    "42703": "a column does not exist",
    "42P01": "a table does not exist",
    "3F000": "a schema does not exist",
    "22": "a value does not fit its type",
    "23": "a row breaks one of the table's constraints",
    "42": "the query is not valid",
}


@contextlib.contextmanager
def read_only(address: Address) -> Iterator[sa.Connection]:
    """One transaction, which is never committed."""
    url = _url(address)
    if url.get_backend_name() == "sqlite" and _is_missing_file(url):
        raise TransientError(f"there is no file {url.database}")
    with _connect(url) as connection:
        if statement := _READ_ONLY.get(connection.dialect.name):
            connection.exec_driver_sql(statement)
        yield connection


@contextlib.contextmanager
def transaction(address: Address) -> Iterator[sa.Connection]:
    """Committed if the block ends well."""
    with _connect(_url(address)) as connection, connection.begin():
        yield connection


def stream(connection: sa.Connection, query: sa.Executable) -> sa.Result[*tuple[Any, ...]]:
    """Its `partitions` hold one batch of rows in memory at a time."""
    return connection.execute(query, execution_options={"yield_per": BATCH_ROWS})


def _url(address: Address) -> sa.URL:
    try:
        url = sa.make_url(address.url)
    except (sa.exc.ArgumentError, ValueError):
        raise CadriskError("its address is not one of SQLAlchemy's URLs") from None
    if url.get_backend_name() != "sqlite":
        return url.set(password=address.password)
    is_path = url.database and "uri" not in url.query
    return url.set(database=str(address.folder / str(url.database))) if is_path else url


def _is_missing_file(url: sa.URL) -> bool:
    """SQLite would make an empty database in its place."""
    return "uri" not in url.query and not Path(url.database or "").is_file()


@contextlib.contextmanager
def _connect(url: sa.URL) -> Iterator[sa.Connection]:
    engine = _engine(url)
    try:
        connection = engine.connect()
    except sa.exc.DBAPIError:
        where = url.host or url.database
        raise TransientError(f"{where} does not answer, or has refused the login") from None
    try:
        with connection:
            yield connection
    except sa.exc.SQLAlchemyError as error:
        raise _redacted(error) from None


def _engine(url: sa.URL) -> sa.Engine:
    try:
        return sa.create_engine(url, poolclass=sa.NullPool, hide_parameters=True)
    except sa.exc.NoSuchModuleError:
        raise CadriskError(f"SQLAlchemy knows no database `{url.drivername}`") from None
    except ImportError:
        driver = url.get_driver_name()
        extra = f": it comes with cadrisk's extra `{_EXTRAS[driver]}`" if driver in _EXTRAS else ""
        raise CadriskError(f"its driver, `{driver}`, is not installed{extra}") from None


def _redacted(error: sa.exc.SQLAlchemyError) -> CadriskError:
    if not isinstance(error, sa.exc.DBAPIError):
        return CadriskError(f"the query could not be run ({type(error).__name__})")
    if error.connection_invalidated:
        return TransientError("the connection was lost")
    state = getattr(error.orig, "sqlstate", None) or ""
    code = state or getattr(error.orig, "sqlite_errorname", None) or type(error.orig).__name__
    if cause := _CAUSES.get(state) or _CAUSES.get(state[:2]):
        return CadriskError(f"{cause} (SQLSTATE {state})")
    is_lasting = code in ("SQLITE_ERROR", "SQLITE_READONLY") or not isinstance(
        error, sa.exc.OperationalError
    )
    return (CadriskError if is_lasting else TransientError)(
        f"the database answered {code}; its own message may quote a patient, so is not shown"
    )
