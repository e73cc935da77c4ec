"""Files, ids and visits: what is new, what is a correction, and what is a duplicate."""

from datetime import date, timedelta

import polars as pl
import pytest

from cad_tasks.pipeline import loading
from cad_tasks.warehouse.database import now
from tests.hospital import changed, patients

TONIGHT = patients(40, seed=1)


def latest(hospital, patient_id, columns="file_id"):
    return hospital.one(f"SELECT {columns} FROM latest_scores WHERE patient_id = '{patient_id}'")


def test_a_file_is_known_by_its_content_and_not_its_name(trained):
    first = trained.send("scoring", "export.csv", TONIGHT)
    trained.night()
    first.rename(first.with_name("renamed.csv"))
    trained.send("scoring", "export.csv", patients(25, seed=2, prefix="Q"))
    trained.night()

    assert trained.sql("SELECT file_name, rows_accepted FROM files WHERE role = 'scoring'") == [
        ("export.csv", 40),
        ("export.csv", 25),
    ]
    assert trained.one("SELECT count(*), count(DISTINCT patient_id) FROM scores") == (65, 65)


def test_a_cumulative_feed_scores_only_what_is_new_or_corrected(trained):
    trained.send("scoring", "monday.csv", TONIGHT.head(30))
    trained.night()
    trained.send("scoring", "tuesday.csv", changed(TONIGHT, "P3", age_years=88))
    trained.night()
    assert trained.counts(3) == (40, 11, 0, 29)
    assert trained.one("SELECT count(*) FROM scores") == 41
    assert (latest(trained, "P3"), latest(trained, "P4")) == (3, 2)
    assert (
        trained.one("SELECT age_years FROM heart_scores WHERE patient_id = 'P3' AND file_id = 3")
        == 88
    )

    # Going back to Monday's value is a correction again, although that row was once scored.
    trained.send("scoring", "wednesday.csv", TONIGHT)
    trained.night()
    assert trained.counts(4) == (40, 1, 0, 39)
    assert latest(trained, "P3") == 4


def test_one_file_giving_a_visit_twice_is_a_duplicate_if_equal_and_quarantined_if_not(trained):
    again = changed(TONIGHT.head(2), "P2", age_years=88)
    trained.send("scoring", "twice.csv", pl.concat([TONIGHT, again]))
    trained.night()

    assert trained.counts(2) == (42, 39, 2, 1)
    assert trained.sql("SELECT row_number, patient_id FROM quarantine ORDER BY 1") == [
        (3, "P2"),
        (43, "P2"),
    ]
    assert trained.sql("SELECT row_number FROM scores WHERE patient_id IN ('P1', 'P2')") == [(2,)]


def test_latest_scores_go_by_the_visit_then_the_load_and_mark_a_newer_bad_row(trained):
    def on(day, rows):
        return rows.with_columns(examined_on=date(2024, 5, day))

    trained.send("scoring", "a.csv", on(20, TONIGHT))
    trained.night()
    bad = changed(changed(TONIGHT, "P1", age_years=400), "P2", age_years=400)
    earlier, later = (
        on(13, bad.slice(1, 20)),
        on(27, bad.filter(pl.col("patient_id").is_in(["P1", "P30"]))),
    )
    trained.send("scoring", "b.csv", pl.concat([earlier, later]))
    trained.night()

    seen = {
        who: latest(trained, who, "day(examined_on), is_stale") for who in ("P1", "P2", "P3", "P30")
    }
    assert seen == {"P1": (20, True), "P2": (20, False), "P3": (20, False), "P30": (27, False)}
    assert trained.one("SELECT count(*) FROM latest_scores") == 40


def test_ids_are_text(trained):
    trained.send(
        "scoring", "a.csv", TONIGHT.head(2).with_columns(patient_id=pl.Series(["007", "7"]))
    )
    trained.night()
    assert trained.sql("SELECT patient_id FROM latest_scores ORDER BY 1") == [("007",), ("7",)]


@pytest.mark.parametrize(("earlier", "meant"), [("9f2c", "12e3"), ("11999", "12000")])
def test_a_lone_id_like_a_round_number_is_read_as_the_studys_others_are(trained, earlier, meant):
    for name in (earlier, "12e3"):
        file = trained.aside(TONIGHT.head(1).with_columns(patient_id=pl.lit(name)))
        scored = trained.cadrisk("score", file, "--study", "heart").csv
    assert scored["patient_id"].to_list() == [meant]


def test_without_ids_every_row_is_scored_and_a_repeated_file_is_pointed_out(trained):
    unnamed = TONIGHT.drop("patient_id")
    trained.send("scoring", "a.csv", pl.concat([unnamed, unnamed.head(3)]))
    trained.night()
    trained.send("scoring", "b.csv", unnamed.head(35))
    trained.night()

    assert (trained.counts(2), trained.counts(3)) == ((43, 43, 0, 0), (35, 35, 0, 0))
    assert trained.one("SELECT count(*) FROM scores") == 78
    assert trained.one("SELECT notes FROM files WHERE file_id = 2") == []
    assert "100% of its rows are also in a.csv" in trained.one(
        "SELECT notes[1] FROM files WHERE file_id = 3"
    )


