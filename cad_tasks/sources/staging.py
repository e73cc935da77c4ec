"""The passing DuckDB database in which a cohort is built.

An adapter gives it these tables, and the recipe needs nothing else of the format:

- `patients`: person (a key), sex, born_on, died_on, is_dead
- `ids`: person, patient_id
- `periods`: person, starts_on, ends_on: when each was under observation
- `records`: person, happened_on, ended_on, term, kind (fact, answer or cause), value, unit.
  A value that is only a bound is NaN.
- `terms`: term, system, code: all that each term of `records` can be called
- `export`: made_on, a single row
"""

import contextlib
import glob
import tempfile
from collections.abc import Iterator
from pathlib import Path

import duckdb
import polars as pl

from cad_tasks import SHIPPED
from cad_tasks.core.errors import CadriskError
from cad_tasks.sources.codes import Codes

# Whatever does not fit goes to disk.
MEMORY_LIMIT = "1GB"
MOST_THREADS = 4


class Staging:
    def __init__(self, connection: duckdb.DuckDBPyConnection, codes: Codes) -> None:
        self.db = connection
        self.codes = codes
        # What the adapter has to tell of the records, in words that hold no patient value.
        self.notes: list[str] = []

    def run(self, script: str) -> None:
        self.db.execute((SHIPPED / "sql" / "cohort" / f"{script}.sql").read_text("utf-8"))

    def put(self, table: str, rows: pl.DataFrame) -> None:
        self.db.from_arrow(rows.to_arrow()).create(table)

    def count(self, rows: str) -> int:
        return int(self.db.sql(f"SELECT count(*) FROM {rows}").fetchall()[0][0])

    def match_lists(self) -> None:
        """Make `matches`, which says which of the `terms` are in which list."""
        entries = [
            (name, system, code)
            for name, code_list in self.codes.lists.items()
            for system, codes in code_list
            for code in codes
        ]
        self.put("entries", pl.DataFrame(entries, ["list_name", "system", "code"], orient="row"))
        self.run("matches")


@contextlib.contextmanager
def open_staging(codes: Codes, scratch: Path) -> Iterator[Staging]:
    config: dict[str, str | bool | int | float | list[str]] = {
        "memory_limit": MEMORY_LIMIT,
        "threads": min(pl.thread_pool_size(), MOST_THREADS),
        "preserve_insertion_order": False,
        "autoinstall_known_extensions": False,
    }
    with (
        tempfile.TemporaryDirectory(prefix=".cohort-", dir=scratch) as folder,
        duckdb.connect(Path(folder) / "staging.duckdb", config=config) as connection,
    ):
        connection.execute("SET enable_progress_bar = false")
        yield Staging(connection, codes)


@contextlib.contextmanager
def reading(what: str, advice: str) -> Iterator[None]:
    """DuckDB's own message would quote the value that it could not read."""
    try:
        yield
    except (duckdb.ConversionException, duckdb.InvalidInputException, duckdb.IOException):
        raise CadriskError(f"{what} cannot be read. {advice}") from None


def as_pattern(path: Path) -> str:
    """DuckDB takes every path for a pattern."""
    return glob.escape(str(path))
