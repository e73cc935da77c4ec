import numpy as np
import polars as pl
import pytest
from sklearn.metrics import roc_auc_score

from cad_tasks.monitor.observed import forecast, observe
from cad_tasks.monitor.periods import fair_sample
from cad_tasks.monitor.records import Observed
from tests.monitor.scored import STUDY, TODAY, being_followed, cohort, follow_up, reports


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
    assert fair_sample(follow_up(both).patients).select(both.columns).equals(both)


def test_every_reported_patient_is_accounted_for():
    recent = cohort(30, night=2).with_columns(examined_on=TODAY.replace(2025))
    late = cohort(7, night=2000)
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
    assert fair_sample(joined.patients).is_empty()


def test_one_new_outcome_takes_nothing_from_a_complete_period():
    known, recent = cohort(500, intercept=1), cohort(500, night=2)
    found = observe(STUDY, follow_up(pl.concat([known, recent]), pl.concat([known, recent[:1]])))
    assert (found.n_known, found.n_selective, found.is_selective) == (500, 1, False)
    assert "underestimated" in found.calibration_slip


def test_those_within_the_reporting_lag_do_not_count_against_the_rest_of_their_file():
    is_new = pl.col("row_number") > 300
    last_month = pl.when(is_new).then(TODAY.replace(2017, 1, 15)).otherwise("examined_on")
    scores = cohort(500).with_columns(examined_on=last_month)
    found = observe(STUDY, follow_up(scores, scores[:320]))
    assert (found.n_known, found.n_awaiting, found.n_selective) == (299, 21, 0)


def test_a_feed_of_events_alone_is_no_fair_sample_however_small_the_files():
    scores = cohort(300).with_columns(file_id=pl.int_range(300))
    assert fair_sample(follow_up(scores, scores.filter("outcome")).patients).is_empty()


def test_events_that_run_ahead_of_the_news_of_the_well_are_censored_with_them():
    year_one, year_three = (being_followed(2000, years) for years in (1, 3))
    later = reports(year_three.filter("outcome", ~year_one["outcome"]), run=6)
    sent = pl.concat([reports(year_one, run=5), later]).unique("patient_id", keep="last")
    sample = fair_sample(follow_up(year_one, sent=sent).patients)
    assert sample["outcome"].sum() == year_one["outcome"].sum() < year_three["outcome"].sum()
    assert sample["follow_up_days"].max() == year_one["follow_up_days"].max()


def test_the_forecast_is_hand_arithmetic():
    found = forecast(STUDY, np.array([0.1, 0.5]), np.array([100.0, 100.0]))
    assert (found.events.value, found.events.high) == pytest.approx((60, 60 + 1.96 * 34**0.5), 1e-4)
    assert found.in_first_year == pytest.approx(100 * (2 - 0.9**0.1 - 0.5**0.1))
    # Of 60 × 140 pairs, 50 × 90 are ranked rightly, and 10 × 90 + 50 × 50 tie.
    assert found.auc == pytest.approx((4500 + 3400 / 2) / 8400)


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


def test_a_centre_whose_scores_are_off_shows_beside_one_whose_scores_are_right():
    north, south = cohort(900, night=1), cohort(700, night=2, intercept=1)
    both = pl.concat([north, south])
    inputs = both.reverse().select(
        "file_id",
        "row_number",
        centre=pl.col("file_id").replace_strict({1: "North", 2: "South"}),
        sex=pl.when(pl.col("row_number") < 102).then(pl.lit("female")).otherwise(pl.lit("male")),
        age_years=55,
    )
    groups = {g.name: g.performance for g in observe(STUDY, follow_up(both), inputs=inputs).groups}
    for name, rows in (("North", north), ("Women", pl.concat([north[:100], south[:100]]))):
        ratio = rows["outcome"].sum() / rows["risk"].sum()
        assert groups[name].observed_over_expected.value == pytest.approx(ratio)
    assert groups["South"].observed_over_expected.low > 1.4
