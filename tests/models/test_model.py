import pickle

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from scipy.special import expit, logit

from cad_tasks.models import model as model_module
from cad_tasks.models.reasons import top_reasons
from cad_tasks.study.frames import feature_matrix
from tests.models.invented import STUDY, model_of, patients, study_of

NEW = patients(1001, seed=2, blank_share=0.2)


def test_base_plus_effects_is_the_log_odds_of_the_risk(blend):
    effects = blend.effects(NEW)

    assert effects.columns == ["effect_base", *(f"effect_{name}" for name in STUDY.predictors)]
    assert effects.sum_horizontal().to_numpy() == pytest.approx(logit(blend.risks(NEW)), abs=1e-10)
    assert blend.score(NEW)["risk"].to_list() == blend.risks(NEW).tolist()


def test_effects_are_measured_from_the_average_training_patient(blend, training):
    assert np.abs(blend.effects(training).drop("effect_base").mean().row(0)).max() < 0.03


def test_a_score_is_the_same_to_the_bit_alone_in_a_batch_and_reordered(blend, monkeypatch):
    together = blend.score(NEW)
    alone = pl.concat(blend.score(NEW[row]) for row in range(100))
    reordered = blend.score(NEW.select(reversed(NEW.columns)).reverse()).reverse()
    monkeypatch.setattr(model_module, "SLICE_ROWS", 77)

    assert_frame_equal(alone, together.head(100), check_exact=True)
    assert_frame_equal(reordered, together, check_exact=True)
    assert_frame_equal(blend.score(NEW), together, check_exact=True)


def test_reasons_are_the_three_largest_effects_of_values_that_were_given(blend):
    matrix, effects = feature_matrix(STUDY, NEW), blend.effects(NEW).drop("effect_base").to_numpy()
    scores = blend.score(NEW)

    assert np.abs(effects[np.isnan(matrix)]).max() > 0
    assert scores["reason_3_code"].has_nulls()
    for values, own, score in zip(matrix, effects, scores.iter_rows(named=True), strict=True):
        given = [at for at in np.argsort(-np.abs(own)) if not np.isnan(values[at])]
        expected = [(np.sign(own[at]) * (at + 1), values[at]) for at in given] + [(None, None)] * 3
        found = [(score[f"reason_{k}_code"], score[f"reason_{k}_value"]) for k in (1, 2, 3)]
        assert found == expected[:3]


def test_a_tie_goes_to_the_earlier_column_and_no_effect_is_no_reason():
    effects = np.array([[0.0], [-0.5], [0.5], [1e-15]])

    reasons = pl.DataFrame(top_reasons(np.array([[1.0, 2.0, 3.0, 4.0]]), effects))

    assert reasons.row(0) == (-2, 2.0, 3, 3.0, None, None)


def test_missing_and_unusual_inputs_are_named(blend):
    rows = pl.DataFrame(
        {
            "age": [55.0, None, 140.0, None],
            "pressure": [130.0, -1e300, 130.0, None],
            "smoker": [True, None, False, None],
            "pain": ["dull", "none", "crushing", None],
            "noise": [0.0, 0.0, 0.0, None],
        }
    )

    scores = blend.score(rows)

    assert scores.select("missing_inputs", "unusual_inputs").rows() == [
        (None, None),
        ("age, smoker", "pressure"),
        (None, "age, pain"),
        ("age, pressure, smoker, pain, noise", None),
    ]
    assert scores["risk"].is_between(0, 1, closed="none").all()


def test_what_a_value_suggests_about_a_blank_is_that_values_effect():
    """Only the cigarettes matter, and they are blank: so being a smoker is the reason."""
    random = np.random.default_rng(0)
    smoker = random.random(4000) < 0.5
    cigarettes = smoker * random.uniform(5, 40, 4000)
    risks = expit(-2 + 0.05 * cigarettes)
    rows = pl.DataFrame({"cigarettes": cigarettes, "smoker": smoker, "true_risk": risks})
    study = study_of(cigarettes={}, smoker={"type": "flag"})
    model = model_of(rows.with_columns(outcome=random.random(4000) < risks), study=study)
    new = pl.DataFrame({"cigarettes": [None, None], "smoker": [False, True]})

    effects = model.effects(new)

    assert effects["effect_smoker"].diff()[1] == pytest.approx(0.05 * 22.5, abs=0.2)
    assert effects["effect_cigarettes"].abs().max() < 0.01
    assert model.score(new)["reason_1_code"].to_list() == [-2, 2]


def test_with_blanks_the_interval_holds_the_risk_that_the_full_values_would_give(blend):
    full = patients(2000, seed=3)
    risks, scores = blend.risks(full), blend.score(full.with_columns(age=None, pain=None))
    narrow = blend.score(full)

    assert ((scores["risk_low"] <= risks) & (scores["risk_high"] >= risks)).mean() > 0.85
    widths = [
        logit(s["risk_high"].to_numpy()) - logit(s["risk_low"].to_numpy()) for s in (narrow, scores)
    ]
    assert np.median(widths[1]) > 3 * np.median(widths[0])


@pytest.mark.parametrize(
    ("changes", "caution"),
    [
        ({}, None),
        ({"noise": None, "pain": None}, None),
        ({"noise": None, "pain": None, "smoker": None}, "it rests mostly on blanks"),
        ({"age": None, "pressure": None}, "it rests mostly on blanks"),
        ({"age": 100}, None),
        ({"age": 140, "noise": -9}, "it lies far outside the training range of age, noise"),
    ],
)
def test_a_score_that_is_mostly_guesswork_has_a_caution(blend, changes, caution):
    assert blend.score(patients(1, seed=3).with_columns(**changes))["caution"].item() == caution


def test_no_training_patient_is_unusual(blend, training):
    assert blend.score(training)["unusual_inputs"].is_null().all()


def test_inputs_are_named_in_a_study_of_many_columns():
    names = [f"x{number}" for number in range(70)]
    random = np.random.default_rng(0)
    rows = pl.DataFrame(random.normal(size=(60, 70)), names)
    training = rows.with_columns(outcome=pl.col("x69") > 0, true_risk=0.5)
    model = model_of(training, study=study_of(**{name: {} for name in names}))

    scores = model.score(rows.with_columns(pl.when(pl.col("x1") > 0).then(pl.col("x0", "x68"))))

    assert scores["missing_inputs"].to_list() == [None if x > 0 else "x0, x68" for x in rows["x1"]]


def test_each_risk_lies_in_its_interval_and_its_band(blend):
    scores = blend.score(NEW)
    edges, names = [0.05, 0.15, 0.5, 0.85], ["very low", "low", "moderate", "high", "very high"]

    assert scores.select(pl.col("risk").is_between("risk_low", "risk_high").all()).item()
    assert scores["band"].to_list() == [names[at] for at in np.searchsorted(edges, scores["risk"])]


def test_no_rows_give_no_scores(blend):
    assert_frame_equal(blend.score(NEW.clear()), blend.score(NEW).clear())
    assert len(blend.risks(NEW.clear())) == len(blend.effects(NEW.clear())) == 0


def test_a_model_can_be_sent_to_a_worker(blend):
    assert_frame_equal(pickle.loads(pickle.dumps(blend)).score(NEW), blend.score(NEW))
