import sqlite3
from contextlib import closing

import polars as pl
import pytest

from cad_tasks.core.errors import CadriskError
from cad_tasks.core.systems import Destination
from cad_tasks.sources.destination import replace_rows

SCORES = pl.DataFrame({"study": "a", "patient_id": ["007", "8"], "risk": [0.25, 0.5]})


@pytest.fixture
def analytics(tmp_path):
    with closing(sqlite3.connect(tmp_path / "analytics.db", isolation_level=None)) as connection:
        yield connection


def send(folder, batches, table="scores", study=None):
    destination = Destination(url="sqlite:///analytics.db", table=table, study=study)
    return replace_rows(destination, destination.address(folder), SCORES.schema, batches)


def test_the_rows_are_replaced_whole_or_not_at_all(analytics, tmp_path):
    def cut_short():
        yield SCORES.tail(1)
        raise CadriskError("cut short")

    send(tmp_path, [SCORES], table='our "scores"; --')
    with pytest.raises(CadriskError, match="cut short"):
        send(tmp_path, cut_short(), table='our "scores"; --')
    assert analytics.execute('SELECT * FROM [our "scores"; --]').fetchall() == SCORES.rows()


def test_a_table_made_beforehand_gets_only_its_columns_and_its_study(analytics, tmp_path):
    analytics.execute("CREATE TABLE scores (STUDY, RISK, PATIENT_ID, seen DEFAULT 'no')")
    analytics.execute("INSERT INTO scores VALUES ('a', 0.1, '1', 'yes'), ('b', 0.1, '1', 'yes')")
    assert send(tmp_path, [SCORES.head(1)], study="a") == 1
    found = analytics.execute("SELECT * FROM scores ORDER BY 1").fetchall()
    assert found == [("a", 0.25, "007", "no"), ("b", 0.1, "1", "yes")]


def test_somebody_elses_table_is_left_alone(analytics, tmp_path):
    analytics.execute("CREATE TABLE scores AS SELECT 'P1' AS patient_id, 'Smith' AS name")
    with pytest.raises(CadriskError, match="no table of scores"):
        send(tmp_path, [SCORES])
    assert analytics.execute("SELECT count(*) FROM scores").fetchone() == (1,)
