"""Drift, outcomes and overdue feeds, as nights see them."""

import re
from datetime import date, timedelta

import duckdb
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from cad_tasks.pipeline import loading
from cad_tasks.warehouse.database import now
from tests.hospital import changed, patients

pytestmark = pytest.mark.slow

TONIGHT = patients(500, seed=1)


def outcomes(rows):
    return rows.select("patient_id", "outcome")


def test_a_clean_night_earns_use_and_a_shifted_one_is_named(trained):
    trained.send("scoring", "clean.csv", TONIGHT)
    trained.night()
    assert trained.verdict == ("use", "")

    trained.send("scoring", "shifted.csv", patients(500, seed=2, prefix="S", systolic_shift=15))
    trained.night()
    alerts = trained.sql("SELECT file_name, column_name FROM drift WHERE is_alert")
    assert ("shifted.csv", "resting_bp_mmhg") in alerts
    assert trained.verdict[0] == "caution"
    assert "systolic pressure" in trained.verdict[1]


def test_a_shift_spread_over_many_small_files_is_seen_in_their_rows_pooled(trained):
    shifted = patients(120, seed=2, systolic_shift=25)
    for number, rows in enumerate(shifted.iter_slices(10)):
        trained.send("scoring", f"ward-{number}.csv", rows)
    trained.night()
    assert "systolic pressure" in trained.verdict[1]


def test_outcomes_judge_the_first_score_and_then_join_the_training_rows(trained):
    trained.send("scoring", "a.csv", TONIGHT)
    trained.night()
    strangers = patients(5, seed=3, prefix="X")
    trained.send("outcomes", "angiography.csv", outcomes(pl.concat([TONIGHT, strangers])))
    trained.night()

    risks = [risk for (risk,) in trained.sql("SELECT risk FROM scores ORDER BY row_number")]
    n_events = TONIGHT["outcome"].sum()
    assert trained.one(
        "SELECT model_id, n_rows, n_events, auc, observed_over_expected FROM observed_performance"
    ) == pytest.approx(
        (1, 500, n_events, roc_auc_score(TONIGHT["outcome"], risks), n_events / sum(risks))
    )
    assert trained.one("SELECT n_rows FROM models WHERE is_champion") == 1100
    assert trained.one("SELECT sum(n_rows) FROM cohort_flow WHERE model_id = 2") == 1105

    trained.cadrisk("files", "withdraw", 3)
    trained.night()
    assert trained.sql("FROM observed_performance") == []
    assert trained.one("SELECT n_rows FROM models WHERE is_champion") == 600


def test_a_model_is_not_judged_on_patients_that_it_was_fitted_on(trained):
    both = pl.concat([patients(600, seed=0, prefix="T").head(200), TONIGHT])
    trained.send("scoring", "a.csv", both)
    trained.night()
    trained.send("outcomes", "a.csv", outcomes(both))
    trained.night()
    assert trained.one("SELECT n_rows FROM observed_performance") == 500


def test_training_takes_a_correction_that_came_before_the_outcome_and_not_after(trained):
    corrected = changed(TONIGHT, "P1", age_years=33)
    trained.send("scoring", "a.csv", TONIGHT)
    trained.send("scoring", "b.csv", corrected)
    trained.night()
    trained.send("outcomes", "a.csv", outcomes(TONIGHT))
    trained.send("scoring", "c.csv", changed(corrected, "P1", age_years=99))
    for _ in range(2):
        trained.night()
    assert trained.one("SELECT age_years FROM heart_training WHERE patient_id = 'P1'") == 33


def test_an_outcomes_file_corrects_a_training_patient_until_their_row_changes(trained):
    def events_learnt():
        trained.night()
        return trained.one("SELECT count_if(outcome) FROM heart_training")

    cohort = patients(600, seed=0, prefix="T")
    missed, n_events = cohort.filter(~pl.col("outcome"))[:4], cohort["outcome"].sum()
    # The last has been referred again, so a new outcome is that visit's.
    trained.send("scoring", "a.csv", missed[3:].with_columns(examined_on=date(2026, 1, 1)))
    assert events_learnt() == n_events
    corrections = outcomes(missed).with_columns(outcome=True)
    trained.send("outcomes", "a.csv", corrections)
    assert events_learnt() == n_events + 3

    trained.send("training", "b.csv", missed[:1].with_columns(age_years=50.5))
    trained.send("outcomes", "b.csv", corrections.reverse())
    assert events_learnt() == n_events + 2

    trained.send("outcomes", "c.csv", outcomes(cohort).with_columns(~pl.col("outcome")))
    assert "opposite outcome" in trained.failing_night()
    for file_id in (3, 5):
        trained.cadrisk("files", "withdraw", file_id)
    assert (
        trained.one("SELECT kind FROM findings WHERE is_open AND model_id") == "withdrawn_training"
    )


