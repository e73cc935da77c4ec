"""`cadrisk validate`, against scikit-learn on the risks that `score` gives the same patients."""

from datetime import date

import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from cad_tasks.demo.patients import followed_until
from tests.hospital import STUDY, patients
from tests.report.reading import pages_of, words_of

FIGURES = "SELECT model_id, file_name, n_rows, n_events, n_left_out FROM validations"


def validate(hospital, rows, *options, name="elsewhere.csv", study=STUDY):
    return hospital.cadrisk("validate", hospital.aside(rows, name), "--study", study, *options)


def report_of(hospital, study=STUDY):
    return hospital.workspace.reports / study / "validations" / "validation-1.html"


def test_it_reports_by_centre_and_keeps_no_patient(trained):
    centres = ["North"] * 250 + ["South"] * 145 + ["Hermitage"] * 5
    rows = patients(400, seed=5, prefix="UNSEEN").with_columns(centre=pl.Series(centres))
    result = validate(trained, rows)
    assert result.status == 0, result.err
    assert trained.one(FIGURES) == (1, "elsewhere.csv", 400, rows["outcome"].sum(), 0)

    page = words_of(report_of(trained).read_text())
    assert "North 250" in page
    assert "South 145 – Not broken down" in page
    assert "Hermitage" not in page
    assert "cross-validated" not in page
    assert "elsewhere.csv" in pages_of(report_of(trained).with_suffix(".pdf"))[0]
    index = (trained.workspace.reports / "index.html").read_text()
    assert 'href="heart/validations/validation-1.pdf"' in index
    kept = [path for path in trained.workspace.root.rglob("*") if path.is_file()]
    assert not [path for path in kept if b"UNSEEN" in path.read_bytes()]
    trained.night()
    assert trained.one("SELECT (SELECT count(*) FROM files), count(*) FROM models") == (1, 1)

    risks = trained.cadrisk("score", trained.aside(rows), "--study", STUDY).csv["risk"]
    assert trained.one("SELECT auc, observed_over_expected FROM validations") == pytest.approx(
        (roc_auc_score(rows["outcome"], risks), rows["outcome"].sum() / risks.sum())
    )


def test_groups_with_too_few_cases_get_a_sentence_and_no_table_of_dashes(trained):
    rows = patients(400, seed=5, prefix="V")
    few = pl.concat([rows.filter("outcome")[:18], rows.filter(~pl.col("outcome"))])
    assert validate(trained, few).status == 0
    page = words_of(report_of(trained).read_text())
    assert "too few cases to compare the share found by sex and age" in page
    assert "found in each group" not in page


def test_training_patients_and_the_erased_are_left_out(trained):
    learnt, new = patients(600, seed=0, prefix="T"), patients(100, seed=6, prefix="N")
    renamed = learnt[50:80].with_columns(patient_id="X" + pl.col("patient_id"))
    seen_again = patients(50, seed=7, prefix="T")
    trained.cadrisk("forget", "N1")
    result = validate(trained, pl.concat([seen_again, renamed, new, new.tail(2)]), name="N77.csv")
    assert trained.one(FIGURES) == (1, None, 99, new[1:]["outcome"].sum(), 83)
    assert "80 rows: the model was trained on this patient" in result.out
    assert "N77" not in report_of(trained).read_text() + result.out + result.err

    result = validate(trained, learnt.drop("patient_id"))
    assert result.status == 1
    assert "600: left out: the model was trained on this patient" in result.err


@pytest.mark.slow
def test_an_equation_is_judged_on_unfinished_follow_up_before_any_night(hospital):
    whole = patients(6000, seed=3, study="prevent")
    rows = followed_until(whole, date(2026, 1, 1), (3, 14), seed=3)
    assert validate(hospital, rows, study="prevent").status == 0
    ratio = hospital.one("SELECT observed_over_expected FROM validations")
    risks = hospital.cadrisk("score", hospital.aside(whole), "--study", "prevent").csv["risk"]
    truth = whole["outcome"].filter(risks.is_not_null()).mean() / risks.mean()
    assert ratio == pytest.approx(truth, rel=0.1)
    assert rows["outcome"].mean() < 0.9 * whole["outcome"].mean()
    assert "Follow-up is unfinished" in report_of(hospital, "prevent").read_text()


def test_a_clinical_score_is_judged_where_no_model_starts_from_it(hospital):
    rows = patients(500, seed=2, study="framingham")
    result = validate(hospital, rows, "--model", "equation", study="framingham")
    assert "made for another outcome" in result.out
    scored = hospital.one("SELECT model_id, auc > 0.6, n_rows + n_left_out FROM validations")
    assert scored == (None, True, 500)


def test_reversed_outcomes_are_measured_and_pointed_out(trained):
    rows = patients(400, seed=5).with_columns(outcome=~pl.col("outcome").cast(pl.Boolean))
    assert "A night would have refused this file" in validate(trained, rows).out
    assert trained.one("SELECT auc FROM validations") < 0.5


def test_what_cannot_be_judged_is_refused(trained):
    rows = patients(100, seed=5)
    assert "outcome" in validate(trained, rows.drop("outcome")).err
    assert "more than 10" in validate(trained, rows.head(10)).err
    assert validate(trained, rows, "--model", "9").status == 2
    assert trained.sql(FIGURES) == []
