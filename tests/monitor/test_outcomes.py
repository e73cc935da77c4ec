from datetime import date

import polars as pl
import pytest

from cad_tasks.monitor.outcomes import correct_outcomes, extend_follow_up, join_outcomes
from cad_tasks.monitor.periods import fair_sample
from cad_tasks.monitor.time_at_risk import settle_outcomes
from cad_tasks.study.catalogue import load_study
from tests.monitor.scored import being_followed, cohort, follow_up, reports

TEN_YEARS, NOW = load_study("framingham"), load_study("uci")
TODAY = date(2027, 6, 1)


def joined(study, scores, outcomes, today=TODAY):
    """Scores are (id, night, examined_on), and outcomes are (id, night, outcome, outcome_on)."""
    day = pl.date(2027, 1, pl.col("night"))
    score_rows = pl.DataFrame(
        scores, {"patient_id": str, "night": int, "examined_on": str}, orient="row"
    ).with_columns(
        pl.col("examined_on").str.to_date("%F"),
        row_number=pl.int_range(pl.len()),
        file_id="night",
        run_id="night",
        loaded_on=day,
        risk=0.1,
        was_fitted_on=False,
    )
    outcome_rows = pl.DataFrame(
        outcomes,
        {"patient_id": str, "night": int, "outcome": bool, "outcome_on": str},
        orient="row",
    ).with_columns(
        pl.col("outcome_on").str.to_date("%F"),
        follow_up_days=pl.lit(None, pl.Float64),
        died=False,
        sent_in="night",
        reported_in="night",
        known_in="night",
        received_on=day,
    )
    return join_outcomes(study, outcome_rows.drop("night"), score_rows.drop("night"), today)


def matches(follow_up):
    return follow_up.patients.drop_nulls("outcome").select("row_number", "outcome").rows()


def test_an_outcome_joins_the_first_score_alone():
    scores = [("a", 2, None), ("a", 1, None), ("a", 4, None)]
    assert matches(joined(NOW, scores, [("a", 3, True, None)])) == [(1, True)]


def test_a_score_made_after_the_outcome_came_is_not_judged():
    found = joined(NOW, [("a", 2, None)], [("a", 1, True, None)])
    assert (matches(found), found.n_scored_too_late, found.n_unmatched) == ([], 1, 0)


def test_ids_are_text_and_unmatched_ones_are_counted():
    outcomes = [("7", 2, True, None)]
    found = joined(NOW, [("007", 1, None), (None, 1, None)], outcomes)
    assert (matches(found), found.n_reported, found.n_unmatched) == ([], 1, 1)


def test_a_back_loaded_visit_counts_and_one_after_the_event_does_not():
    scores = [("a", 1, "2020-01-01"), ("a", 2, "2015-01-01"), ("b", 1, "2016-01-01")]
    found = joined(TEN_YEARS, scores, [("a", 3, True, "2019-01-01"), ("b", 3, True, "2015-01-01")])
    assert (matches(found), found.n_scored_too_late) == ([(1, True)], 1)


def test_without_a_date_follow_up_runs_from_the_load():
    case = TEN_YEARS, [("a", 1, None)], [("a", 2, True, None)]
    assert matches(joined(*case, today=date(2036, 12, 31))) == []
    assert matches(joined(*case, today=date(2037, 1, 1))) == [(0, True)]


def test_only_patients_who_could_have_an_outcome_are_due():
    scores = [("old", 1, "2010-01-01"), ("recent", 1, "2025-01-01"), ("tonight", 3, "2010-01-01")]
    patients = joined(TEN_YEARS, scores, [("other", 2, True, None)]).patients
    assert patients.filter("is_due")["patient_id"].to_list() == ["old"]


def test_a_patient_last_reported_well_before_the_score_is_still_to_be_followed():
    outcomes = [("a", 1, False, "2024-01-01"), ("b", 3, True, "2026-01-01")]
    found = joined(TEN_YEARS, [("a", 2, "2025-01-01"), ("b", 2, "2025-01-01")], outcomes)
    assert found.patients.sort("patient_id")["outcome", "is_due"].rows() == [
        (None, True),
        (True, True),
    ]


