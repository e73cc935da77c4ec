import sqlite3
from contextlib import closing

import pytest

from cad_tasks.core.errors import CadriskError, TransientError
from cad_tasks.core.systems import Address, Source
from cad_tasks.core.toml_files import as_declared
from cad_tasks.sources import databases
from cad_tasks.sources.query import fetch

CHANGED = "SELECT id, note FROM visits WHERE updated_at > :since;"


@pytest.fixture
def ehr(tmp_path):
    with closing(sqlite3.connect(tmp_path / "ehr.db", isolation_level=None)) as connection:
        connection.execute("CREATE TABLE visits (id, note, updated_at DEFAULT CURRENT_TIMESTAMP)")
        connection.execute("INSERT INTO visits VALUES ('007', NULL, '2001-01-01')")
        yield connection


def fetched(folder, query, since=None, url="sqlite:///ehr.db"):
    return fetch(Address(url, folder), query, since, folder / "out.csv")


def test_only_what_changed_is_fetched_even_within_the_same_second(ehr, tmp_path):
    first, out = fetched(tmp_path, CHANGED), tmp_path / "out.csv"
    assert out.read_text() == "id,note\n007,\n"
    out.unlink()
    second = fetched(tmp_path, CHANGED, first.next_since)
    assert (second.n_rows, out.exists()) == (0, False)
    ehr.execute("INSERT INTO visits (id, note) VALUES (8, 'a, \"b\"')")
    fetched(tmp_path, CHANGED, second.next_since)
    assert out.read_text() == 'id,note\n8,"a, ""b"""\n'


def test_a_query_cannot_write(ehr, tmp_path):
    with pytest.raises(CadriskError, match="SQLITE_READONLY"):
        fetched(tmp_path, "DELETE FROM visits RETURNING id")
    assert ehr.execute("SELECT count(*) FROM visits").fetchone() == (1,)


def test_a_failure_midway_leaves_no_file_and_quotes_no_value(ehr, tmp_path, monkeypatch):
    monkeypatch.setattr(databases, "BATCH_ROWS", 2)
    ehr.executemany("INSERT INTO visits (note) VALUES (?)", [("$",)] * 9 + [("MARKER",)])
    with pytest.raises(CadriskError) as failure:
        fetched(tmp_path, "SELECT json_extract('{}', note) FROM visits")
    assert "MARKER" not in str(failure.value)
    assert [path.name for path in tmp_path.iterdir()] == ["ehr.db"]


@pytest.mark.parametrize(
    ("url", "query", "kind", "told"),
    [
        ("sqlite:///gone.db", CHANGED, TransientError, "there is no file"),
        ("sqlite:///ehr.db", "SELECT :sinse", CadriskError, "but not `:sinse`"),
        ("postgress://localhost/ehr", CHANGED, CadriskError, "knows no database `postgress`"),
        ("oracle+oracledb://localhost/ehr", CHANGED, CadriskError, "extra `oracle`"),
    ],
)
def test_a_source_that_cannot_be_read_says_why(ehr, tmp_path, url, query, kind, told):
    with pytest.raises(kind, match=told):
        fetched(tmp_path, query, url=url)
    assert [path.name for path in tmp_path.iterdir()] == ["ehr.db"]


@pytest.mark.parametrize(
    "url",
    [
        "postgresql+psycopg://reader:MARKER@localhost/ehr",
        "postgresql+psycopg://reader@localhost/ehr?password=MARKER",
        "mssql+pyodbc:///?odbc_connect=DSN%3Dehr%3BPWD%3DMARKER",
    ],
)
def test_a_password_in_the_settings_is_refused_and_not_repeated(url):
    with pytest.raises(CadriskError, match="must hold no password") as refusal:
        as_declared({"study": "prevent", "url": url, "query": CHANGED}, Source, "cadrisk.toml")
    assert "MARKER" not in str(refusal.value)
