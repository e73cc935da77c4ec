"""Brings a warehouse to the format that this version reads, or refuses to touch it.

DuckDB cannot add a constraint to a table, so an upgrade copies every row into a new file made from
`sql/schema.sql`. Each `sql/migrations/N_what_it_does.sql` then gives the rows of format N - 1 what
they lack, from tables alone. A new table, or a new column with a default, needs nothing more.
"""

import contextlib
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

from cad_tasks.core.atomic import replacing
from cad_tasks.core.errors import CadriskError, describe
from cad_tasks.warehouse.database import SQL, Database, literal, sql_file

MIGRATIONS = SQL / "migrations"
# What an older format called a table or a column, and its name today.
_RENAMED = {"suites": "trainings", "suite_id": "training_id"}


def open_migrated(path: Path, backups: Path, migrations: Path = MIGRATIONS) -> Database:
    """Open the warehouse for writing, making it first if there is none."""
    steps = _steps(migrations)
    newest = max(steps)
    if not path.exists():
        with _new_file(path, newest):
            pass
    # Read-only, as merely closing a writer may rewrite the file.
    with contextlib.closing(Database(path, read_only=True)) as db:
        version = format_of(db)
    if version > newest:
        raise CadriskError(
            f"This workspace is in format {version}, and this cadrisk reads formats up to "
            f"{newest}. Nothing was changed. Upgrade cadrisk, or restore a backup."
        )
    db = Database(path)
    if version < newest:
        _upgrade(db, backups, [steps[number] for number in range(version + 1, newest + 1)], newest)
    return db


def format_of(db: Database) -> int:
    return int(db.value("SELECT version FROM store.format"))


def is_outdated(db: Database) -> bool:
    return format_of(db) < max(_steps(MIGRATIONS))


def rewrite(db: Database) -> None:
    """DuckDB leaves deleted values in its file, so copy the tables alone into a new one."""
    version = format_of(db)
    with db.closed():
        _copy_to_new_file(db.path, version)


def _steps(migrations: Path) -> dict[int, Path]:
    return {int(step.name.partition("_")[0]): step for step in migrations.glob("*.sql")}


def _upgrade(db: Database, backups: Path, steps: Sequence[Path], version: int) -> None:
    backup = backups / f"format-{format_of(db)}.duckdb"
    backups.mkdir(exist_ok=True)
    try:
        with db.closed():
            with replacing(backup) as partial:
                shutil.copyfile(db.path, partial)
            _copy_to_new_file(db.path, version, steps)
    except Exception as error:
        db.close()
        raise CadriskError(
            f"The upgrade to format {version} failed and was undone: {describe(error)}."
        ) from None


@contextlib.contextmanager
def _new_file(path: Path, version: int) -> Iterator[Database]:
    """Empty tables, which take the place of `path` if the block ends well."""
    with replacing(path) as partial:
        # Left by a crash, it would be replayed into the new file.
        partial.with_name(f"{partial.name}.wal").unlink(missing_ok=True)
        with contextlib.closing(Database(partial)) as db:
            db.run(sql_file("schema"))
            db.insert("store.format", {"version": version})
            yield db
            db.run("CHECKPOINT")


def _copy_to_new_file(path: Path, version: int, steps: Sequence[Path] = ()) -> None:
    with _new_file(path, version) as new:
        new.run(f"ATTACH {literal(str(path))} AS old (READ_ONLY)")
        for schema, table, creation in new.rows(
            """SELECT schema_name, table_name, sql FROM duckdb_tables()
            WHERE database_name = 'old' AND table_name <> 'format'"""
        ):
            if schema == "inputs":
                new.run(creation)
                new.run(f"INSERT INTO inputs.{table} FROM old.inputs.{table}")
            else:
                _copy_table(new, table)
        new.run("DETACH old")
        for step in steps:
            new.run(step.read_text("utf-8"))


def _copy_table(new: Database, table: str) -> None:
    names = new.column(f"DESCRIBE old.store.{table}")
    columns = ", ".join(f'"{name}" AS "{_RENAMED.get(name, name)}"' for name in names)
    rows = f"SELECT {columns} FROM old.store.{table}"
    new.run(f"INSERT INTO store.{_RENAMED.get(table, table)} BY NAME {rows}")
