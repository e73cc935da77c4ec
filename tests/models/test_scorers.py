"""The champion of a study that starts from a score."""

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, logit

from cad_tasks.models.store import load_model, save_model
from cad_tasks.study.catalogue import load_study
from cad_tasks.study.definition import Study
from cad_tasks.study.equations import reference_patient
from cad_tasks.study.frames import rows_of_matrix
from tests.models.invented import model_of, study_of

INPUTS = [f"x{number}" for number in range(6)]
PLAIN = study_of(**{name: {} for name in (*INPUTS, "lacked")}, score={"unit": "fraction"})
STARTED = Study.model_validate(
    PLAIN.model_dump() | {"clinical_score": {"column": "score", "start": True}}
)


def patients(n, seed, level=0.0, slope=1.0, lacked=0.0):
    random = np.random.default_rng(seed)
    rows = pl.DataFrame(random.normal(size=(n, 7)), [*INPUTS, "lacked"])
    score = 0.4 * rows[INPUTS].to_numpy().sum(axis=1)
    truth = expit(-1.5 + level + slope * score + lacked * rows["lacked"].to_numpy())
    return rows.with_columns(
        score=expit(score - 1.5), true_risk=truth, outcome=random.random(n) < truth
    )


def error(risks, rows):
    return np.abs(risks - rows["true_risk"].to_numpy()).mean()


def mean_error(study, n, **truth):
    new = patients(2000, 99, **truth)
    models = (model_of(patients(n, seed, **truth), study=study) for seed in range(5))
    return np.mean([error(model.risks(new), new) for model in models])


def test_a_few_patients_correct_the_level_of_a_score_that_is_too_low():
    new = patients(2000, 99, level=1)

    corrected = mean_error(STARTED, 60, level=1)

    assert corrected < error(new["score"].to_numpy(), new) / 2
    assert corrected < mean_error(PLAIN, 60, level=1)


def test_more_patients_correct_its_slope_and_add_a_column_that_it_lacks():
    assert mean_error(STARTED, 3000, level=0.5, slope=0.6, lacked=0.6) < 0.025


def test_a_score_that_is_right_is_not_spoilt_by_the_columns_that_it_was_made_from():
    """A record system's score does not say which those are, so all of them seem to be lacked."""
    assert mean_error(STARTED, 150) < 0.5 * mean_error(PLAIN, 150)


def test_a_useless_score_is_given_up():
    truth = {"slope": 0, "lacked": 1}

    assert mean_error(STARTED, 1000, **truth) < 1.15 * mean_error(PLAIN, 1000, **truth)


def test_it_is_stored_and_its_effects_add_up(tmp_path):
    model, new = model_of(patients(200, 0, level=1), study=STARTED), patients(50, 1)

    loaded = load_model(tmp_path / "model", save_model(model, tmp_path / "model"))

    assert loaded.effects(new).sum_horizontal().to_numpy() == pytest.approx(logit(model.risks(new)))


def test_an_input_that_only_a_few_patients_need_reaches_the_equation_and_not_the_file():
    """SCORE2 asks for the HbA1c of those with diabetes alone."""
    study, has_diabetes = load_study("score2"), np.arange(200) < 3
    matrix = np.tile(reference_patient(study), (200, 1))
    column = list(study.predictors).index
    matrix[:, column("diabetes")] = has_diabetes
    matrix[:, column("hba1c_percent")] = np.where(has_diabetes, 8.37, np.nan)
    rows = rows_of_matrix(study, matrix).with_columns(
        outcome=np.arange(200) % 10 == 0, true_risk=0.1
    )

    model = model_of(rows, study=study)

    assert model.risks(rows).mean() == pytest.approx(0.1, abs=0.02)
    assert model.score(rows)["risk_high"].is_finite().all()
    assert model.ranges[column("hba1c_percent")].is_empty