def test_outcomes_of_high_scorers_alone_are_selective_and_do_not_train(trained):
    trained.send("scoring", "a.csv", TONIGHT)
    trained.night()
    referred = [who for (who,) in trained.sql("SELECT patient_id FROM scores WHERE risk > 0.5")]
    trained.send(
        "outcomes", "a.csv", outcomes(TONIGHT.filter(pl.col("patient_id").is_in(referred)))
    )
    trained.night()

    assert trained.one("SELECT n_rows, is_selective FROM observed_performance") == (
        len(referred),
        True,
    )
    assert trained.champion == (1, "blend")
    unused = "SELECT reason, n_rows FROM cohort_flow WHERE role = 'outcomes' AND NOT is_used"
    awaited = "left out: awaiting the reports of others who were scored with them"
    assert trained.sql(unused) == [(awaited, len(referred))]


def test_an_outcome_known_before_the_score_judges_nothing_even_if_it_comes_again(trained):
    trained.send("outcomes", "a.csv", outcomes(TONIGHT[:100]))
    trained.send("scoring", "a.csv", TONIGHT)
    trained.night()
    trained.send("outcomes", "b.csv", outcomes(TONIGHT))
    trained.night()
    assert trained.one("SELECT n_rows FROM observed_performance") == 400


def test_no_events_at_all_where_many_were_predicted_are_a_slip(trained):
    trained.send("scoring", "a.csv", TONIGHT[:30])
    trained.night()
    trained.send("outcomes", "a.csv", outcomes(TONIGHT[:30]).with_columns(outcome=False))
    trained.night()
    assert trained.verdict[0] != "use"
    assert "0.0% had the outcome" in trained.verdict[1]


def test_one_new_outcome_neither_silences_a_slip_nor_takes_patients_out_of_training(trained):
    trained.send("scoring", "a.csv", TONIGHT)
    trained.night()
    more_cases = pl.col("outcome") | (pl.int_range(500) % 2 == 0)
    trained.send("outcomes", "a.csv", outcomes(TONIGHT).with_columns(more_cases))
    trained.send("scoring", "b.csv", recent := patients(500, seed=2, prefix="R"))
    trained.night()
    trained.send("outcomes", "b.csv", outcomes(recent[:1]))
    trained.night()
    assert "underestimated risk" in trained.verdict[1]
    assert trained.one("SELECT n_rows, is_selective FROM observed_performance") == (500, False)
    assert trained.one("SELECT count(*) FROM heart_training") == 1100


def test_an_inverted_outcomes_file_is_refused(trained):
    trained.send("scoring", "a.csv", TONIGHT)
    trained.night()
    trained.send("outcomes", "a.csv", outcomes(TONIGHT).with_columns(~pl.col("outcome")))
    trained.failing_night()
    assert trained.one("SELECT status FROM files WHERE role = 'outcomes'") == "refused"
    assert trained.sql("FROM observed_performance") == []


def test_a_feed_that_has_stopped_is_overdue(trained):
    trained.send("scoring", "a.csv", TONIGHT)
    trained.night()
    assert "Overdue" not in trained.cadrisk("status").out

    trained.configure("[schedule]\noverdue_after_days = 1e-9\n")
    trained.night()
    assert "overdue" in trained.verdict[1]
    assert "Overdue" in trained.cadrisk("status").out


def test_the_views_and_status_say_caution_if_the_nights_stop(trained):
    def told():
        said = re.search("Verdict: (.*)", trained.cadrisk("status").out)[1]
        found = trained.sql("SELECT kind FROM findings WHERE is_open")
        return said, trained.one("SELECT DISTINCT verdict FROM latest_scores"), found

    trained.send("scoring", "a.csv", TONIGHT)
    trained.night()
    assert told() == ("use", "use", [])

    trained.workspace.snapshot.chmod(0o600)
    for path in (trained.workspace.snapshot, trained.workspace.database):
        with duckdb.connect(path) as later:
            later.execute("UPDATE store.files SET received_at = received_at - INTERVAL 4 DAY")
    assert told() == ("caution", "caution", [("overdue_feed",)])
    assert "no night has run" in trained.cadrisk("findings", "list").out

    trained.night()
    assert told() == ("caution", "caution", [("overdue_feed",)])
    finding_id = trained.one("SELECT finding_id FROM findings WHERE is_open")
    trained.cadrisk("findings", "acknowledge", finding_id, "--reason", "The clinic is closed.")
    assert told() == ("use", "use", [])


def test_a_patient_scored_on_demand_is_no_sign_of_life_from_the_feed(trained, monkeypatch):
    with monkeypatch.context() as past:
        past.setattr(loading, "now", lambda: now() - timedelta(days=30))
        trained.send("scoring", "a.csv", TONIGHT)
        trained.night()
    one = trained.aside(patients(1, seed=9, prefix="D"))
    assert "overdue" in trained.cadrisk("score", one, "--study", "heart").err
