"""The three studies that start from an equation, from a file's cells to the equation's risk."""

from pathlib import Path

import polars as pl
import pytest

from cad_tasks.core.errors import RefusalError
from cad_tasks.study.catalogue import load_study
from cad_tasks.study.equations import clinical_risk
from tests.ingest.cohort_files import load_lines

# The worked patient of Khan 2024, whose risk is 9.2%.
KHAN = {
    "sex": "F",
    "age": 50,
    "total_cholesterol_mg_dl": 200,
    "hdl_mg_dl": 45,
    "sbp": 160,
    "smoker": "no",
    "diabetes": "yes",
    "bp_medication": "yes",
    "statin": "no",
    "egfr": 90,
}
# The man of SCORE2's abstract.
SCORE2 = {
    "sex": "M",
    "age": 50,
    "total cholesterol (mmol/L)": 5.5,
    "HDL (mmol/L)": 1.3,
    "sbp": 140,
    "smoker": "yes",
    "diabetes": "no",
}


def read(folder, name, *patients):
    """The risks of those who are accepted, and all that became of the file."""
    study = load_study(name, folder)
    lines = [",".join(map(str, row)) for row in (patients[0], *(p.values() for p in patients))]
    loaded = load_lines(folder, lines, study, "scoring")
    return clinical_risk(study, loaded.rows)["clinical_risk"].to_list(), loaded


def test_prevent_uses_hba1c_where_a_patient_has_one(tmp_path):
    risks, _ = read(tmp_path, "prevent", KHAN | {"HbA1c": ""}, KHAN | {"HbA1c": 7.5})
    assert risks == pytest.approx([0.092, 0.0835], abs=5e-5)


def test_a_blank_egfr_is_estimated_from_creatinine(tmp_path):
    both = KHAN | {"creatinine (umol/L)": 0.69 * 88.4}
    _, loaded = read(tmp_path, "prevent", both, both | {"egfr": ""})
    assert loaded["egfr"] == pytest.approx([90, 105.663], abs=0.01)


def test_a_file_needs_egfr_or_creatinine(tmp_path):
    neither = {header: cell for header, cell in KHAN.items() if header != "egfr"}
    assert len(read(tmp_path, "prevent", neither | {"creatinine": 1})[0]) == 1
    with pytest.raises(RefusalError, match="either `egfr`, or `creatinine_mg_dl`"):
        read(tmp_path, "prevent", neither)


def test_a_patient_who_is_not_covered_is_excluded_but_a_bad_value_is_quarantined(tmp_path):
    well = KHAN | {"earlier_cvd": ""}
    changes = [{}, {"age": 80}, {"hdl_mg_dl": ""}, {"earlier_cvd": "yes"}, {"sbp": 1600}]
    risks, loaded = read(tmp_path, "prevent", *(well | change for change in changes))
    assert len(risks) == 1
    assert loaded.exclusions["message"].to_list() == [
        "PREVENT covers ages 30 to 79",
        "HDL cholesterol is missing",
        "the patient has cardiovascular disease already",
    ]
    assert loaded.problems["column_name"].to_list() == ["systolic_bp_mmhg"]


def test_score2_takes_its_region_from_the_file_or_from_the_study(tmp_path):
    risks, _ = read(tmp_path, "score2", *(SCORE2 | {"region": r} for r in ("Low", "very high")))
    assert risks == pytest.approx([0.059, 0.140], abs=5e-4)
    with pytest.raises(RefusalError, match="risk_region"):
        read(tmp_path, "score2", SCORE2)
    (tmp_path / "score2.toml").write_text(
        'extends = "score2"\ncolumns.risk_region.derive = "\'low\'"'
    )
    risks, _ = read(tmp_path, "score2", SCORE2, SCORE2 | {"age": 75})
    assert risks == pytest.approx([0.059, 0.186], abs=5e-4)


def test_score2_diabetes(tmp_path):
    diabetes = {"age": 60, "smoker": "no", "diabetes": "yes", "risk_region": "low", "egfr": 60}
    diabetes |= {"diabetes_onset_age_years": 50, "hba1c": 70 / 10.929 + 2.15}
    assert read(tmp_path, "score2", SCORE2 | diabetes)[0] == pytest.approx([0.129], abs=5e-4)


def test_chest_pain_weighs_the_calcium_score_where_there_is_one(tmp_path):
    man = {"sex": "male", "age_years": 68, "symptom": "dyspnoea", "family_history": 1}
    man |= {"ever_smoked": 1, "dyslipidaemia": 0, "hypertension": 0, "diabetes": 0}
    risks, _ = read(tmp_path, "chest_pain", *(man | {"calcium_score": c} for c in ("", 999)))
    assert risks == pytest.approx([0.20007911, 0.36553284], abs=1e-6)


HEADERS = {
    "is_male": "male",
    "has_diabetes": "diabetes",
    "is_smoker": "smoker",
    "is_bp_treated": "bp_medication",
    "takes_statin": "statin",
    "hba1c_mmol_mol": "HbA1c (mmol/mol)",
    "has_family_history": "family_history",
    **{f"has_{name}": name for name in ("ever_smoked", "dyslipidaemia", "hypertension")},
}


@pytest.mark.parametrize(
    ("name", "file", "equation"),
    [
        ("prevent", "prevent", "prevent_ascvd"),
        ("score2", "score2", "score2"),
        ("chest_pain", "esc_2024", "esc_2024"),
    ],
)
def test_the_check_values_hold_from_a_files_cells(tmp_path, name, file, equation):
    checks = pl.read_csv(
        Path(__file__).with_name("check_values") / f"{file}.csv", infer_schema=False
    )
    if "deprivation_decile" in checks.columns:
        checks = checks.filter(pl.col("deprivation_decile").is_null())
    patients = checks.drop("source").rename(HEADERS, strict=False).fill_null("")
    risks, _ = read(tmp_path, name, *patients.to_dicts())
    expected = checks.select(pl.col(equation, "tolerance").cast(float)).rows()
    assert risks == [pytest.approx(risk, abs=tolerance) for risk, tolerance in expected]
