"""What the recipe makes of records, in every format. The answers were worked out by hand."""

import tempfile
from datetime import date, timedelta
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cad_tasks.core.errors import CadriskError
from tests.sources import records
from tests.sources.records import INDEX, Record, build, write_fhir, write_omop, write_omop_database

every_format = pytest.mark.parametrize("write", [write_fhir, write_omop, write_omop_database])
SEEN = [Record(1, "2014-01-01", "pressure", 130, "mm[Hg]"), Record(1, "2020-01-01", "visit")]


def picked(row, *names):
    return tuple(row[name] for name in names)


@every_format
def test_a_row_holds_what_was_known_on_the_index_date(write, tmp_path):
    history = [
        Record(1, "2012-05-01", "cholesterol", 250, "mg/dL"),
        Record(1, "2015-01-01", "cholesterol", 5, "mmol/L"),
        Record(1, "2015-01-02", "cholesterol", 300, "mg/dL"),
        Record(1, "2014-01-01", "pressure", 140),
        Record(1, "2014-01-01", "hba1c", 53, "mmol/mol"),
        Record(1, "2009-12-31", "egfr", 80, "mL/min"),
        Record(1, "1990-01-01", "smokes"),
        Record(1, "2001-01-01", "gave up"),
        Record(1, "2000-03-01", "diabetes"),
        Record(1, "2010-03-01", "diabetes"),
        Record(1, "2013-12-31", "statin"),
    ]
    rows, _ = build(tmp_path, write(tmp_path, SEEN + history), "scoring", "score2")
    assert rows[1] == {
        "patient_id": 1,
        "examined_on": "2015-01-01",
        "sex": "male",
        "age_years": 59,
        "total_cholesterol_mg_dl": 193.35,
        "systolic_bp_mmhg": 135,
        "egfr": None,
        "hba1c_percent": pytest.approx(7.0, abs=0.001),
        "current_smoker": "no",
        "diabetes": "yes",
        "diabetes_onset_age_years": 44,
        **dict.fromkeys(("statin", "bp_medication", "earlier_cvd"), "no"),
        **dict.fromkeys(("bmi", "hdl_mg_dl", "creatinine_mg_dl", "uacr_mg_g")),
    }


@every_format
def test_follow_up_ends_at_the_first_event_the_death_or_the_last_contact(write, tmp_path):
    after = [
        *(Record(1, day, "infarction") for day in ("2015-01-11", "2016-01-01")),
        Record(1, "2017-01-01", "death"),
        Record(2, "2015-02-01", "death"),
        Record(3, "2016-01-01", "visit"),
        *(Record(4, "2015-01-01", "infarction"), Record(4, "2015-01-03", "visit")),
        Record(5, "2014-06-01", "death"),
        Record(7, "2016-01-01", "visit"),
    ]
    before = [Record(patient, "2014-01-01", "pressure", 130) for patient in range(1, 7)]
    rows, account = build(tmp_path, write(tmp_path, before + after))
    names = ("earlier_cvd", "outcome", "died", "follow_up_days")
    assert {patient: picked(row, *names) for patient, row in rows.items()} == {
        1: ("no", "yes", "no", 10),
        2: ("no", "no", "yes", 31),
        3: ("no", "no", "no", 365),
        4: ("yes", "no", "no", 2),
    }
    assert account.left_out == {
        "had died": 1,
        "had no record yet": 1,
        "were not observed after the index date": 1,
    }


@every_format
def test_a_latest_result_in_an_unknown_unit_is_blank_and_counted(write, tmp_path):
    results = [
        Record(1, "2013-01-01", "cholesterol", 200, "mg/dL"),
        Record(1, "2014-01-01", "cholesterol", 200, "furlongs"),
    ]
    rows, account = build(tmp_path, write(tmp_path, SEEN + results))
    assert rows[1]["total_cholesterol_mg_dl"] is None
    assert "`total_cholesterol_mg_dl` that are in an unknown unit gave no value: 1" in str(
        account.notes
    )


@every_format
def test_a_list_that_matches_nobody_is_a_doubt(write, tmp_path):
    _, account = build(tmp_path, write(tmp_path, [*SEEN, Record(1, "2014-06-01", "statin")]))
    assert picked(account.matched, "statins", "systolic_pressure", "diabetes") == (1, 1, 0)
    assert account.unmatched == [
        "bp_medication",
        "current_smoker",
        "diabetes",
        "earlier_cvd",
        "outcome",
    ]


