from datetime import UTC, date, datetime

import polars as pl
import pytest

from cad_tasks.monitor.outcomes import join_outcomes, settle_outcomes
from cad_tasks.study.catalogue import load_study

TEN_YEARS, NOW = load_study("framingham"), load_study("uci")
TODAY = date(2027, 6, 1)
MOMENT = pl.Datetime("us", "UTC")


def day(text):
    return text and date.fromisoformat(text)


def night(number):
    return datetime(2027, 1, number, tzinfo=UTC)


def settled(study, examined_on, outcome, outcome_on):
    schema = {"examined_on": pl.Date, "outcome": pl.Boolean, "outcome_on": pl.Date}
    rows = pl.DataFrame([(day(examined_on), outcome, day(outcome_on))], schema, orient="row")
    return settle_outcomes(study, rows, TODAY)["outcome"].item()


def joined(study, scores, outcomes, today=TODAY):
    """Scores are (id, night, examined_on), and outcomes are (id, night, outcome, outcome_on)."""
    score_rows = pl.DataFrame(
        [
            (who, n, row, day(examined_on), night(n).date(), night(n))
            for row, (who, n, examined_on) in enumerate(scores)
        ],
        {"patient_id": pl.String, "file_id": pl.Int64, "row_number": pl.Int64}
        | {"examined_on": pl.Date, "loaded_on": pl.Date, "scored_at": MOMENT},
        orient="row",
    )
    outcome_rows = pl.DataFrame(
        [(who, n, night(n), outcome, day(on)) for who, n, outcome, on in outcomes],
        {"patient_id": pl.String, "file_id": pl.Int64, "loaded_at": MOMENT}
        | {"outcome": pl.Boolean, "outcome_on": pl.Date},
        orient="row",
    )
    return join_outcomes(study, outcome_rows, score_rows.with_columns(was_fitted_on=False), today)


def matches(follow_up):
    return follow_up.patients.drop_nulls("outcome").select("row_number", "outcome").rows()


@pytest.mark.parametrize(
    ("examined_on", "outcome", "outcome_on", "expected"),
    [
        ("2010-03-01", True, "2014-01-01", True),
        ("2010-03-01", True, "2020-03-01", True),
        ("2010-03-01", True, "2020-03-02", False),
        ("2010-03-01", True, "2009-01-01", None),
        ("2010-03-01", False, "2020-03-01", False),
        ("2010-03-01", False, "2020-02-29", None),
        ("2012-02-29", False, "2022-02-28", False),
        ("2010-03-01", True, None, True),
        ("2010-03-01", False, None, False),
        ("2010-03-01", None, "2021-01-01", None),
        ("2017-06-01", False, None, False),
        ("2017-06-02", False, None, None),
        ("2020-01-01", True, "2021-01-01", None),
        (None, True, None, True),
        (None, False, "2026-01-01", False),
    ],
)
def test_the_horizon_rules(examined_on, outcome, outcome_on, expected):
    assert settled(TEN_YEARS, examined_on, outcome, outcome_on) is expected


def test_a_finding_now_has_no_follow_up_to_wait_for():
    assert settled(NOW, "2027-05-31", False, "2027-05-31") is False


def test_a_horizon_may_be_part_of_a_year():
    outcome = TEN_YEARS.outcome.model_copy(update={"horizon_years": 0.5})
    study = TEN_YEARS.model_copy(update={"outcome": outcome})
    assert settled(study, "2026-01-01", True, "2026-06-25") is True
    assert settled(study, "2026-01-01", True, "2026-07-10") is False


def test_an_outcome_joins_the_first_score_alone():
    scores = [("a", 2, None), ("a", 1, None), ("a", 4, None)]
    assert matches(joined(NOW, scores, [("a", 3, True, None)])) == [(1, True)]


def test_a_score_made_after_the_outcome_came_is_not_judged_even_if_it_comes_again():
    found = joined(NOW, [("a", 2, None)], [("a", 1, True, None), ("a", 3, True, None)])
    assert (matches(found), found.n_scored_too_late, found.n_unmatched) == ([], 1, 0)


def test_a_later_file_corrects_an_earlier_one():
    outcomes = [("a", 3, False, None), ("a", 2, True, None)]
    assert matches(joined(NOW, [("a", 1, None)], outcomes)) == [(0, False)]


def test_ids_are_text_and_unmatched_ones_are_counted():
    outcomes = [("7", 2, True, None), ("7", 3, True, None), (None, 2, True, None)]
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


def test_a_file_with_a_patients_whole_history_gives_the_first_event_or_the_longest_health():
    history = [
        ("a", 2, True, "2012-01-01"),
        ("a", 2, True, "2024-01-01"),
        ("a", 2, False, "2011-01-01"),
        ("b", 2, False, "2021-01-01"),
        ("b", 2, False, "2012-01-01"),
    ]
    found = joined(TEN_YEARS, [("a", 1, "2010-01-01"), ("b", 1, "2010-01-01")], history)
    assert matches(found) == [(0, True), (1, False)]


def test_only_patients_who_could_have_an_outcome_are_due():
    scores = [("old", 1, "2010-01-01"), ("recent", 1, "2025-01-01"), ("tonight", 3, "2010-01-01")]
    patients = joined(TEN_YEARS, scores, [("other", 2, True, None)]).patients
    assert patients.filter("is_due")["patient_id"].to_list() == ["old"]


def test_nothing_at_all():
    assert joined(NOW, [], []).patients.is_empty()
    assert not joined(NOW, [("a", 1, None)], []).patients["is_due"].any()
