import zipfile

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

from cad_tasks.models.model import Model
from cad_tasks.models.scoring import score_batch
from cad_tasks.models.store import MEMBER, ModelFile, load_model, save_model
from cad_tasks.study.catalogue import load_study
from cad_tasks.study.frames import ROW_SCHEMA, input_schema

ORDINARY = {
    "sex": "female",
    "age_years": 55,
    "total_cholesterol_mg_dl": 190,
    "hdl_mg_dl": 50,
    "systolic_bp_mmhg": 120,
    "egfr": 90,
    "risk_region": "moderate",
    "symptom": "atypical",
    **dict.fromkeys(("current_smoker", "diabetes", "bp_medication", "statin"), False),
    **dict.fromkeys(("family_history", "ever_smoked", "dyslipidaemia", "hypertension"), False),
}
DIABETES = {"diabetes": True, "hba1c_percent": 9, "diabetes_onset_age_years": 40, "egfr": 50}
UNUSUAL = [
    {},
    {"sex": "male", "age_years": 75, "diabetes": True, "egfr": 40, "calcium_score": 500},
    DIABETES | {"uacr_mg_g": 300, "risk_region": "high", "symptom": "typical", "bmi": 40},
]


def rows_of(study, *changes):
    schema = {"file_id": pl.Int32, **ROW_SCHEMA, **input_schema(study)}
    return pl.from_dicts([ORDINARY | change for change in changes], schema)


@pytest.mark.parametrize("name", ["prevent", "score2", "chest_pain"])
def test_the_risk_is_the_equations_and_the_effects_add_up_to_it(name, tmp_path):
    study = load_study(name)
    path, rows = tmp_path / "1.zip", rows_of(study, *UNUSUAL)
    model = load_model(path, save_model(Model.of_starting_score(study), path))
    scored, _ = score_batch(model, rows)
    np.testing.assert_allclose(scored["risk"], scored["clinical_risk"], rtol=1e-12)
    np.testing.assert_allclose(expit(model.effects(rows).sum_horizontal()), scored["risk"])
    assert scored.select("risk_low", "risk_high", "unusual_inputs").count().row(0) == (0, 0, 0)
    # The probes can tell a changed coefficient only if the equation covers some.
    file = ModelFile.model_validate_json(zipfile.ZipFile(path).read(MEMBER))
    assert np.isfinite(file.probe_risks).sum() > 10


def test_a_lone_difference_from_the_reference_has_the_published_effect():
    study = load_study("prevent")
    model, rows = (
        Model.of_starting_score(study),
        rows_of(study, {"current_smoker": True, "bmi": 40}),
    )
    effects = model.effects(rows).drop("effect_base").row(0, named=True)
    # The coefficient of smoking in a woman of 55, at which age its interaction is nil.
    assert effects.pop("effect_current_smoker") == pytest.approx(0.4831078)
    assert list(effects.values()) == pytest.approx([0] * len(effects), abs=1e-12)
    assert score_batch(model, rows)[1]["words"].to_list() == ["current smoking raises risk"]


def test_diabetes_keeps_its_effect_in_an_older_patient_with_no_hba1c():
    study = load_study("score2")
    rows = rows_of(study, {"age_years": 75, "diabetes": True})
    effects = Model.of_starting_score(study).effects(rows).drop("effect_base").row(0, named=True)
    assert {name for name, effect in effects.items() if abs(effect) > 1e-9} == {
        "effect_age_years",
        "effect_diabetes",
    }
    assert effects["effect_diabetes"] > 0.4


def test_a_columns_score_is_exact_even_at_the_edge_of_a_band(tmp_path):
    (tmp_path / "own.toml").write_text(
        'extends = "prevent"\nclinical_score = { column = "ours", start = true }\n'
        'columns.ours = { label = "our score", unit = "%", range = [0, 100] }'
    )
    study = load_study("own", tmp_path)
    rows = rows_of(study, *({"ours": percent} for percent in (0, 3, 5, 10, 100)))
    assert Model.of_starting_score(study).score(rows).select("risk", "band").rows() == [
        *((0, "low"), (0.03, "borderline"), (0.05, "intermediate"), (0.1, "high"), (1, "high")),
    ]