@pytest.mark.parametrize("timing", ["days", "days alone", "dates", "dates of events"])
def test_events_that_came_with_back_loaded_visits_count_as_their_survivors_do(timing):
    """Visits and outcomes come on night 1. On night 2 the well are heard of again."""
    patients = being_followed(1000, years=2)
    end = pl.col("examined_on") + pl.duration(days=pl.col("follow_up_days"))
    sent = reports(patients, run=2).with_columns(known_in=pl.when("outcome").then(1).otherwise(2))
    if timing == "days alone":
        patients = patients.with_columns(examined_on=pl.lit(None, pl.Date))
    elif timing != "days":
        sent = sent.with_columns(
            outcome_on=patients.select(
                pl.when(pl.col("outcome") | (timing == "dates")).then(end)
            ).to_series(),
            follow_up_days=pl.lit(None, pl.Float64),
            known_in="known_in" if timing == "dates" else 1,
        )
    sample = fair_sample(follow_up(patients, sent=sent).patients)
    assert (sample.height, sample["outcome"].sum()) == (1000, patients["outcome"].sum())


def test_an_event_at_day_zero_is_history_and_no_sign_of_a_slip():
    patients = being_followed(100, years=2)
    history = patients.head(30).with_columns(outcome=True, follow_up_days=0.0)
    followed = follow_up(patients, pl.concat([history, patients[30:]], how="vertical_relaxed"))
    assert followed.patients["event_days"].count() == patients[30:]["outcome"].sum()
    assert fair_sample(followed.patients).height == 70


@pytest.mark.parametrize("is_dated", [True, False])
def test_a_complete_report_carries_on_the_follow_up_of_training_patients(is_dated):
    year_one, year_two, year_three = (being_followed(500, years) for years in (1, 2, 3))
    sent = year_two.select("file_id", "row_number", pl.when(is_dated).then("examined_on"))
    visits = settle_outcomes(TEN_YEARS, sent.hstack(reports(year_two)), TODAY)

    def extended(reported):
        rows = extend_follow_up(TEN_YEARS, visits, reports(reported), TODAY)
        return rows.select("outcome", "follow_up_days").rows()

    assert extended(year_three) == year_three.select("outcome", "follow_up_days").rows()
    before = year_two.select("outcome", "follow_up_days").rows()
    assert extended(year_three.filter("outcome")) == extended(year_one) == before
    assert extended(year_three.clear()) == before


def test_nothing_at_all():
    assert joined(NOW, [], []).patients.is_empty()
    assert not joined(NOW, [("a", 1, None)], []).patients["is_due"].any()


WELL, EVENT, DEATH = (False, False), (True, False), (False, True)


@pytest.mark.parametrize(
    ("sent", "reported", "is_correction"),
    [
        ((WELL, 3653), (EVENT, 900), True),
        ((WELL, 3653), (DEATH, 900), True),
        ((WELL, 3653), (WELL, 900), False),
        ((WELL, 3653), (EVENT, 4000), False),
        ((WELL, 2000), (EVENT, 900), True),
        ((WELL, 2000), (EVENT, 2500), False),
        ((EVENT, 900), (WELL, 3653), True),
        ((EVENT, 900), (WELL, 500), False),
        ((EVENT, 900), (EVENT, 500), True),
        ((EVENT, 900), (EVENT, 4000), False),
        ((EVENT, 900), (WELL, None), True),
        ((EVENT, 900), (DEATH, 900), True),
        ((EVENT, 900), (DEATH, 2000), False),
        ((DEATH, 900), (EVENT, 900), True),
        ((DEATH, 900), (WELL, 2000), True),
        ((DEATH, 900), (WELL, None), False),
        ((WELL, None), (EVENT, None), True),
    ],
)
def test_a_report_corrects_a_training_row_that_it_contradicts(sent, reported, is_correction):
    def row(ending, days):
        told = {"outcome": ending[0], "follow_up_days": pl.lit(days, pl.Float64)}
        return reports(cohort(1).with_columns(**told)).with_columns(died=ending[1])

    visit = row(*sent).with_columns(file_id=1, row_number=2, examined_on=date(2010, 1, 1))
    report = row(*reported).with_columns(has_one_visit=True, outranks_training=True)
    found = correct_outcomes(TEN_YEARS, settle_outcomes(TEN_YEARS, visit, TODAY), report, TODAY)
    (event, _), days = reported if is_correction else sent
    assert found["outcome", "follow_up_days"].row(0) == (event, days)
