"""Each case of the gate, over several nights."""

import numpy as np
import polars as pl
import pytest

from tests.hospital import patients

pytestmark = pytest.mark.slow

MORE = patients(300, seed=5, prefix="M")


def actions(hospital):
    return [action for (action,) in hospital.sql("SELECT action FROM audit ORDER BY happened_at")]


def test_the_same_inputs_give_the_same_night(trained, capsys):
    trained.send("scoring", "a.csv", patients(20, seed=1))
    trained.night()
    trained.night()

    assert "the results of run 1 are reused" in capsys.readouterr().err
    assert trained.sql("SELECT model_id FROM models") == [(1,)]
    assert trained.one("SELECT count(*) FROM scores") == 20
    assert trained.one("SELECT max(run_id) FROM leaderboard") == 1


def test_changed_rows_bring_a_refit_which_rescores_nobody_unasked(trained):
    file = trained.send("scoring", "a.csv", patients(20, seed=1))
    trained.night()
    trained.send("training", "more.csv", MORE)
    trained.night()
    assert trained.one("SELECT model_id, n_rows FROM models WHERE is_champion") == (2, 900)
    assert "retrained" in trained.one("SELECT decision FROM models WHERE is_champion")
    assert trained.sql("SELECT model_id, count(*) FROM scores GROUP BY 1") == [(1, 20)]

    for _ in range(2):
        assert (
            trained.cadrisk("score", file, "--study", "heart").csv["model_id"].to_list() == [2] * 20
        )
    assert trained.sql("SELECT model_id, count(*) FROM scores GROUP BY 1 ORDER BY 1") == [
        (1, 20),
        (2, 20),
    ]
    assert trained.sql("SELECT model_id, count(*) FROM latest_scores GROUP BY 1") == [(2, 20)]

    trained.cadrisk("files", "withdraw", 3)
    trained.night()
    assert trained.one("SELECT model_id, n_rows FROM models WHERE is_champion") == (3, 600)


def test_more_learners_on_the_same_rows_keep_the_champion(trained):
    trained.night(learners="logistic_regression")
    assert trained.champion == (1, "blend")
    assert trained.sql("SELECT learner, smote FROM leaderboard WHERE run_id = 2 ORDER BY ALL") == [
        ("blend", False),
        ("logistic_regression", False),
        ("logistic_regression", True),
    ]


def test_a_learner_that_is_better_beyond_chance_takes_over(hospital):
    # The disease follows a ring in two inputs that the study wrongly declares to raise the risk.
    rows = patients(2500, seed=6).drop_nulls(["age_years", "resting_bp_mmhg"])
    age, pressure = (
        (pl.col(name) - pl.col(name).mean()) / pl.col(name).std()
        for name in ("age_years", "resting_bp_mmhg")
    )
    hospital.send(
        "training", "a.csv", rows.with_columns(outcome=(age + 0.6) ** 2 + pressure**2 > 1.5)
    )
    hospital.night()
    assert hospital.champion == (1, "blend")

    hospital.night(learners="lightgbm")
    assert hospital.champion == (2, "lightgbm")
    assert "beyond chance" in hospital.one("SELECT decision FROM models WHERE is_champion")


def test_files_wait_until_a_model_beats_the_prevalence(hospital):
    cohort = patients(400, seed=7, prefix="T")
    shuffled = cohort["outcome"].gather(np.random.default_rng(0).permutation(400))
    hospital.send("scoring", "a.csv", patients(20, seed=1))
    hospital.send("training", "few.csv", cohort.head(12))
    hospital.night()
    assert hospital.verdict[0] == "do_not_use"
    assert "Waiting for a score: 20 rows" in hospital.cadrisk("status").out

    (hospital.workspace.inbox / "heart/scoring/a.csv").unlink()
    hospital.send("training", "noise.csv", cohort.with_columns(outcome=shuffled).tail(380))
    hospital.cadrisk("files", "withdraw", 1)
    hospital.night()
    assert hospital.one("SELECT (SELECT count(*) FROM models), (SELECT count(*) FROM scores)") == (
        0,
        0,
    )

    hospital.cadrisk("files", "withdraw", 3)
    hospital.send("training", "real.csv", cohort)
    hospital.night()
    assert hospital.one("SELECT count(*) FROM scores") == 20


def test_a_champion_whose_refit_fails_its_checks_goes_on_under_caution(trained):
    # Every patient is corrected to the same inputs, which leaves nothing to learn from.
    cohort = patients(600, seed=0, prefix="T")
    alike = cohort.with_columns(pl.exclude("patient_id", "outcome", "age_years").first())
    trained.send("training", "b.csv", alike.with_columns(pl.col("age_years").shuffle(seed=0)))
    trained.failing_night()
    trained.cadrisk("files", "accept", 2)
    trained.send("scoring", "a.csv", patients(20, seed=1))
    trained.night()

    assert trained.champion == (1, "blend")
    assert trained.one("SELECT count(*) FROM scores") == 20
    assert (
        "caution"
        in trained.sql(
            "SELECT severity FROM findings WHERE is_open AND kind = 'unsupported_champion'"
        )[0]
    )


def test_inverted_outcomes_are_refused_until_accepted_on_record(trained):
    inverted = trained.send(
        "training", "inverted.csv", MORE.head(120).with_columns(~pl.col("outcome"))
    )
    assert "files accept 2" in trained.failing_night()
    assert trained.champion == (1, "blend")
    assert trained.one("SELECT count(*) FROM heart_training") == 600

    inverted.unlink()
    assert trained.cadrisk("files", "accept", 2, "--reason", "checked by hand").status == 0
    trained.night()
    assert trained.one("SELECT count(*) FROM heart_training") == 720
    assert actions(trained) == ["define", "champion", "refuse", "accept", "champion"]


def test_an_inverted_first_load_is_refused(hospital):
    hospital.send("training", "inverted.csv", MORE.with_columns(~pl.col("outcome")))
    hospital.failing_night()
    assert hospital.sql("SELECT status FROM files") == [("refused",)]
    assert hospital.sql("FROM models") == []


def test_a_promoted_learner_holds_until_it_is_released(trained):
    assert trained.cadrisk("models", "promote", "knn", "--study", "heart").status == 0
    trained.send("training", "more.csv", MORE)
    trained.send("scoring", "a.csv", patients(20, seed=1))
    trained.night()
    assert trained.champion == (2, "knn")
    assert trained.one("SELECT min(model_id), count(reason_1) FROM scores") == (2, 20)

    assert trained.cadrisk("models", "release", "--study", "heart").status == 0
    trained.night()
    assert trained.champion == (3, "blend")
    assert actions(trained) == ["define", "champion", "promote", "release", "champion"]


def test_a_rollback_holds_and_its_release_brings_the_gates_choice_back(trained):
    assert trained.cadrisk("models", "rollback", "--study", "heart").status == 1
    trained.send("training", "more.csv", MORE)
    trained.night()
    assert trained.cadrisk("models", "rollback", "--study", "heart").status == 0
    trained.send("scoring", "a.csv", patients(50, seed=1))
    trained.night()
    assert trained.champion == (1, "blend")
    assert trained.one("SELECT count(*) > 0, bool_or(is_alert) FROM drift") == (True, False)

    trained.cadrisk("models", "release", "--study", "heart")
    trained.night()
    assert trained.champion == (2, "blend")
    assert trained.cadrisk("models", "promote", 1, "--study", "heart").status == 0
    assert trained.champion == (1, "blend")
    assert trained.one("SELECT count(*) FROM models") == 2
