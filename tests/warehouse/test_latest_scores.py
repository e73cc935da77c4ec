import contextlib
import re
from datetime import UTC, date, datetime
from unittest import mock

import polars as pl
import pytest

from cad_tasks.pipeline import loading
from cad_tasks.warehouse import doubts, extracts, summaries
from cad_tasks.warehouse.database import Database
from tests.hospital import STUDY, changed, patients


def test_an_event_in_a_later_training_file_outranks_an_older_word_of_health(trained):
    rows = patients(3, seed=1).with_columns(outcome=pl.lit(False))
    trained.send("scoring", "clinic.csv", rows.drop("outcome"))
    trained.send("outcomes", "well.csv", rows["patient_id", "outcome"])
    trained.night()
    trained.send("training", "more.csv", rows.with_columns(outcome=pl.int_range(3) == 0))
    trained.night()
    endings = "SELECT outcome FROM latest_scores ORDER BY patient_id"
    assert trained.sql(endings) == [("event",), (None,), (None,)]

    trained.send("outcomes", "corrected.csv", rows["patient_id", "outcome"].head(1))
    trained.night()
    assert trained.sql(endings) == [(None,)] * 3


def test_explain_says_how_a_score_stands_as_the_list_does(trained):
    rows = patients(30, 1)
    trained.send("scoring", "first.csv", rows)
    trained.night()
    trained.send(
        "scoring", "next.csv", changed(changed(rows, "P1", age_years=-1), "P2", age_years=77)
    )
    trained.send("outcomes", "told.csv", pl.DataFrame({"patient_id": ["P3"], "outcome": [1]}))
    trained.night()

    def standing(patient):
        explained = trained.cadrisk("explain", patient, "--study", STUDY).out
        return re.findall("^(?:Verdict|Outcome): (.*)", explained, re.MULTILINE)

    assert standing("P1") == ["Use with caution. A newer row of this patient's could not be scored"]
    assert standing("P2") == ["None, as this score is no longer in force", "Use"]
    assert standing("P3") == ["Use", "the outcome has been reported"]


@pytest.mark.slow
@pytest.mark.parametrize("is_dated", [True, False])
def test_older_news_of_health_that_comes_late_undoes_no_event_or_death(hospital, is_dated):
    def reported(role, name, rows):
        told = pl.DataFrame(rows, ["patient_id", "outcome", "died", "follow_up_days"], orient="row")
        told = told.with_columns(examined_on=date(2015, 1, 1)) if is_dated else told
        if role == "training":
            told = told.hstack(
                patients(told.height, 1, study="framingham").drop(told.columns, strict=False)
            )
        hospital.send(role, name, told, "framingham")
        hospital.night()
        return hospital.sql("SELECT patient_id, outcome, died FROM outcomes ORDER BY 1")

    in_training = [("T", True, False, 900)]
    known = [("A", True, False, 900), ("B", False, True, 900), ("C", False, False, 900)]
    reported("training", "cohort.csv", in_training)
    reported("outcomes", "newer.csv", known)
    late = reported("outcomes", "older.csv", [(who, False, False, 400) for who in "ABCT"])
    assert late == [row[:3] for row in known + in_training]
    assert hospital.one("SELECT count(*) FROM outcomes WHERE file_name = 'older.csv'") == 0

    corrected = reported("outcomes", "mended.csv", [(who, False, False, 900) for who in "ABCT"])
    assert [row[1:3] for row in corrected] == [(False, False)] * 4


@pytest.mark.slow
def test_a_second_event_does_not_pass_for_a_correction_of_the_firsts_date(hospital):
    def reported(name, rows):
        told = pl.DataFrame(rows, ["patient_id", "outcome", "outcome_date"], orient="row")
        hospital.send("outcomes", name, told, "framingham")
        hospital.night()
        return hospital.sql("SELECT patient_id, file_name FROM outcomes ORDER BY 1")

    first, mended, second = date(2015, 1, 1), date(2015, 10, 1), date(2024, 1, 1)
    with mock.patch.object(loading, "now", return_value=datetime(2016, 1, 1, tzinfo=UTC)):
        reported("2016.csv", [(who, True, first) for who in "ABC"])
        reported("taken-back.csv", [("C", False, mended)])
    later = reported("2024.csv", [("A", True, second), ("B", True, mended), ("C", True, second)])
    assert later == [("A", "2016.csv"), ("B", "2024.csv"), ("C", "2024.csv")]


@pytest.mark.slow
@pytest.mark.parametrize("is_dated", [True, False])
def test_a_first_event_outlasts_a_later_death_or_event_however_it_came(hospital, is_dated):
    def send(role, name, rows):
        told = pl.DataFrame(rows, ["patient_id", "outcome", "died", "follow_up_days"], orient="row")
        told = told.with_columns(examined_on=date(2015, 1, 1)) if is_dated else told
        if role == "training":
            inputs = patients(told.height, 1, study="framingham")
            told = told.hstack(inputs.drop(told.columns, strict=False))
        hospital.send(role, name, told, "framingham")
        hospital.night()

    def ending(who, is_event, days):
        return who, is_event, not is_event, days

    send("training", "cohort.csv", [ending(who, True, 900) for who in "STU"])
    send("outcomes", "first.csv", [ending(who, True, 900) for who in "ABCD"])
    deaths = [ending(who, False, 930) for who in "AS"]
    second_events = [ending(who, True, 2000) for who in "BT"]
    corrections = [ending("C", False, 900), ending("D", True, 930), ending("U", True, 800)]
    send("outcomes", "next.csv", deaths + second_events + corrections)

    kept = [ending(who, True, 900) for who in "ABST"]
    found = hospital.sql("SELECT patient_id, outcome, died, follow_up_days FROM outcomes")
    assert sorted(found) == sorted(kept + corrections)


@pytest.mark.slow
def test_three_million_patients_are_ranked_within_the_writers_memory(trained):
    trained.cadrisk("score", trained.aside(patients(1000, 1).drop("outcome")), "--study", STUDY)
    copied = """INSERT INTO store.{table} SELECT * EXCLUDE (n) REPLACE (
            row_number + 2000 * n AS row_number, patient_id || '-' || n AS patient_id, {more})
        FROM store.{table}, range(1, 3000) AS copies(n) WHERE file_id = 2"""
    with contextlib.closing(Database(trained.workspace.database)) as db:
        db.run(copied.format(table="rows", more="row_number + 2000 * n AS source_row_number"))
        db.run(copied.format(table="scores", more=""))
        scored = pl.DataFrame({"file_id": [2], "run_id": [2]})

        listed = summaries.first_to_call(db, STUDY, scored, "very high", 3000)
        assert set(listed["risk"]) == {db.value("SELECT max(risk) FROM store.scores")}
        assert doubts.models_in_force(db, STUDY) == {1}
        assert next(extracts.scores_to_send(db, STUDY)[1]).height == extracts.BATCH_ROWS
