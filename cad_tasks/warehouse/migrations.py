"""Brings a warehouse to the format that this version reads, or refuses to touch it.

`sql/schema.sql` makes format 1, and `sql/migrations/N_what_it_does.sql` takes format N - 1 to N.
"""

import contextlib
import shutil
from pathlib import Path

from cad_tasks.atomic import replacing
from cad_tasks.errors import CadriskError, describe
from cad_tasks.warehouse.database import SQL, Database, sql_file

MIGRATIONS = SQL / "migrations"


def open_migrated(path: Path, backups: Path, migrations: Path = MIGRATIONS) -> Database:
    """Open the warehouse for writing, making it first if there is none."""
    steps = {int(step.name.partition("_")[0]): step for step in migrations.glob("*.sql")}
    is_new = not path.exists()
    if is_new:
        _create(path)
    version = _stored_format(path)
    if version > (newest := max(steps, default=1)):
        raise CadriskError(
            f"This workspace is in format {version}, and this cadrisk reads formats up to "
            f"{newest}. Nothing was changed. Upgrade cadrisk, or restore a backup."
        )
    db = Database(path)
    if version < newest:
        if not is_new:
            _back_up(db, backups / f"format-{version}.duckdb")
        _migrate(db, [steps[number] for number in range(version + 1, newest + 1)], newest)
    return db


def _create(path: Path) -> None:
    with replacing(path) as partial, contextlib.closing(Database(partial)) as db, db.transaction():
        db.run(sql_file("schema"))
        db.insert("store.format", {"version": 1})


def _stored_format(path: Path) -> int:
    # Read-only, as merely closing a writer may rewrite the file.
    with contextlib.closing(Database(path, read_only=True)) as db:
        return int(db.value("SELECT version FROM store.format"))


def _back_up(db: Database, backup: Path) -> None:
    backup.parent.mkdir(exist_ok=True)
    with db.closed(), replacing(backup) as partial:
        shutil.copyfile(db.path, partial)


def _migrate(db: Database, steps: list[Path], version: int) -> None:
    try:
        with db.transaction():
            for step in steps:
                db.run(step.read_text("utf-8"))
            db.run("UPDATE store.format SET version = $to, views_digest = NULL", to=version)
    except Exception as error:
        db.close()
        raise CadriskError(
            f"The upgrade to format {version} failed and was undone: {describe(error)}."
        ) from None
