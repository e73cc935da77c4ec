import contextlib

import duckdb
import pytest

from cad_tasks.core.errors import CadriskError
from cad_tasks.warehouse.migrations import open_migrated


@pytest.fixture
def paths(tmp_path):
    """A format 2 warehouse with one row in it, a folder for backups, and one for migrations."""
    database, backups, migrations = tmp_path / "w.duckdb", tmp_path / "backups", tmp_path / "steps"
    migrations.mkdir()
    (migrations / "2_nothing.sql").touch()
    with contextlib.closing(open_migrated(database, backups, migrations)) as db:
        db.run("INSERT INTO store.verdicts VALUES ('heart', 1, 'use', '', true)")
    return database, backups, migrations


def read(database):
    with duckdb.connect(database, read_only=True) as db:
        return db.execute("SELECT version, verdicts.* FROM store.format, store.verdicts").fetchone()


def test_migrations_run_in_order_after_a_backup(paths):
    database, backups, migrations = paths
    (migrations / "3_add.sql").write_text("UPDATE store.verdicts SET run_id = run_id + 4")
    (migrations / "4_double.sql").write_text("UPDATE store.verdicts SET run_id = run_id * 2")
    for _ in range(2):
        open_migrated(*paths).close()

    assert read(database) == (4, "heart", 10, "use", "", True)
    assert read(backups / "format-2.duckdb") == (2, "heart", 1, "use", "", True)


def test_a_migration_that_fails_changes_nothing(paths):
    database, _, migrations = paths
    (migrations / "3_empty.sql").write_text("DELETE FROM store.verdicts")
    (migrations / "4_broken.sql").write_text("SELECT * FROM nowhere")
    with pytest.raises(CadriskError, match="format 4 failed and was undone"):
        open_migrated(*paths)
    assert read(database) == (2, "heart", 1, "use", "", True)


def test_a_newer_format_is_refused_untouched(paths):
    database = paths[0]
    with duckdb.connect(database) as db:
        db.execute("UPDATE store.format SET version = 9")
    before = database.read_bytes()
    with pytest.raises(CadriskError, match="format 9"):
        open_migrated(*paths)
    assert database.read_bytes() == before


@pytest.mark.parametrize("row", ["'heart', 1, 'use'", "'heart', 2, 'maybe'"])
def test_a_small_table_refuses_a_second_key_and_an_unknown_value(paths, row):
    with contextlib.closing(open_migrated(*paths)) as db, pytest.raises(duckdb.ConstraintException):
        db.run(f"INSERT INTO store.verdicts VALUES ({row}, '', true)")
