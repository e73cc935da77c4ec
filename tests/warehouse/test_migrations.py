import contextlib

import duckdb
import pytest

from cad_tasks.errors import CadriskError
from cad_tasks.warehouse.migrations import open_migrated


@pytest.fixture
def paths(tmp_path):
    """A format 1 warehouse with one row in it, a folder for backups, and one for migrations."""
    database, backups, migrations = tmp_path / "w.duckdb", tmp_path / "backups", tmp_path / "steps"
    migrations.mkdir()
    with contextlib.closing(open_migrated(database, backups, migrations)) as db:
        db.run("INSERT INTO store.verdicts VALUES ('heart', 1, 'use', '', true)")
    return database, backups, migrations


def read(database):
    with duckdb.connect(database, read_only=True) as db:
        return db.execute("SELECT version, verdicts.* FROM store.format, store.verdicts").fetchone()


def test_migrations_run_in_order_after_a_backup(paths):
    database, backups, migrations = paths
    (migrations / "2_add.sql").write_text("ALTER TABLE store.verdicts ADD COLUMN n INT DEFAULT 5")
    (migrations / "3_double.sql").write_text("UPDATE store.verdicts SET n = n * 2")
    for _ in range(2):
        open_migrated(*paths).close()

    assert read(database) == (3, "heart", 1, "use", "", True, 10)
    assert read(backups / "format-1.duckdb") == (1, "heart", 1, "use", "", True)


def test_a_migration_that_fails_changes_nothing(paths):
    database, _, migrations = paths
    (migrations / "2_empty.sql").write_text("DELETE FROM store.verdicts")
    (migrations / "3_broken.sql").write_text("SELECT * FROM nowhere")
    with pytest.raises(CadriskError, match="format 3 failed and was undone"):
        open_migrated(*paths)
    assert read(database) == (1, "heart", 1, "use", "", True)


def test_a_newer_format_is_refused_untouched(paths):
    database = paths[0]
    with duckdb.connect(database) as db:
        db.execute("UPDATE store.format SET version = 9")
    before = database.read_bytes()
    with pytest.raises(CadriskError, match="format 9"):
        open_migrated(*paths)
    assert database.read_bytes() == before
