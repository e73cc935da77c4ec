from datetime import UTC, date, datetime

import numpy as np
import polars as pl
import pytest
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score

from cad_tasks.monitor.observed import observe, outcomes_for_training
from cad_tasks.monitor.outcomes import join_outcomes
from cad_tasks.monitor.records import Observed
from cad_tasks.study.catalogue import load_study

STUDY = load_study("framingham")


def cohort(n, night=1, intercept=0.0, slope=1.0):
    """Patients scored on one night by that night's model, whose log-odds are off by this line."""
    random = np.random.default_rng(night)
    risks = expit(random.normal(-1.7, 1, n))
    return pl.DataFrame(
        {"risk": risks, "outcome": random.random(n) < expit(intercept + slope * logit(risks))}
    ).with_columns(
        patient_id=f"{night}-" + pl.int_range(n).cast(pl.String),
        file_id=night,
        model_id=night,
        row_number=pl.int_range(2, n + 2),
        examined_on=date(2010, 1, 1),
        loaded_on=date(2027, 1, 1),
        scored_at=pl.lit(datetime(2027, 1, 1, tzinfo=UTC)) + pl.duration(hours=night),
        was_fitted_on=False,
    )


def follow_up(scores, reported=None):
    outcomes = (scores if reported is None else reported).select(
        "patient_id",
        "outcome",
        outcome_on=pl.lit(None, pl.Date),
        loaded_at=datetime(2027, 2, 1, tzinfo=UTC),
        file_id=0,
    )
    return join_outcomes(STUDY, outcomes, scores.drop("outcome"), date(2027, 2, 1))


def test_each_model_and_all_together():
    first, second = cohort(400, night=1), cohort(600, night=2)
    both = pl.concat([first, second])
    found = observe(STUDY, follow_up(both))
    performances = [*(model.performance for model in found.models), found.pooled]
    for performance, rows in zip(performances, (first, second, both), strict=True):
        assert performance.auc.value == pytest.approx(roc_auc_score(rows["outcome"], rows["risk"]))
        ratio = rows["outcome"].sum() / rows["risk"].sum()
        assert performance.observed_over_expected.value == pytest.approx(ratio)
    assert [band.share_known for band in found.bands] == [1, 1, 1]
    assert (found.is_selective, found.calibration_slip) == (False, None)
    assert Observed.model_validate_json(found.model_dump_json()) == found
    assert outcomes_for_training(STUDY, follow_up(both)).equals(
        both.select("file_id", "row_number", "outcome")
    )


def test_every_reported_patient_is_accounted_for():
    recent = cohort(30, night=2).with_columns(examined_on=date(2025, 1, 1))
    late = cohort(7, night=1000)
    scores = pl.concat([cohort(100), recent, late])
    found = observe(STUDY, follow_up(scores, pl.concat([scores, cohort(5, night=3)])))
    counts = found.n_known, found.n_unfinished, found.n_scored_too_late, found.n_unmatched
    assert (found.n_reported, counts) == (142, (100, 30, 7, 5))
    assert not found.is_selective


def test_outcomes_known_mostly_for_high_scorers_neither_train_nor_change_the_verdict():
    scores = cohort(3000, intercept=1.5)
    joined = follow_up(
        scores, scores.filter((pl.col("risk") >= 0.1) | (pl.col("row_number") < 900))
    )
    found = observe(STUDY, joined)
    assert [band.share_known for band in found.bands] == pytest.approx([0.3, 1, 1], abs=0.05)
    assert (found.is_selective, found.calibration_slip) == (True, None)
    assert found.pooled.auc is not None
    assert outcomes_for_training(STUDY, joined).is_empty()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ({"intercept": 0.8}, "too low"),
        ({"intercept": -0.8}, "too high"),
        ({"intercept": -0.9, "slope": 0.4}, "too extreme"),
    ],
)
def test_a_slip_is_told_in_words(line, words):
    assert words in observe(STUDY, follow_up(cohort(1500, **line))).calibration_slip


@pytest.mark.parametrize(("n", "intercept"), [(30, 1.5), (50_000, 0.1)])
def test_too_few_events_or_too_small_an_error_is_no_slip(n, intercept):
    assert observe(STUDY, follow_up(cohort(n, intercept=intercept))).calibration_slip is None


def test_good_years_do_not_hide_a_slip_and_a_mended_one_is_forgotten():
    slipped = [cohort(30_000, night=1), cohort(1200, night=2, intercept=0.8)]
    assert observe(STUDY, follow_up(pl.concat(slipped))).calibration_slip
    mended = [cohort(30_000, night=1, intercept=0.8), cohort(2000, night=2)]
    assert observe(STUDY, follow_up(pl.concat(mended))).calibration_slip is None


def test_calibrated_risks_seldom_look_slipped():
    slips = [observe(STUDY, follow_up(cohort(200, night))).calibration_slip for night in range(40)]
    assert sum(slip is not None for slip in slips) <= 2


def test_one_class_has_no_auc_and_says_so():
    found = observe(STUDY, follow_up(cohort(50).with_columns(outcome=False)))
    assert found.pooled.auc is None
    assert "undefined" in found.pooled.note


def test_a_small_band_is_not_broken_down():
    scores = cohort(400).filter(
        (pl.col("risk") < 0.2) | (pl.col("risk").rank(descending=True) <= 4)
    )
    bands = observe(STUDY, follow_up(scores)).bands
    assert (bands[-1].n_known, bands[-1].observed) == (4, None)
    assert sum(band.observed is None for band in bands) == 2


def test_before_any_outcome():
    found = observe(STUDY, follow_up(cohort(50), cohort(50).clear()))
    assert (found.pooled, found.models, found.is_selective) == (None, (), False)
