import polars as pl
import pytest

from benchmarks.error_rates.cohorts import read_rows
from cad_tasks.demo.patients import synthetic_patients
from cad_tasks.evaluate.performance import assess
from cad_tasks.study.catalogue import load_study
from cad_tasks.study.equations import clinical_risk
from cad_tasks.study.frames import input_schema
from cad_tasks.study.outcomes import Outcomes

STUDIES = ["framingham", "alizadeh", "uci", "heart"]


@pytest.mark.parametrize("name", STUDIES)
def test_as_csv_they_load_whole_and_unchanged(name, tmp_path):
    study, patients = load_study(name), synthetic_patients(name, 2000, 0)
    patients.write_csv(tmp_path / "patients.csv")
    columns = ["patient_id", *study.columns, "outcome"]
    loaded = read_rows(study, tmp_path / "patients.csv").select(columns)
    assert loaded.equals(patients.cast(input_schema(study)).select(columns))


@pytest.mark.parametrize("shift", [-60, 150])
def test_even_a_wild_shift_stays_within_the_ranges_and_rules(shift):
    study = load_study("framingham")
    patients = synthetic_patients("framingham", 50_000, 0, systolic_shift=shift)
    checks = [pl.col(name).is_between(*c.range) for name, c in study.columns.items() if c.range]
    checks += [pl.sql_expr(rule.check) for rule in study.rules]
    assert patients.filter(~pl.all_horizontal(checks)).is_empty()


@pytest.mark.parametrize("name", STUDIES)
def test_outcomes_follow_the_true_risk_which_follows_the_published_score(name):
    study, patients = load_study(name), synthetic_patients(name, 30_000, 1)
    found = assess(study, Outcomes.yes_or_no(patients["outcome"]), patients["true_risk"].to_numpy())
    assert found.calibration_intercept.value == pytest.approx(0, abs=0.05)
    assert found.calibration_slope.value == pytest.approx(1, abs=0.05)
    both = patients.hstack(clinical_risk(study, patients))
    assert both.select(pl.corr("true_risk", "clinical_risk")).item() > 0.6


def test_they_have_the_correlations_and_gaps_of_a_real_cohort():
    patients = synthetic_patients("framingham", 20_000, 2)
    pressures = pl.corr("systolic_bp_mmhg", "diastolic_bp_mmhg")
    assert 0.65 < patients.select(pressures).item() < 0.85
    assert 0.3 < patients.select(pl.corr("systolic_bp_mmhg", "age_years")).item() < 0.5
    assert patients.filter(~pl.col("current_smoker"))["cigarettes_per_day"].max() == 0
    assert patients["glucose_mg_dl"].is_null().mean() == pytest.approx(0.09, abs=0.01)


def test_a_shift_moves_the_pressure_and_the_risk():
    usual, raised = (synthetic_patients("framingham", 500, 3, systolic_shift=s) for s in (0, 15))
    assert (raised["systolic_bp_mmhg"] - usual["systolic_bp_mmhg"]).median() == 15
    assert (raised["true_risk"] > usual["true_risk"]).all()


def test_a_seed_repeats_and_ids_follow_the_options():
    assert synthetic_patients("uci", 50, 4).equals(synthetic_patients("uci", 50, 4))
    assert not synthetic_patients("uci", 50, 4).equals(synthetic_patients("uci", 50, 5))
    ids = synthetic_patients("uci", 2, 0, id_prefix="A", id_offset=99)["patient_id"]
    assert ids.to_list() == ["A00000100", "A00000101"]
