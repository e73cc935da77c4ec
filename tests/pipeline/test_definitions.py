"""What follows when a study's definition changes."""

import pytest

from tests.hospital import changed, patients

pytestmark = pytest.mark.slow

TONIGHT = patients(30, seed=1)


def test_a_refused_file_is_tried_again_when_the_definition_changes(trained):
    trained.send("scoring", "a.csv", TONIGHT.rename({"chest_pain": "angina class"}))
    trained.failing_night()
    trained.redefine('"ChestPainType"', '"ChestPainType", "angina class"')
    trained.night()

    assert trained.one("SELECT status, problem FROM files WHERE file_id = 2") == ("loaded", None)
    assert trained.one("SELECT count(*) FROM scores") == 30


def test_training_cells_are_typed_again_after_their_file_has_left_the_inbox(trained):
    (trained.workspace.inbox / "heart/training/cohort.csv").unlink()
    n_over_70 = trained.one("SELECT count(*) FROM heart_training WHERE age_years > 70")
    trained.redefine("range = [18, 110]", "range = [-inf, 70]")
    trained.night()

    assert n_over_70 > 0
    assert trained.counts(1) == (600, 600 - n_over_70, n_over_70, 0)
    assert trained.one("SELECT definition_version, n_rows FROM models WHERE is_champion") == (
        2,
        600 - n_over_70,
    )


def test_a_comment_is_not_a_new_version(trained):
    trained.redefine("[outcome]", "# Reviewed.\n[outcome]")
    trained.night()
    assert trained.one("SELECT count(*) FROM audit WHERE action = 'define'") == 1


def test_a_score_keeps_its_inputs_and_wording_and_a_feed_is_not_rescored(trained):
    old = changed(TONIGHT, "P1", age_years=105)
    trained.send("scoring", "a.csv", old)
    trained.night()
    before = trained.sql(
        "SELECT risk, reason_1, reason_2, age_years FROM heart_scores ORDER BY row_number"
    )
    assert "age 105 years raises risk" in before[0]

    trained.redefine('label = "age"', 'label = "age at referral"')
    feed = trained.send("scoring", "b.csv", old.reverse())
    trained.night()
    assert trained.counts(3) == (30, 0, 0, 30)
    assert (
        trained.sql(
            "SELECT risk, reason_1, reason_2, age_years FROM heart_scores ORDER BY row_number"
        )
        == before
    )

    rescored = trained.cadrisk("score", feed, "--study", "heart", "--explain").csv
    assert rescored["patient_id"].to_list() == old["patient_id"].reverse().to_list()
    assert "age at referral 105 years raises risk" in rescored.row(-1)
    assert trained.one("SELECT count(*) FROM heart_scores") == 60


def test_a_pinned_model_scores_under_its_own_version(trained):
    trained.cadrisk("models", "promote", 1, "--study", "heart")
    trained.redefine("range = [18, 110]", "range = [18, 90]")
    trained.send("scoring", "a.csv", changed(TONIGHT, "P1", age_years=105))
    trained.night()
    assert trained.counts(2) == (30, 30, 0, 0)


def test_a_mistake_in_one_study_stops_neither_another_nor_its_own_champion(trained):
    trained.redefine("may_be_blank", "may_be_blanc")
    trained.send("scoring", "a.csv", TONIGHT)
    trained.send("scoring", "b.csv", patients(20, seed=2, study="uci"), study="uci")
    problem = trained.failing_night()

    assert "heart.toml" in problem
    assert "did you mean `may_be_blank`" in problem
    assert trained.one("SELECT count(*) FROM scores") == 30
    assert trained.one("SELECT rows_accepted FROM files WHERE study = 'uci'") == 20


def test_a_mistake_in_the_settings_does_no_work_and_replaces_the_report(trained):
    trained.configure("seeed = 1\n")
    trained.send("scoring", "a.csv", TONIGHT)

    assert "did you mean `seed`" in trained.failing_night(documents=True)
    assert trained.one("SELECT count(*) FROM files") == 1
    assert trained.verdict[0] == "do_not_use"
    assert "training.seeed" in trained.report()


def test_patients_scored_under_one_version_train_under_the_next_and_keep_their_scores(trained):
    scored = changed(patients(200, seed=1), "P1", age_years=105)
    trained.send("scoring", "a.csv", scored)
    trained.night()
    trained.redefine("range = [18, 110]", "range = [18, 100]")
    trained.send("scoring", "b.csv", scored.tail(1))
    trained.night()
    trained.send("outcomes", "a.csv", scored.select("patient_id", "outcome"))
    trained.night()

    assert trained.one("SELECT count(*) FROM heart_training") == 600 + 199
    assert trained.one("SELECT count(*), count(*) FILTER (is_stale) FROM latest_scores") == (200, 0)

    trained.cadrisk("score", trained.aside(scored.drop("outcome")), "--study", "heart")
    assert trained.one("SELECT model_id, is_stale FROM latest_scores WHERE patient_id = 'P1'") == (
        1,
        True,
    )


def test_a_feed_is_not_rescored_because_a_column_was_added(trained):
    trained.send("scoring", "a.csv", TONIGHT)
    trained.night()
    trained.redefine(
        "[subgroups.Sex]", '[columns.ward]\nlabel = "ward"\nmay_be_absent = true\n[subgroups.Sex]'
    )
    trained.send("scoring", "b.csv", changed(TONIGHT, "P1", age_years=99).with_columns(ward=4))
    trained.night()
    assert trained.counts(3) == (30, 1, 0, 29)
