"""Nights from a hospital's database to a table in it."""

import json
import sqlite3
import threading
import time
from contextlib import closing
from datetime import date

import pytest
from fhir.resources.R4B.riskassessment import RiskAssessment
from prefect.blocks.system import Secret

from cad_tasks.core.errors import TransientError
from cad_tasks.pipeline import systems
from cad_tasks.sources.destination import replace_rows
from tests.hospital import patients
from tests.postgres import PASSWORD, running_postgres
from tests.sources.records import Record, omop_tables, write_fhir

COLUMNS = "patient_id, sex, age, cholesterol, hdl, sbp, smoker, diabetes, bpmeds, statin, egfr"
CREATE = """CREATE TABLE visits (
    patient_id text, sex text, age integer, cholesterol numeric, hdl numeric, sbp float,
    smoker boolean, diabetes boolean, bpmeds boolean, statin boolean, egfr numeric,
    updated_at timestamp DEFAULT CURRENT_TIMESTAMP)"""
QUERY = f"SELECT {COLUMNS} FROM visits WHERE updated_at > :since"
SENT = "SELECT patient_id, risk, verdict FROM scores ORDER BY 1"
# The worked patient of Khan 2024.
KHAN = pytest.approx(0.092, abs=5e-5)


def visit(patient_id):
    values = f"'{patient_id}', 'F', 50, 200, 45, 160, false, true, true, false, 90"
    return f"INSERT INTO visits ({COLUMNS}) VALUES ({values})"


def settings(url, query=QUERY, more=""):
    source = f'[[sources]]\nstudy = "prevent"\nurl = "{url}"\nquery = "{query}"\n{more}\n'
    return f'{source}[[destinations]]\nurl = "{url}"\ntable = "scores"\n'


def open_kinds(hospital, study="prevent"):
    found = hospital.sql(f"SELECT kind FROM findings WHERE is_open AND study = '{study}'")
    return {kind for (kind,) in found}


def test_changed_rows_are_scored_and_sent_back_and_an_erased_patient_leaves(hospital):
    with closing(sqlite3.connect(hospital.workspace.root / "ehr.db", isolation_level=None)) as ehr:
        for statement in (CREATE, visit("007"), "UPDATE visits SET updated_at = '2001-01-01'"):
            ehr.execute(statement)
        hospital.configure(settings("sqlite:///ehr.db"))
        hospital.night()
        ehr.execute(visit("8"))
        hospital.night()
        assert hospital.sql("SELECT rows_received FROM files") == [(1,), (1,)]
        assert ehr.execute(SENT).fetchall() == [("007", KHAN, "caution"), ("8", KHAN, "caution")]
        assert hospital.cadrisk("forget", "007").status == 0
        assert ehr.execute(SENT).fetchall() == [("8", KHAN, "caution")]


@pytest.mark.slow
def test_a_source_that_fails_opens_a_finding_and_the_other_studies_go_on(trained):
    sqlite3.connect(trained.workspace.root / "ehr.db").close()
    trained.configure(settings("sqlite:///ehr.db"))
    trained.send("scoring", "tonight.csv", patients(5, seed=1))
    assert "prevent: could not read `source`" in trained.failing_night()
    assert "source_failed" in open_kinds(trained)
    assert "source_failed" not in open_kinds(trained, "heart")
    assert trained.one("SELECT count(*) FROM latest_scores") == 5


@pytest.mark.slow
def test_a_destination_that_fails_is_in_doubt_until_it_is_written(trained):
    with closing(sqlite3.connect(trained.workspace.root / "bi.db", isolation_level=None)) as bi:
        bi.execute("CREATE TABLE scores (of_something_else text)")
        trained.configure('[[destinations]]\nurl = "sqlite:///bi.db"\ntable = "scores"\n')
        trained.send("scoring", "tonight.csv", patients(5, seed=1))
        trained.failing_night(documents=True)
        assert open_kinds(trained, "heart") == {"destination_failed"}
        assert trained.verdict[0] == "caution"
        assert "A destination could not be written" in trained.report()

        bi.execute("DROP TABLE scores")
        trained.night()
        assert open_kinds(trained, "heart") == set()
        assert bi.execute("SELECT DISTINCT verdict FROM scores").fetchall() == [("use",)]


@pytest.mark.slow
def test_a_destination_that_drops_the_connection_is_written_at_the_next_try(trained, monkeypatch):
    def drop_once(*arguments):
        monkeypatch.setattr(systems, "replace_rows", replace_rows)
        raise TransientError("the connection was lost")

    monkeypatch.setattr(systems, "replace_rows", drop_once)
    trained.configure('[[destinations]]\nurl = "sqlite:///bi.db"\ntable = "scores"\n')
    trained.send("scoring", "tonight.csv", patients(5, seed=1))
    trained.night()
    with closing(sqlite3.connect(trained.workspace.root / "bi.db")) as bi:
        assert bi.execute("SELECT count(*) FROM scores").fetchall() == [(5,)]


def test_a_nightly_cohort_in_which_nobody_has_a_condition_is_in_doubt(hospital, tmp_path):
    seen = [Record(1, date.today().isoformat(), "diabetes")]  # noqa: DTZ011
    _, export = write_fhir(tmp_path, [*seen, Record(1, "2001-01-01", "smokes")])
    hospital.configure(f'[[sources]]\nstudy = "prevent"\nformat = "fhir"\nurl = "{export}"')
    hospital.night()
    assert hospital.one("SELECT rows_excluded FROM files") == 1
    message = hospital.one("SELECT message FROM findings WHERE kind = 'unmatched_codes'")
    assert "`statin`" in message
    assert "`diabetes`" not in message


