"""The public files, and invented rows in the form of each copy that was found in the wild."""

import polars as pl
import pytest

from cad_tasks.core.errors import RefusalError
from cad_tasks.demo.patients import synthetic_patients
from cad_tasks.study.catalogue import load_study
from cad_tasks.study.public import is_public_cohort, marks_of
from tests.ingest.cohort_files import load

# Rows and events as each cohort's publishers give them.
COHORTS = {
    "framingham": ("framingham.csv", 4_238, 644),
    "alizadeh": ("z_alizadeh_sani.xlsx", 303, 216),
    "uci": ("processed.*.data", 920, 509),
    "heart": ("heart.csv", 918, 508),
}
IMPUTED = {
    "heart_rate_bpm": "heartRate_impt",
    "glucose_mg_dl": "Glucose_impt",
    "bmi": "BMI_impt",
    "total_cholesterol_mg_dl": "totChol_impt",
}


def invented(name, n=200):
    return synthetic_patients(name, n, seed=1).drop("patient_id", "true_risk")


@pytest.fixture(params=["as found", "invented"])
def copy_of(request, tmp_path):
    """The path of a copy as it was found, or else of the one that `write` invents."""

    def path_of(name, write):
        if request.param == "as found":
            return request.getfixturevalue("public_data") / "as-found" / name
        write(tmp_path / name)
        return tmp_path / name

    return path_of


@pytest.mark.parametrize("name", COHORTS)
def test_a_public_cohort_loads_whole_and_is_recognised(public_data, tmp_path, name):
    study, (pattern, n_rows, n_events) = load_study(name), COHORTS[name]
    rows = pl.concat(load(path, study).rows for path in public_data.glob(pattern))
    assert (rows.height, rows["outcome"].sum()) == (n_rows, n_events)
    assert marks_of(study, rows) == study.public_cohort.marks

    own = invented(name, 2_000)
    assert not is_public_cohort(study, own)
    assert is_public_cohort(study, pl.concat([own, rows], how="diagonal_relaxed"))
    kept = [column for column, declared in study.columns.items() if not declared.may_be_absent]
    rows.sample(200, seed=0).select(*kept, "outcome").write_excel(tmp_path / "part.xlsx")
    assert is_public_cohort(study, load(tmp_path / "part.xlsx", study).rows)


def test_the_workbook_saved_as_csv_gives_the_same_patients(public_data):
    study = load_study("alizadeh")
    saved = load(public_data / "as-found" / "alizadeh-saved-from-excel.csv", study)
    assert saved.rows.equals(load(public_data / "z_alizadeh_sani.xlsx", study).rows)
    assert saved["sodium_mmol_l"][0] == 141


def test_an_invented_workbook_saved_as_csv_gives_the_same_patients(tmp_path):
    study = load_study("alizadeh")
    bmi = pl.col("weight_kg") / (pl.col("height_cm") / 100) ** 2
    patients = invented("alizadeh").with_columns(bmi=bmi).rename({"sodium_mmol_l": "Na"})
    patients.write_excel(tmp_path / "a.xlsx")
    as_shown = patients.with_columns(pl.col("bmi").round_sig_figs(10))
    as_shown.write_csv(tmp_path / "a.csv", include_bom=True, line_terminator="\r\n")
    workbook = load(tmp_path / "a.xlsx", study)
    assert workbook.rows.height == patients.height
    assert load(tmp_path / "a.csv", study).rows.equals(workbook.rows)


def test_a_last_row_with_no_outcome_is_scored_and_never_trained_on(copy_of):
    def write(path):
        is_last = pl.int_range(pl.len()) == pl.len() - 1
        patients = invented("framingham").with_columns(outcome=pl.when(~is_last).then("outcome"))
        patients.write_csv(path, line_terminator=",\r\n")

    path, study = copy_of("framingham-trailing-comma.csv", write), load_study("framingham")
    training, scoring = load(path, study), load(path, study, "scoring")
    assert training.broken == [(scoring["row_number"][-1], "outcome", "")]
    assert scoring.problems.is_empty()


def test_look_alike_columns_are_named_and_load_as_aliases(copy_of):
    def write(path):
        patients = invented("framingham").drop("education").rename(IMPUTED)
        patients.write_csv(path, separator=";", decimal_comma=True)

    path, study = copy_of("framingham-semicolons.csv", write), load_study("framingham")
    with pytest.raises(RefusalError, match="lacks 4 columns") as refusal:
        load(path, study)
    for name, header in IMPUTED.items():
        assert f"`{name}`" in str(refusal.value)
        assert f"`{header}` looks like it" in str(refusal.value)

    aliased = {n: study.columns[n].model_copy(update={"aliases": (h,)}) for n, h in IMPUTED.items()}
    loaded = load(path, study.model_copy(update={"columns": study.columns | aliased}))
    assert loaded.problems.is_empty()
    assert 24 < loaded.rows["bmi"].median() < 29
    assert (loaded.rows["bmi"] % 1 != 0).any()


@pytest.mark.parametrize("role", ["training", "scoring"])
def test_renumbered_codes_are_refused_by_column(copy_of, role):
    def write(path):
        from_zero = pl.col(pl.Enum).exclude("sex").to_physical()
        invented("uci").with_columns(from_zero, ~pl.col("outcome")).write_csv(path)

    with pytest.raises(RefusalError, match=r"chest_pain.*st_slope.*thallium_scan"):
        load(copy_of("cleveland-1025-recoded.csv", write), load_study("uci"), role)
