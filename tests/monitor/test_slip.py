import polars as pl
import pytest

from cad_tasks.evaluate.follow_up import STEADY
from cad_tasks.monitor.periods import fair_sample
from cad_tasks.monitor.slip import calibration_slip
from tests.monitor.scored import STUDY, being_followed, cohort, follow_up


def slip(scores, reported=None):
    patients = follow_up(scores, reported).patients
    return calibration_slip(STUDY, patients, fair_sample(patients), STEADY)


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ({"intercept": 0.8}, "underestimated risk"),
        ({"intercept": -0.8}, "overestimated risk"),
        ({"intercept": -0.9, "slope": 0.4}, "overestimated high risks and underestimated low"),
    ],
)
def test_a_slip_is_told_in_words(line, words):
    assert words in slip(cohort(1500, **line))


@pytest.mark.parametrize(("n", "intercept"), [(10, 9), (30, 0.5), (50_000, 0.1)])
def test_too_few_patients_or_too_small_an_error_is_no_slip(n, intercept):
    assert slip(cohort(n, intercept=intercept)) is None


def test_no_events_at_all_are_a_slip():
    scores = cohort(50).with_columns(risk=0.3, outcome=False)
    assert "0.0% had the outcome where 30.0% was expected" in slip(scores)


def test_good_years_do_not_hide_a_slip_and_a_mended_one_is_forgotten():
    assert slip(pl.concat([cohort(30_000, night=1), cohort(1200, night=2, intercept=0.8)]))
    assert not slip(pl.concat([cohort(30_000, night=1, intercept=0.8), cohort(2000, night=2)]))


def test_three_times_the_events_show_within_months_even_from_a_feed_of_events_alone():
    scores = being_followed(2000, years=0.5, hazard_ratio=3)
    n_events = scores["outcome"].sum()
    for reported in (scores, scores.filter("outcome")):
        assert f"2,000 patients being followed, {n_events} have had" in slip(scores, reported)


def test_too_few_events_show_only_where_the_well_are_reported():
    scores = being_followed(3000, years=2, hazard_ratio=0.2)
    assert "overestimated risk" in slip(scores)
    assert slip(scores, scores.filter("outcome")) is None


def test_right_risks_seldom_look_slipped_however_often_they_are_looked_at():
    alarms = [
        any(slip(being_followed(500, months / 12, hospital)) for months in range(3, 37, 3))
        for hospital in range(1, 21)
    ]
    assert sum(alarms) <= 1
