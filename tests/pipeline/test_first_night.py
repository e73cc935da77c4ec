"""A study that starts from an equation, from its first night until outcomes correct it."""

from datetime import date

import polars as pl
import pytest

from tests.hospital import changed, patients

pytestmark = pytest.mark.slow

STUDY = "prevent"
# The worked patient of Khan 2024, whose risk is 9.2%, and one who is too old for the equation.
TWO = pl.read_csv(
    b"patient_id,sex,age,total cholesterol,hdl,sbp,smoker,diabetes,bp_medication,statin,egfr\n"
    b"A1,female,50,200,45,160,no,yes,yes,no,90\n"
    b"A2,male,84,180,52,138,no,no,yes,no,61\n"
)
OPEN = "SELECT kind, severity FROM findings WHERE is_open"


def test_a_new_workspace_scores_routine_fields_on_its_first_night(hospital):
    hospital.send("scoring", "tonight.csv", TWO, STUDY)
    hospital.night(documents=True)
    scored = "SELECT risk, band, reason_1, verdict FROM latest_scores"
    risk, band, reason, verdict = hospital.one(scored)
    assert (risk, band) == (pytest.approx(0.092, abs=5e-5), "intermediate")
    assert (reason, verdict) == ("diabetes raises risk", "caution")
    assert hospital.champion == (1, "equation")
    assert hospital.sql(OPEN) == [("unchecked_score", "caution")]
    assert hospital.one("SELECT patient_id, message FROM exclusions") == (
        "A2",
        "PREVENT covers ages 30 to 79",
    )
    assert "PREVENT covers ages 30 to 79" in hospital.report(STUDY)
    card = (hospital.workspace.reports / STUDY / "models" / "model-1.html").read_text()
    assert "trademark of the American Heart Association" in card
    assert "9.2% of infarction" in hospital.cadrisk("explain", "A1", "--study", STUDY).out

    hospital.night()
    assert hospital.one("SELECT count(*) FROM models") == 1


def test_score_needs_no_night_and_follows_the_definition(hospital):
    def scored():
        return hospital.cadrisk("score", hospital.aside(TWO), "--study", STUDY).csv

    assert scored().select("band", "problem").rows() == [
        ("intermediate", None),
        (None, "excluded: PREVENT covers ages 30 to 79"),
    ]
    (hospital.workspace.studies / "prevent.toml").write_text(
        'extends = "prevent"\nbands = [{ name = "intermediate", below = 0.075 }]'
    )
    assert scored()["band"][0] == "high"


def test_outcomes_correct_the_equation_once_there_are_enough(hospital):
    hospital.send("scoring", "tonight.csv", TWO, STUDY)
    hospital.send("training", "few.csv", patients(30, seed=1, prefix="F", study=STUDY), STUDY)
    hospital.night()
    assert hospital.champion == (1, "equation")
    assert hospital.sql(OPEN) == [("unchecked_score", "caution")]

    hospital.send("training", "many.csv", patients(1500, seed=2, prefix="M", study=STUDY), STUDY)
    hospital.send("scoring", "again.csv", changed(TWO, "A1", egfr=91), STUDY)
    hospital.night()
    assert hospital.champion == (2, "blend")
    assert hospital.sql(OPEN) == []
    # These patients' odds are about 1.8 times PREVENT's.
    assert 1.3 < hospital.one("SELECT risk / clinical_risk FROM latest_scores") < 2.3

    many = hospital.one("SELECT file_id FROM files WHERE file_name = 'many.csv'")
    hospital.cadrisk("files", "withdraw", many)
    hospital.night()
    assert hospital.champion[1] == "equation"
    assert hospital.sql(OPEN) == [("unchecked_score", "caution")]
    assert hospital.one("SELECT risk - clinical_risk FROM latest_scores") == pytest.approx(0)


def test_a_slip_outlasts_a_new_definition_that_gives_the_same_risks(hospital):
    rows = patients(300, seed=1, study=STUDY).select(pl.exclude("outcome", "examined_on"))
    hospital.send("scoring", "a.csv", rows.with_columns(examined_on=date(2020, 1, 1)), STUDY)
    hospital.night()
    events = rows[:60].select("patient_id", outcome=True, follow_up_days=300)
    hospital.send("outcomes", "events.csv", events, STUDY)
    hospital.night()
    (hospital.workspace.studies / "prevent.toml").write_text(
        'extends = "prevent"\ncolumns.statin.aliases = ["lipid_rx"]'
    )
    hospital.night()
    assert hospital.champion == (2, "equation")
    assert ("calibration_slip", "do_not_use") in hospital.sql(OPEN)


def test_five_events_correct_the_level_under_the_same_caution(hospital):
    # PREVENT expects about two events of these.
    few = patients(30, seed=1, study=STUDY).with_columns(outcome=pl.int_range(30) < 5)
    hospital.send("training", "few.csv", few, STUDY)
    hospital.send("scoring", "tonight.csv", TWO, STUDY)
    hospital.night(documents=True)
    assert hospital.champion == (2, "blend")
    assert hospital.sql(OPEN) == [("unchecked_score", "caution")]
    assert 1.1 < hospital.one("SELECT risk / clinical_risk FROM latest_scores") < 2.5
    assert "do not yet show that it works" in hospital.report(STUDY)
    card = (hospital.workspace.reports / STUDY / "models" / "model-2.html").read_text()
    assert "Their outcomes corrected PREVENT" in card
    assert "not yet enough to tell the two apart" in card
    assert hospital.cadrisk("models", "promote", "blend", "--study", STUDY).status == 0


def test_an_analyst_can_go_back_to_the_equation_and_let_go(hospital):
    hospital.send("training", "many.csv", patients(600, seed=2, study=STUDY), STUDY)
    hospital.night()
    assert hospital.cadrisk("models", "rollback", "--study", STUDY).status == 0
    hospital.night(retrain=True)
    assert hospital.champion == (1, "equation")
    hospital.cadrisk("models", "release", "--study", STUDY)
    hospital.night()
    assert hospital.champion == (2, "blend")


def test_a_damaged_file_of_the_equation_is_made_again(hospital):
    hospital.cadrisk("score", hospital.aside(TWO), "--study", STUDY)
    hospital.workspace.model_file(1).write_bytes(b"")
    found = hospital.cadrisk("score", hospital.aside(TWO), "--study", STUDY).csv
    assert found.select("model_id", "risk").row(0) == (2, pytest.approx(0.092, abs=5e-5))


def test_the_record_systems_own_score_is_started_from_and_compared_with(hospital):
    (hospital.workspace.studies / "own.toml").write_text(
        'extends = "heart"\nclinical_score = { column = "ours", start = true }\n'
        'columns.ours = { label = "our score", unit = "%", range = [0, 100] }'
    )
    rows = patients(300, seed=3).with_columns(ours=pl.col("age_years") - 10)
    hospital.workspace.make_inbox("own")
    hospital.send("scoring", "tonight.csv", rows.head(1), "own")
    hospital.night()
    assert hospital.one("SELECT 100 * risk FROM scores") == pytest.approx(rows["ours"][0])
    hospital.send("training", "cohort.csv", rows, "own")
    hospital.night()
    label = "SELECT learner, evidence ->> '$.clinical.label' FROM models WHERE is_champion"
    assert hospital.one(label) == ("blend", "our score")


def test_the_report_says_that_the_term_for_catheter_referrals_is_applied(trained):
    trained.night(documents=True)
    assert "its term for patients referred for catheter angiography" in trained.report()