@pytest.mark.slow
def test_an_extracted_cohort_is_a_file_that_the_inbox_takes(hospital, public_data):
    out = hospital.workspace.inbox / "prevent" / "training" / "2014.csv"
    options = ("--study", "prevent", "--on", "2014-01-01", "--role", "training", "--out", out)
    done = hospital.cadrisk("extract", "omop", public_data / "omop" / "twin", *options)
    assert "The cohort has 382 patients" in done.out
    hospital.night()
    status, n_accepted = hospital.one("SELECT status, rows_accepted FROM files")
    assert status == "loaded"
    assert n_accepted > 50


def test_scores_are_written_as_risk_assessments_in_percent(hospital, tmp_path):
    file, out = tmp_path / "two.csv", tmp_path / "scores.ndjson"
    rows = [f"{name},F,50,200,45,160,0,1,1,0,90,2024-02-29" for name in ("a-1", "a/2")]
    file.write_text("\n".join([f"{COLUMNS},examined_on", *rows]))
    assert hospital.cadrisk("score", file, "--study", "prevent", "--out", out).status == 0
    lines = out.read_text().splitlines()
    assert [RiskAssessment.model_validate_json(line).status for line in lines] == ["final"] * 2
    first, second = map(json.loads, lines)
    (prediction,) = first["prediction"]
    assert prediction["probabilityDecimal"] == pytest.approx(9.2, abs=0.005)
    assert prediction["whenPeriod"] == {"start": "2024-02-29", "end": "2034-02-28"}
    assert first["subject"]["reference"] == "Patient/a-1"
    assert second["subject"] == {"type": "Patient", "identifier": {"value": "a/2"}}


@pytest.fixture
def postgres(monkeypatch):
    for side in ("SOURCE", "DESTINATION"):
        monkeypatch.setenv(f"CADRISK_{side}_PASSWORD", PASSWORD)
    with running_postgres() as server:
        server.sql(f"{CREATE}; {visit('007')}")
        yield server


def stop_once_rows_are_coming(server, inbox):
    deadline = time.monotonic() + 120
    while not any(inbox.glob(".partial-*")) and time.monotonic() < deadline:
        time.sleep(0.05)
    server.stop()


@pytest.mark.slow
def test_nights_on_postgresql_which_is_stopped_midway(hospital, postgres, monkeypatch):
    Secret(value=PASSWORD).save("reader", overwrite=True)
    monkeypatch.delenv("CADRISK_SOURCE_PASSWORD")
    # The patient `slow` holds the query up, once its first batch has been sent.
    query = f"{QUERY} AND (patient_id <> 'slow' OR pg_sleep(300) IS NULL)"
    hospital.configure(settings(postgres.url, query, 'password_secret = "reader"'))
    hospital.night()
    assert postgres.sql(SENT) == [("007", KHAN, "caution")]

    inbox = hospital.workspace.inbox / "prevent" / "scoring"
    many = COLUMNS.replace("patient_id", "'M' || n")
    postgres.sql(
        f"INSERT INTO visits ({COLUMNS}) SELECT {many} FROM visits, generate_series(1, 12000) n;"
        + visit("slow")
    )
    stopper = threading.Thread(target=stop_once_rows_are_coming, args=(postgres, inbox))
    stopper.start()
    told = hospital.failing_night()
    stopper.join()
    assert "could not read `source`" in told
    assert "`scores` keeps its old scores" in told
    assert "source_failed" in open_kinds(hospital)
    assert len(list(inbox.iterdir())) == 1

    postgres.start()
    assert postgres.sql("SELECT count(*) FROM scores") == [(1,)]
    postgres.sql("DELETE FROM visits WHERE patient_id = 'slow'")
    hospital.night()
    assert hospital.sql("SELECT rows_received FROM files") == [(1,), (12000,)]
    assert postgres.sql("SELECT count(*) FROM scores") == [(12001,)]
    assert "source_failed" not in open_kinds(hospital)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("query", "told"),
    [
        ("SELECT nextval('tickets')", "the query tried to write"),
        ("SELECT (patient_id || 'MARKER')::integer FROM visits", "does not fit its type"),
        ("SELECT * FROM visit WHERE updated_at > :since::date", "a table does not exist"),
    ],
)
def test_postgresqls_errors_are_told_without_its_words(hospital, postgres, query, told, capfd):
    postgres.sql("CREATE SEQUENCE tickets")
    hospital.configure(settings(postgres.url, query))
    failure = hospital.failing_night()
    assert told in failure
    assert "007MARKER" not in failure + str(capfd.readouterr())


@pytest.mark.slow
def test_a_cohort_from_omop_in_postgresql(hospital, postgres, tmp_path):
    history = [
        Record(1, "2014-01-01", "cholesterol", 5, "mmol/L"),
        Record(1, "2001-01-01", "smokes"),
    ]
    postgres.sql("CREATE SCHEMA cdm")
    url = postgres.url.replace("@", ":p%40ss%3A%2Fword@")
    for table, rows in omop_tables(history).items():
        rows.write_database(f"cdm.{table}", url)
    out = tmp_path / "cohort.csv"
    options = ("--study", "prevent", "--on", "2015-01-01", "--db-schema", "cdm", "--out", out)
    assert hospital.cadrisk("extract", "omop", postgres.url, *options).status == 0
    assert out.read_text().splitlines()[1].startswith("1,2015-01-01,male,59,193.35,,yes,")
