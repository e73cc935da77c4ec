"""Every expected value comes from a paper or from another implementation, named beside it."""

import itertools
from pathlib import Path

import polars as pl
import pytest
from scipy.special import expit

from cad_tasks.study.published import published_equations

EQUATIONS = published_equations()
CHECKS = {
    name: table
    for path in (Path(__file__).parent / "check_values").glob("*.csv")
    for table in [pl.read_csv(path, infer_schema_length=None)]
    for name in EQUATIONS.keys() & table.columns
}
MAN, WOMAN = {"is_male": True}, {"is_male": False}
ALL_THREE = {"is_bp_treated": True, "is_smoker": True, "has_diabetes": True}
DIABETES = {"has_diabetes": True}
ALL_FOUR = DIABETES | {"has_hypertension": True, "has_dyslipidaemia": True, "has_ever_smoked": True}
ORDINARY = {
    "age_years": 55,
    "bmi": 30,
    "systolic_bp_mmhg": 140,
    "chest_pain": "typical",
    "total_cholesterol_mg_dl": 200,
    "hdl_mg_dl": 50,
    "egfr": 90,
    "creatinine_mg_dl": 1,
    "total_cholesterol_mmol_l": 5,
    "hdl_mmol_l": 1.3,
    "risk_region": "low",
    "symptom": "typical",
}


def apply(name, patients):
    inputs = {column: column for column in EQUATIONS[name].inputs if column in patients.columns}
    return EQUATIONS[name].apply(inputs, patients)


def score(name, **given):
    """Flags that are not given are absent."""
    flags = {k: False for k, one in EQUATIONS[name].inputs.items() if one.type == "flag"}
    return apply(name, pl.DataFrame([ORDINARY | flags | given])).row(0)


@pytest.mark.parametrize("name", sorted(CHECKS))
def test_check_values(name):
    checks = CHECKS[name].with_columns(found=apply(name, CHECKS[name])["result"])
    is_close = (pl.col("found") - pl.col(name)).abs() <= pl.col("tolerance")
    assert checks.filter(~is_close.fill_null(False)).is_empty()


def test_no_equation_is_without_check_values():
    worked_below = {"framingham_2008", "cad_consortium_basic", "cad_consortium_clinical"}
    assert EQUATIONS.keys() == CHECKS.keys() | worked_below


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
        ("prevent_ascvd", {"age_years": 80}, "ages 30 to 79"),
        ("prevent_ascvd", {"total_cholesterol_mg_dl": 321}, "130 to 320 mg/dL"),
        ("prevent_chd", {"systolic_bp_mmhg": 201}, "90 to 200 mmHg"),
        ("prevent_total_cvd", {"egfr": 141}, "eGFR of 15 to 140"),
        ("score2", {"age_years": 39.9}, "ages 40 to 89"),
        ("score2", {"age_years": 90}, "ages 40 to 89"),
        ("score2", {"risk_region": "Iran"}, "risk region"),
        ("score2", DIABETES | {"diabetes_onset_age_years": 50}, "SCORE2-Diabetes needs HbA1c"),
        ("pooled_cohort", {"age_years": 39}, "ages 40 to 79"),
        ("esc_2024", {"age_years": 81}, "ages 30 to 80"),
        ("esc_2024", {"symptom": "asymptomatic"}, "chest pain or dyspnoea"),
        ("ckd_epi_2021", {"age_years": 17}, "ages from 18"),
    ],
)
def test_a_patient_outside_the_score_gets_a_reason(name, patient, reason):
    risk, note = score(name, **patient)
    assert risk is None
    assert reason in note


@pytest.mark.parametrize("name", EQUATIONS)
def test_a_blank_term_is_never_read_as_no(name):
    assert score(name)[1] is None
    for column, declared in EQUATIONS[name].inputs.items():
        if not declared.optional:
            assert score(name, **{column: None}) == (None, f"{declared.label} is missing")


def test_the_clinical_likelihood_gives_the_guidelines_figure():
    """Figure 4 of Vrints 2024, in percent: by sex, decade, symptom and count of risk factors."""
    printed = [
        *(0, 1, 2, 0, 1, 3, 2, 5, 10, 1, 1, 3, 1, 2, 5, 4, 7, 12, 1, 2, 5, 2, 3, 7, 6, 10, 15),
        *(2, 4, 7, 3, 6, 11, 10, 14, 19, 4, 7, 11, 6, 10, 16, 16, 19, 23),
        *(1, 2, 5, 2, 4, 8, 9, 14, 22, 2, 4, 8, 3, 6, 12, 14, 20, 27, 4, 7, 12, 6, 11, 17, 21, 27),
        *(33, 8, 12, 17, 12, 17, 25, 32, 35, 39, 15, 19, 24, 22, 27, 34, 44, 44, 45),
    ]
    cells = itertools.product(
        (False, True), range(35, 80, 10), ("non-anginal", "dyspnoea", "typical"), (1, 2, 4)
    )
    factors = ["has_family_history", *ALL_FOUR]
    patients = pl.DataFrame(
        list(cells), ["is_male", "age_years", "symptom", "count"], orient="row"
    ).with_columns((pl.col("count") > place).alias(name) for place, name in enumerate(factors))
    found = apply("esc_2024", patients)["result"] * 100
    assert found.to_list() == pytest.approx(printed, abs=0.6)


def test_a_trace_of_albumin_counts_as_the_least_that_prevent_knows():
    assert score("prevent_ascvd", uacr_mg_g=0) == score("prevent_ascvd", uacr_mg_g=0.1)