@every_format
def test_records_that_no_list_matches_are_no_cohort(write, tmp_path):
    with pytest.raises(CadriskError, match="No code list matched any record"):
        build(tmp_path, write(tmp_path, [Record(1, "2010-01-01", "visit")]))
    assert not (tmp_path / "cohort.csv").exists()


def test_a_hospital_gives_lists_for_a_study_of_its_own(tmp_path):
    (tmp_path / "studies").mkdir()
    (tmp_path / "studies" / "own.toml").write_text(
        'extends = "prevent"\ncolumns.lp_a = { label = "Lp(a)", unit = "nmol/L" }'
    )
    written = write_fhir(
        tmp_path,
        SEEN,
        [
            records.observation(code, "2014-01-01", valueQuantity={"value": 60, "code": unit})
            for code, unit in (("43583-4", "nmol/L"), ("0000-0", "mg/dL"))
        ],
    )
    with pytest.raises(CadriskError, match=r"\[outcomes.own\]"):
        build(tmp_path, written, study="own")
    assert "needs `lp_a`" in build(tmp_path, written, "scoring", "own")[1].notes[0]

    codes = 'lists.lp_a.loinc = ["43583-4"]\nlists.hdl.loinc = ["0000-0"]\n'
    codes += 'columns.lp_a = { take = "latest", lists = ["lp_a"] }\noutcomes.own.lists = ["stroke"]'
    (tmp_path / "codes.toml").write_text(codes)
    rows, _ = build(tmp_path, written, study="own")
    assert picked(rows[1], "lp_a", "hdl_mg_dl", "systolic_bp_mmhg") == (60, 60, 130)

    (tmp_path / "codes.toml").write_text(codes.replace('"stroke"', '"strok"'))
    with pytest.raises(CadriskError, match=r"codes.toml: `outcomes.own`.*did you mean `stroke`"):
        build(tmp_path, written, study="own")


def some_records(first, last, kinds):
    return st.lists(
        st.builds(
            Record,
            patient=st.integers(1, 3),
            day=st.sampled_from([first, last]).map(str) | st.dates(first, last).map(str),
            what=st.sampled_from(kinds),
            value=st.integers(1, 300),
            unit=st.sampled_from(["mg/dL", "mmol/L", "%", None]),
        ),
        min_size=8,
        max_size=30,
    )


KINDS = [*records.RESULTS, *records.ANSWERS, *records.CONDITIONS, *records.DRUGS, "visit"]


@every_format
@pytest.mark.slow
@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(
    past=some_records(date(2008, 1, 1), INDEX, KINDS),
    future=some_records(INDEX + timedelta(1), date(2020, 1, 1), [*KINDS, "death"]),
)
def test_no_record_after_the_index_date_changes_a_predictor(write, past, future):
    cohorts = []
    for known in (past, past + future):
        with tempfile.TemporaryDirectory() as name:
            cohorts.append(build(Path(name), write(Path(name), [SEEN[0], *known]), "scoring")[0])
    assert cohorts[0] == cohorts[1]


def test_the_public_export_and_its_omop_twin_give_one_cohort(public_data, tmp_path):
    on = date(2014, 1, 1)
    from_fhir, account = build(tmp_path, ("fhir", str(public_data / "fhir")), on=on)
    from_omop, _ = build(tmp_path, ("omop", str(public_data / "omop" / "twin")), on=on)
    assert from_fhir == from_omop
    # As counted by those who made the export.
    counted = ("total_cholesterol", "creatinine", "hba1c", "infarction", "stroke", "diabetes")
    assert picked(account.matched, *counted) == (426, 254, 202, 16, 39, 37)


def test_ohdsis_published_set_runs_and_its_empty_hierarchy_is_told(public_data, tmp_path):
    rows, account = build(tmp_path, ("omop", str(public_data / "omop" / "synthea27nj")))
    assert picked(account.matched, "total_cholesterol", "creatinine", "egfr") == (17, 10, 0)
    assert "`concept_ancestor` is empty" in account.notes[0]
    assert "yes" in {row["statin"] for row in rows.values()}
