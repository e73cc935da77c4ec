from datetime import date
from pathlib import Path

import polars as pl
import pyreadstat
import pytest

from cad_tasks.core.errors import RefusalError
from tests.ingest.cohort_files import load, load_lines

PATIENTS = pl.DataFrame(
    {
        "mrn": [1001, 1002, 1003],
        "age": [61, 47, 55],
        "sex": [1, 0, 0],
        "smoker": ["yes", "no", ""],
        "chol": [240.5, None, 199],
        "outcome": [1, 0, 0],
        "examined_on": [date(2024, 3, 4), None, date(1968, 3, 15)],
    }
)
WRITERS = [pyreadstat.write_sav, pyreadstat.write_dta, pyreadstat.write_xport]


@pytest.mark.parametrize("write", WRITERS)
def test_each_package_gives_the_same_patients(tmp_path, write):
    write(PATIENTS, str(path := tmp_path / "cohort"))
    assert load(path).patients == load_lines(tmp_path, PATIENTS.write_csv().splitlines()).patients


@pytest.mark.parametrize(
    ("write", "code"), list(zip(WRITERS, ["N6", "%06.0f", "Z6."], strict=True))
)
def test_an_id_keeps_the_zeros_that_its_format_shows(tmp_path, write, code):
    write(PATIENTS, str(path := tmp_path / "cohort"), variable_format={"mrn": code})
    assert load(path)["patient_id"] == ["001001", "001002", "001003"]


def test_a_sas_data_set_gives_the_same_patients_unless_it_is_cut_short(tmp_path):
    # pyreadstat writes none, so PATIENTS went through `readstat patients.dta patients.sas7bdat`.
    path = Path(__file__).with_name("patients.sas7bdat")
    assert load(path).patients == load_lines(tmp_path, PATIENTS.write_csv().splitlines()).patients
    (cut := tmp_path / "cohort").write_bytes(path.read_bytes()[:-2_003])
    with pytest.raises(RefusalError, match="damaged or cut short"):
        load(cut)


@pytest.mark.parametrize("write", WRITERS[:2])
def test_value_labels_say_what_the_codes_mean(tmp_path, write):
    labels = {
        "sex": {0: "Male", 1: "Female"},
        "outcome": {0: "alive and well", 1: "had an event"},
        "age": {47: "the median"},
        "chol": {199: "Not measured"},
    }
    write(PATIENTS, str(path := tmp_path / "cohort"), variable_value_labels=labels)
    assert load(path).rows.select("sex", "outcome", "age_years", "cholesterol_mg_dl").rows() == [
        ("female", True, 61, 240.5),
        ("male", False, 47, None),
        ("male", False, 55, None),
    ]


@pytest.mark.parametrize("write", WRITERS)
def test_a_half_copied_file_is_refused(tmp_path, write):
    write(pl.concat([PATIENTS] * 50), str(path := tmp_path / "cohort"))
    path.write_bytes(path.read_bytes()[:-2_003])
    with pytest.raises(RefusalError, match="damaged or cut short"):
        load(path)
