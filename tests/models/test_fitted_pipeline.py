import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.special import logit

from cad_tasks.models import shapley
from cad_tasks.models.fit import fit_model
from cad_tasks.models.fitted_pipeline import typical_patient
from cad_tasks.models.learners.registry import LEARNERS
from cad_tasks.models.store import load_model, save_model
from cad_tasks.study.frames import feature_matrix
from tests.models.invented import STUDY, model_of, patients

TRAINING, NEW = patients(300, seed=3, blank_share=0.05), patients(40, seed=4, blank_share=0.2)
# With SMOTE, only a learner that applies it inside itself is saved in another form.
EVERY_FORM = [(name, False) for name in LEARNERS if not LEARNERS[name].needs_times] + [
    (name, True) for name in LEARNERS if getattr(LEARNERS[name], "resampler", None)
]


@pytest.mark.parametrize(("learner", "smote"), EVERY_FORM)
def test_every_learner_is_stored_reloaded_and_explained(learner, smote, tmp_path):
    model, path = model_of(TRAINING, learner, smote), tmp_path / "model"

    reloaded = load_model(path, save_model(model, path))
    scores, effects = reloaded.score(NEW), reloaded.effects(NEW)

    assert (reloaded.study, reloaded.learner) == (STUDY, learner)
    assert_frame_equal(scores, model.score(NEW), check_exact=True)
    assert effects.sum_horizontal().to_numpy() == pytest.approx(logit(scores["risk"].to_numpy()))
    assert effects["effect_age"].abs().max() > 0.01
    assert not any(scores[f"reason_{k}_value"].is_nan().any() for k in (1, 2, 3))
    assert_frame_equal(reloaded.effects(NEW[7]), effects[7], abs_tol=1e-9, rel_tol=0)


def test_effects_are_shapley_values_worked_by_hand(monkeypatch):
    monkeypatch.setattr(shapley, "CELLS_PER_CALL", 20)
    matrix = np.array([[2.0, 3, 2], [1, 1, 1], [1, 0, 1]])

    effects = shapley.baseline_shapley(
        lambda X: 2 * X[:, 0] + 3 * X[:, 1] * X[:, 2], matrix, reference=np.ones(3)
    )

    # From (1, 1) to (3, 2), b adds 6 if it goes first and 12 if second; c adds 3 or 9.
    assert effects.T.tolist() == [[2, 9, 6], [0, 0, 0], [0, -3, 0]]


def test_the_typical_patient_has_the_mean_number_and_the_commonest_level():
    matrix = np.array([[50, np.nan, 0, 2, 1], [60, np.nan, 1, 2, 2], [np.nan, np.nan, 1, 0, 6]])

    np.testing.assert_array_equal(
        typical_patient(STUDY, matrix.repeat(6, axis=0)), [55, np.nan, 1, 2, 3]
    )


def test_a_learner_trained_with_smote_is_calibrated_back_to_the_true_rate():
    def rarer(rows):
        return rows.filter(~rows["outcome"] | (pl.int_range(pl.len()) % 4 == 0))

    training, new = rarer(patients(4000, seed=5)), rarer(patients(20_000, seed=6))
    other = model_of(rarer(patients(4000, seed=7)), "logistic_regression", smote=True)
    held_out = other.scorer.pipeline.predict_proba(feature_matrix(STUDY, training))[:, 1]

    model = fit_model(STUDY, training, "logistic_regression", True, held_out, seed=0)

    assert held_out.mean() > 3 * new["outcome"].mean()
    assert model.risks(new).mean() == pytest.approx(new["outcome"].mean(), abs=0.015)
