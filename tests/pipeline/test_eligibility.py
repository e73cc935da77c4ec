import polars as pl
import pytest

from tests.hospital import changed, patients

CRITERION = """[[eligibility]]
check = "age_years < 100"
message = "the patient is 100 or over"

[outcome]"""
REASON = "the patient is 100 or over"


@pytest.fixture
def clinic(trained):
    trained.redefine("[outcome]", CRITERION)
    return trained


def test_excluded_rows_are_counted_everywhere_and_lower_no_verdict(clinic):
    rows = patients(10, seed=1)
    for patient in ("P2", "P9", "P10"):
        rows = changed(rows, patient, age_years=101)
    path = clinic.send("scoring", "a.csv", rows)
    checked = clinic.cadrisk("check", path, "--study", "heart").out
    assert "10 rows: 7 accepted, 0 quarantined, 0 duplicate, 3 excluded" in checked
    assert f"3 excluded: {REASON}" in checked

    clinic.night(documents=True)
    assert clinic.one("SELECT rows_received, rows_excluded FROM files WHERE file_id = 2") == (10, 3)
    assert clinic.verdict[0] == "use"
    assert "<b>3</b> excluded" in clinic.report()
    assert REASON.capitalize() in clinic.report()

    scored = clinic.cadrisk("score", path, "--study", "heart").csv
    assert scored["patient_id"].equals(rows["patient_id"])
    unscored = scored.filter(pl.col("risk").is_null()).select("patient_id", "problem")
    assert unscored.rows() == [(each, f"excluded: {REASON}") for each in ("P2", "P9", "P10")]
    assert REASON in clinic.cadrisk("explain", "P2", "--study", "heart").out

    clinic.cadrisk("forget", "P2")
    assert clinic.sql("SELECT patient_id FROM exclusions ORDER BY 1") == [("P10",), ("P9",)]
    clinic.cadrisk("score", clinic.aside(rows.head(3)), "--study", "heart")
    assert clinic.one("SELECT count(*) FROM exclusions WHERE patient_id = 'P2'") == 0
    assert clinic.one("SELECT rows_received FROM files WHERE file_id = 2") == 10


def test_a_correction_that_makes_a_patient_ineligible_supersedes_the_visit(clinic):
    rows = patients(3, seed=1)
    clinic.send("scoring", "a.csv", rows)
    clinic.send("scoring", "b.csv", changed(rows, "P1", age_years=101))
    cohort = patients(600, seed=0, prefix="T")
    clinic.send("training", "mended.csv", changed(cohort, "T1", age_years=101).head(1))
    clinic.night()
    assert clinic.sql("SELECT patient_id FROM latest_scores ORDER BY 1") == [("P2",), ("P3",)]
    assert clinic.one("SELECT n_rows FROM models WHERE is_champion") == 599

    clinic.cadrisk("score", clinic.aside(rows.head(1)), "--study", "heart")
    assert clinic.one("SELECT count(*) FROM latest_scores") == 3


def test_a_file_that_is_sent_again_under_a_mended_criterion_has_the_rest_scored(clinic):
    rows = changed(patients(30, seed=1), "P2", age_years=101)
    clinic.send("scoring", "a.csv", rows)
    clinic.night()
    clinic.redefine("age_years < 100", "age_years < 105")
    again = clinic.send("scoring", "again.csv", rows)
    assert "pass over" not in clinic.cadrisk("check", again, "--study", "heart").out
    clinic.night()
    assert clinic.one("SELECT count(*) FROM latest_scores") == 30


def test_a_later_criterion_takes_earlier_patients_off_the_list_once_they_are_rescored(trained):
    rows = changed(patients(30, seed=1), "P2", age_years=101)
    trained.send("scoring", "a.csv", rows)
    trained.night()
    trained.redefine("[outcome]", CRITERION)
    trained.night()

    told = trained.cadrisk("rescore", "--study", "heart").out
    assert "29 patients again. Its definition excludes 1, whose" in told
    in_force = "SELECT count(*), count(DISTINCT model_id), bool_or(patient_id = 'P2')"
    assert trained.one(f"{in_force} FROM latest_scores") == (29, 1, False)
    explained = trained.cadrisk("explain", "P2", "--study", "heart").out
    assert "Verdict: None, as this score is no longer in force" in explained
    trained.night(documents=True)
    assert "<b>29</b> scored" in trained.report()

    trained.cadrisk("models", "rollback", "--study", "heart")
    assert trained.one("SELECT count(*) FROM latest_scores") == 30


@pytest.mark.slow
def test_a_withdrawn_files_doubt_ends_though_some_of_its_scores_cannot_be_replaced(trained):
    trained.send("training", "more.csv", patients(200, seed=2, prefix="M"))
    trained.send("scoring", "a.csv", changed(patients(30, seed=1), "P2", age_years=101))
    trained.night()
    trained.redefine("[outcome]", CRITERION)
    trained.cadrisk("files", "withdraw", 2)
    assert trained.verdict[0] == "do_not_use"
    trained.night()
    assert trained.sql("SELECT verdict, count(*) FROM latest_scores GROUP BY ALL") == [("use", 29)]
    assert trained.verdict[0] == "use"


def test_a_file_of_mostly_ineligible_patients_is_not_blamed_however_unusual_that_is(clinic):
    clinic.send("scoring", "usual.csv", patients(200, seed=1))
    clinic.night()
    aged = patients(150, seed=2, prefix="A").with_columns(age_years=101)
    rows = pl.concat([aged, patients(50, seed=3, prefix="B")], how="vertical_relaxed")
    clinic.send("scoring", "aged.csv", rows)
    clinic.night()
    assert clinic.one("SELECT rows_excluded FROM files WHERE file_name = 'aged.csv'") == 150
    assert clinic.verdict == ("use", "")
