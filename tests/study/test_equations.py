"""The expected risks are the worked examples, recomputed from independent implementations."""

import polars as pl
import pytest
from scipy.special import expit

from benchmarks.error_rates.cohorts import invented_rows
from cad_tasks.study.catalogue import load_study
from cad_tasks.study.definition import ClinicalScore
from cad_tasks.study.equations import PUBLISHED_SCORES, apply_score, clinical_risk

MAN, WOMAN = {"is_male": True}, {"is_male": False}
ALL_THREE = {"is_bp_treated": True, "is_smoker": True, "has_diabetes": True}
DIABETES = {"has_diabetes": True}
ALL_FOUR = DIABETES | {"has_hypertension": True, "has_dyslipidaemia": True, "has_ever_smoked": True}
ORDINARY = {"age_years": 55, "bmi": 30, "systolic_bp_mmhg": 140, "chest_pain": "typical"}


def score(name, **given):
    """Flags that are not given are absent."""
    inputs = PUBLISHED_SCORES[name].inputs
    patient = {column: given.get(column, ORDINARY.get(column, False)) for column in inputs}
    declared = ClinicalScore(name=name, inputs={column: column for column in inputs})
    return apply_score(declared, pl.DataFrame([patient], schema=inputs)).row(0)


@pytest.mark.parametrize(
    ("who", "age", "bmi", "systolic", "risk"),
    [
        (MAN, 55, 30, 140, 0.167483),
        (WOMAN, 45, 27, 125, 0.035293),
        (WOMAN | ALL_THREE, 61, 28, 150, 0.551411),
        (MAN | ALL_THREE, 61, 28, 150, 0.740402),
    ],
)
def test_framingham_2008(who, age, bmi, systolic, risk):
    found = score("framingham_2008", **who, age_years=age, bmi=bmi, systolic_bp_mmhg=systolic)
    assert found == (pytest.approx(risk, abs=1e-6), None)


@pytest.mark.parametrize(
    ("model", "who", "age", "pain", "risk"),
    [
        ("basic", MAN, 70, "typical", 0.6955085),
        ("basic", WOMAN, 49, "atypical", 0.0402331),
        ("clinical", WOMAN | DIABETES, 45, "typical", 0.0890735),
        ("clinical", MAN | DIABETES, 50, "atypical", 0.1616503),
        ("clinical", MAN | ALL_FOUR, 60, "typical", 0.7609691),
        ("basic", MAN | {"is_referred_for_catheter": True}, 70, "typical", expit(0.826 + 1.065)),
        ("clinical", {"is_referred_for_catheter": True}, 50, "non-anginal", expit(-4.439 + 1.049)),
    ],
)
def test_cad_consortium(model, who, age, pain, risk):
    found = score(f"cad_consortium_{model}", **who, age_years=age, chest_pain=pain)
    assert found == (pytest.approx(risk, abs=1e-6), None)


@pytest.mark.parametrize(
    ("name", "patient", "reason"),
    [
        ("framingham_2008", {"age_years": 29}, "ages 30 to 74"),
        ("framingham_2008", {"age_years": 75}, "ages 30 to 74"),
        ("framingham_2008", {"has_earlier_cvd": True}, "earlier cardiovascular disease"),
        ("framingham_2008", {"bmi": 0}, "body mass index"),
        ("cad_consortium_basic", {"chest_pain": "asymptomatic"}, "chest pain"),
        ("cad_consortium_clinical", {"chest_pain": "asymptomatic"}, "chest pain"),
    ],
)
def test_a_patient_outside_the_score_gets_a_reason(name, patient, reason):
    risk, note = score(name, **patient)
    assert risk is None
    assert reason in note


@pytest.mark.parametrize("name", PUBLISHED_SCORES)
def test_a_blank_term_is_never_read_as_no(name):
    for column in PUBLISHED_SCORES[name].inputs.keys() - {"has_earlier_cvd"}:
        risk, note = score(name, **{column: None})
        assert risk is None, column
        assert note.endswith("is missing")


@pytest.mark.parametrize("name", ["framingham", "alizadeh", "uci", "heart"])
def test_each_study_gives_every_row_a_risk_or_a_reason(name):
    study, rows = load_study(name), invented_rows(name, 300, 0)
    found = clinical_risk(study, rows)
    assert (found["clinical_risk"].is_null() != found["clinical_note"].is_null()).all()
    assert found["clinical_risk"].count() > 150
    assert clinical_risk(study, rows.clear()).schema == found.schema


def test_rows_keep_their_order_across_duckdbs_chunks():
    study, rows = load_study("framingham"), invented_rows("framingham", 150_000, 0)
    assert clinical_risk(study, rows.reverse()).equals(clinical_risk(study, rows).reverse())


def test_a_study_without_a_score_says_so():
    study = load_study("uci").model_copy(update={"clinical_score": None})
    found = clinical_risk(study, invented_rows("uci", 2, 0))
    assert found.rows() == [(None, "the study names no clinical score")] * 2
