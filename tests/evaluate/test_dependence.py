import numpy as np
import polars as pl
import pytest

from cad_tasks.demo.patients import synthetic_patients
from cad_tasks.evaluate.dependence import N_PATIENTS, partial_dependence
from cad_tasks.models.model import Model
from cad_tasks.study.catalogue import load_study
from cad_tasks.study.equations import clinical_risk
from cad_tasks.study.frames import feature_matrix

STUDY = load_study("prevent")


def test_a_curve_is_the_equations_mean_risk_with_that_input_set_for_everyone():
    rows = synthetic_patients("prevent", 2 * N_PATIENTS, 0)
    rows = rows.filter(clinical_risk(STUDY, rows)["clinical_risk"].is_not_null()).head(N_PATIENTS)
    rows = rows.with_columns(statin=pl.int_range(pl.len()) < 10)
    found = partial_dependence(Model.of_starting_score(STUDY), feature_matrix(STUDY, rows), 0)
    curves = {curve.column: curve for curve in found}

    for name, value in (("current_smoker", True), ("age_years", curves["age_years"].values[-1])):
        risks = clinical_risk(STUDY, rows.with_columns(pl.lit(value).alias(name)))["clinical_risk"]
        assert curves[name].risks[-1] == pytest.approx(risks.mean())
    assert curves["age_years"].values[-1] == pytest.approx(
        np.quantile(rows["age_years"], 0.95), 0.03
    )
    assert "statin" not in curves