def test_a_withdrawn_file_stays_out_but_patients_sent_again_keep_their_scores(trained):
    trained.send("scoring", "a.csv", TONIGHT.head(30))
    trained.night()
    trained.send("scoring", "b.csv", TONIGHT.tail(20))
    trained.night()

    assert trained.cadrisk("files", "withdraw", 2, "--reason", "wrong ward").status == 0
    trained.night()
    assert trained.one("SELECT count(*), min(file_id), max(file_id) FROM latest_scores") == (
        20,
        3,
        3,
    )
    assert trained.one("SELECT count(*) FROM scores") == 40
    assert trained.one("SELECT status FROM files WHERE file_id = 2") == "withdrawn"
    assert "wrong ward" in trained.one("SELECT reason FROM audit WHERE action = 'withdraw'")

    assert trained.cadrisk("files", "accept", 2).status == 0
    assert trained.one("SELECT count(*) FROM latest_scores") == 40


def test_a_refusal_fails_its_first_night_only_and_stops_no_other_file(trained):
    trained.send("scoring", "a.csv", TONIGHT.drop("chest_pain"))
    trained.send("scoring", "b.csv", patients(40, seed=2, prefix="Q"))
    assert "chest_pain" in trained.failing_night()
    assert trained.one("SELECT count(*) FROM scores") == 40

    trained.night()
    assert trained.sql("SELECT status FROM runs WHERE run_id > 1") == [("failed",), ("completed",)]
    assert trained.counts(2) == (0, 0, 0, 0)
    assert "Refused: file 2, a.csv" in trained.cadrisk("status").out
    assert trained.cadrisk("files", "accept", 2).status == 1


def test_training_takes_each_patients_earliest_visit_in_its_latest_version(hospital):
    cohort = patients(300, seed=3).with_columns(examined_on=date(2020, 1, 15))
    later_visits = cohort.head(50).with_columns(examined_on=date(2022, 1, 15), age_years=99.0)
    hospital.send("training", "a.csv", pl.concat([later_visits, cohort], how="vertical_relaxed"))
    hospital.send("training", "b.csv", changed(cohort, "P7", age_years=33).head(10))
    hospital.night()

    assert hospital.one("SELECT count(*), max(year(examined_on)) FROM heart_training") == (
        300,
        2020,
    )
    assert hospital.one("SELECT age_years FROM heart_training WHERE patient_id = 'P7'") == 33


@pytest.mark.parametrize("names", [("a.csv", "b.csv", "c.csv"), ("export.csv",) * 3])
def test_a_correction_is_undone_by_the_first_files_very_bytes(trained, names):
    versions = TONIGHT, changed(TONIGHT, "P3", age_years=88), TONIGHT
    risks = []
    for name, rows in zip(names, versions, strict=True):
        trained.send("scoring", name, rows)
        trained.night()
        risks.append(latest(trained, "P3", "risk"))
    assert risks[0] == risks[2] != risks[1]
    assert trained.counts(4) == (40, 1, 0, 39)


def test_an_old_file_that_is_moved_or_out_of_reach_for_a_night_undoes_nothing(trained, tmp_path):
    first = trained.send("scoring", "a.csv", TONIGHT)
    trained.send("scoring", "b.csv", changed(TONIGHT, "P3", age_years=88))
    trained.night()
    (archive := first.parent / "archive").mkdir()
    away = first.rename(tmp_path / "a.csv")
    trained.night()
    away.rename(archive / "old.csv")
    trained.night()
    assert (latest(trained, "P3"), trained.one("SELECT count(*) FROM files")) == (3, 3)


def test_a_newer_row_with_no_date_outranks_an_old_visit_and_shows_the_one_before(trained):
    trained.send("scoring", "a.csv", TONIGHT.with_columns(examined_on=date(2019, 3, 1)))
    trained.send("scoring", "b.csv", changed(TONIGHT, "P3", age_years=88))
    trained.night()
    before = trained.one("SELECT risk, band FROM scores WHERE patient_id = 'P3' AND file_id = 2")
    assert latest(trained, "P3", "file_id, previous_risk, previous_band") == (3, *before)


def test_corrections_keep_their_order_when_the_clock_is_set_back(trained, monkeypatch):
    trained.send("scoring", "a.csv", TONIGHT)
    trained.night()
    trained.send("outcomes", "a.csv", TONIGHT["patient_id", "outcome"])
    trained.night()
    monkeypatch.setattr(loading, "now", lambda: now() - timedelta(days=400))
    is_ill = TONIGHT["outcome"][0]
    corrected = changed(TONIGHT, "P1", outcome=not is_ill, age_years=88)
    trained.send("outcomes", "b.csv", corrected["patient_id", "outcome"])
    trained.send("scoring", "b.csv", corrected)
    trained.night()
    assert latest(trained, "P1") == 5
    assert trained.one("SELECT n_events FROM observed_performance") == corrected["outcome"].sum()
