from unittest import mock

import polars as pl

from cad_tasks.pipeline import loading, scoring
from tests.hospital import changed, patients


def test_a_panic_over_one_file_stops_no_other_and_quotes_nothing(trained):
    read_table = loading.read_table

    def panic_at_the_first(path, *arguments):
        if path.name == "a.csv":
            raise pl.exceptions.PanicException("MARKER")
        return read_table(path, *arguments)

    trained.send("scoring", "a.csv", patients(20, seed=1))
    trained.send("scoring", "b.csv", patients(20, seed=2, prefix="B"))
    with mock.patch.object(loading, "read_table", panic_at_the_first):
        problem = trained.failing_night()
    assert "PanicException" in problem
    assert "MARKER" not in problem
    assert trained.one("SELECT count(*) FROM scores") == 20


def test_small_files_that_are_scored_together_get_the_scores_of_one_large_file(trained):
    rows = patients(60, seed=1).drop("outcome")
    for number, ward in enumerate(rows.iter_slices(20)):
        trained.send("scoring", f"ward {number}.csv", ward)
    trained.night()
    stored = trained.sql(
        "SELECT patient_id, risk, reason_1, file_id FROM scores ORDER BY 4, row_number"
    )
    model = trained.one("SELECT max(model_id) FROM scores")
    whole = trained.cadrisk("score", trained.aside(rows), "--study", "heart", "--model", model).csv

    assert [row[:3] for row in stored] == whole.select("patient_id", "risk", "reason_1").rows()
    assert [row[3] for row in stored] == [2] * 20 + [3] * 20 + [4] * 20


def test_a_small_file_that_cannot_be_scored_holds_back_no_other(trained):
    score_batch = scoring.score_batch

    def fail_at_b(model, rows):
        assert not rows["patient_id"].str.starts_with("B").any()
        return score_batch(model, rows)

    for seed, prefix in enumerate("ABC"):
        trained.send("scoring", f"{prefix}.csv", patients(20, seed + 1, prefix))
    with mock.patch.object(scoring, "score_batch", fail_at_b):
        trained.failing_night()
    by_file = "SELECT patient_id[1], count(*) FROM scores GROUP BY 1 ORDER BY 1"
    assert trained.sql(by_file) == [("A", 20), ("C", 20)]

    trained.night()
    assert trained.sql(by_file) == [("A", 20), ("B", 20), ("C", 20)]


def test_a_value_read_at_a_limit_is_marked_on_the_score(trained):
    rows = patients(3, seed=1).with_columns(age_years=pl.lit("55"))
    rows = changed(changed(rows, "P1", age_years=">55"), "P2", age_years="105+")
    marks = trained.cadrisk("score", trained.aside(rows), "--study", "heart").csv["unusual_inputs"]
    assert [(mark or "").count("age_years") for mark in marks] == [1, 1, 0]


def test_a_last_row_that_may_be_cut_is_quarantined_where_the_feed_ends_its_lines(trained):
    def send(name, seed, prefix, n_cut):
        rows = patients(12, seed, prefix).select(pl.exclude("patient_id"), "patient_id")
        path = trained.send("scoring", name, rows)
        path.write_bytes(path.read_bytes()[: -n_cut or None])
        return path

    send("lab 1.csv", 1, "L", n_cut=1)
    send("ward 1.csv", 2, "W", n_cut=0)
    trained.night()
    send("lab 2.csv", 3, "M", n_cut=1)
    cut = send("ward 2.csv", 4, "X", n_cut=2)  # X12 is left as X1
    assert "may be cut off" in trained.cadrisk("check", cut, "--study", "heart").out
    trained.night()
    assert trained.sql("SELECT file_name, row_number, patient_id FROM quarantine") == [
        ("ward 2.csv", 13, None)
    ]
    assert trained.one("SELECT count(*) FROM latest_scores") == 47


def test_rows_that_repeat_under_other_ids_are_pointed_out(trained):
    def checked(rows):
        return trained.cadrisk("check", trained.aside(rows), "--study", "heart").out

    rows = patients(200, seed=1)
    assert "different id" not in checked(rows)
    copies = [patients(200, seed=1, prefix="C").head(5), patients(600, seed=0, prefix="D").head(2)]
    assert "In 7 of its rows, first in row 202," in checked(pl.concat([rows, *copies]))
    coarse = rows.with_columns(pl.col(pl.Float64, pl.Int64).first())
    assert "different id" not in checked(coarse)
