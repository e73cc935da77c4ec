import pytest

from cad_tasks.core.errors import RefusalError
from cad_tasks.ingest.validation.exclusions import OTHER_INSTRUMENT
from tests.ingest.cohort_files import HEADER, LINES, load_lines, small_study

STUDY = small_study(
    eligibility=[
        {"check": "age_years < 80", "message": "the patient is 80 or over"},
        {"check": "NOT smoker", "message": "the patient smokes"},
    ]
)


def reasons(loaded):
    return loaded.exclusions.select("patient_id", "message").rows()


def test_a_row_is_excluded_for_its_first_reason_and_a_blank_passes(tmp_path):
    text = [HEADER, "A,85,M,yes,200,1", "B,50,M,yes,200,1", "C,50,M,,200,1", "D,79,F,no,200,0"]
    loaded = load_lines(tmp_path, text, STUDY)
    assert reasons(loaded) == [("A", "the patient is 80 or over"), ("B", "the patient smokes")]
    assert loaded["patient_id"] == ["C", "D"]


def test_excluded_rows_are_never_bad_however_many_and_whatever_else_they_hold(tmp_path):
    others = [f"B{n},85,M,no,lots,not followed" for n in range(20)]
    loaded = load_lines(tmp_path, [HEADER, LINES[1], *others], STUDY)
    assert (loaded.rows.height, loaded.exclusions.height, loaded.broken) == (1, 20, [])


def test_a_bad_value_excludes_nobody(tmp_path):
    measured = {"check": "cholesterol_mg_dl IS NOT NULL", "message": "no cholesterol"}
    study = small_study(eligibility=[*STUDY.eligibility[:1], measured])
    loaded = load_lines(tmp_path, [HEADER, *LINES, "B,300,M,no,200,1", "C,50,M,no,2x0,1"], study)
    assert reasons(loaded) == [("A2", "no cholesterol")]
    assert loaded.problems["patient_id"].to_list() == ["B", "C"]


def test_shifted_codes_are_refused_though_they_exclude_rows(tmp_path):
    text = [HEADER, *(f"P{n},50,M,{code},200,0" for n, code in enumerate("11122"))]
    with pytest.raises(RefusalError, match="coded differently"):
        load_lines(tmp_path, text, STUDY)


@pytest.mark.parametrize("header", ["redcap_repeat_instrument", "Event Name"])
def test_rows_of_redcaps_other_forms_are_excluded(tmp_path, header):
    repeats = [f"A1,,,,,,drugs,{n}" for n in range(5)]
    text = [f"{HEADER},{header},dose", f"{LINES[0]},,", *repeats, "A2,,,,,,,", "A3,50,F,no,,0,lab,"]
    loaded = load_lines(tmp_path, text)
    assert loaded["patient_id"] == ["A1", "A3"]
    assert reasons(loaded) == [("A1", OTHER_INSTRUMENT)] * 5
    assert set(loaded.problems["patient_id"]) == {"A2"}
