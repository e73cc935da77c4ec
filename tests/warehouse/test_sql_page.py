"""Runs the queries of docs/sql.md on patients whose answers are known beforehand."""

import re
from datetime import date
from pathlib import Path

import polars as pl
import pytest

from tests.hospital import Hospital, changed, patients

PAGE = (Path(__file__).parents[2] / "docs" / "sql.md").read_text()
QUERIES = dict(re.findall(r"^##+ ([^\n]+)\n(?:(?!^#).)*?```sql\n(.*?)```", PAGE, re.M | re.S))
STUDY = "framingham"
FIT = {"age_years": 35, "systolic_bp_mmhg": 110, "diastolic_bp_mmhg": 70, "diabetes": False}
ILL = {
    "age_years": 70,
    "systolic_bp_mmhg": 240,
    "diabetes": True,
    "cigarettes_per_day": 60,
    "sex": "male",
}


@pytest.fixture(scope="module")
def ask(prefect_server, tmp_path_factory):
    hospital = Hospital(tmp_path_factory.mktemp("questions") / "workspace")
    first = changed(changed(patients(400, seed=1, study=STUDY), "P1", **FIT), "P3", **ILL)
    first = first.with_columns(examined_on=date(2010, 1, 20))
    hospital.send("training", "cohort.csv", patients(1500, seed=0, prefix="T", study=STUDY), STUDY)
    hospital.send("scoring", "first.csv", first, STUDY)
    hospital.night()

    again = changed(changed(first.head(3), "P1", **ILL), "P2", age_years=400)
    shifted = patients(500, seed=2, prefix="S", study=STUDY, systolic_shift=20)
    second = pl.concat([again, shifted], how="diagonal_relaxed").with_columns(
        examined_on=date(2024, 1, 20)
    )
    hospital.send("scoring", "second.csv", second, STUDY)
    known = changed(changed(first, "P1", outcome=False), "P3", outcome=False)
    hospital.send("outcomes", "outcomes.csv", known.select("patient_id", "outcome"), STUDY)
    hospital.night()
    return lambda question: hospital.sql(QUERIES[question])


def first_column(rows):
    return [row[0] for row in rows]


def test_every_query_on_the_page_has_an_answer(ask):
    assert len(QUERIES) == PAGE.count("```sql") > 10
    assert all(map(ask, QUERIES))


def test_the_answers_about_patients(ask):
    assert {"P1", "P3"} < set(first_column(ask("Who is at the highest risk, and why?")))
    newly = first_column(ask("Who is newly high-risk?"))
    assert ("P1" in newly, "P3" in newly) == (True, False)
    assert any(patient.startswith("S") for patient in newly)
    ((calls, events, lowest),) = ask("How many events will our calls reach?")
    assert 0.2 * calls < lowest * calls < events < calls == 40
    history = ask("What is one patient's history?")
    assert [(row[1], row[3]) for row in history] == [(110, "low"), (240, "high")]
    assert ask("Why does a row have no score?")[0][:3] == ("second.csv", 3, "age_years")
    assert sum(sum(row[2:]) for row in ask("How do the bands fall by sex and age?")) == 900


def test_the_answers_about_the_night(ask):
    assert ask("Can I use last night's scores?")[0][:2] == (STUDY, "caution")
    assert ask("What became of the files that we sent?")[0][:7] == (
        "second.csv",
        "scoring",
        "loaded",
        503,
        502,
        1,
        0,
    )
    assert ask("How does what happened compare with what we predicted?")[0][:2] == (1, 400)
    assert any("systolic" in row[2] for row in ask("Which inputs have drifted?"))
