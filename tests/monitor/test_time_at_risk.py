from datetime import date

import polars as pl
import pytest

from cad_tasks.monitor.time_at_risk import HISTORY, NO_START, NO_TIME, NOT_DUE, settle_outcomes
from cad_tasks.study.catalogue import load_study
from cad_tasks.study.outcomes import Outcomes

TEN_YEARS, NOW = load_study("framingham"), load_study("uci")
TODAY = date(2027, 6, 1)


def settled(*patients, study=TEN_YEARS, died=None, files=None):
    """Each patient is examined_on, outcome, and an end date or days of follow-up."""
    rows = pl.DataFrame(
        [
            (start, outcome, *((end, None) if isinstance(end, str) else (None, end)))
            for start, outcome, end in patients
        ],
        {"examined_on": str, "outcome": bool, "outcome_on": str, "follow_up_days": float},
        orient="row",
    ).with_columns(
        pl.col("examined_on", "outcome_on").str.to_date("%F"),
        died=pl.lit(died, pl.Boolean),
        sent_in=pl.Series(files) if files else 1,
        received_on=TODAY,
    )
    found = settle_outcomes(study, rows, TODAY)
    assert (found["outcome"].is_null() == found["_unusable"].is_not_null()).all()
    return [row["_unusable"] or ending(study, row) for row in found.to_dicts()]


def ending(study, row):
    found = Outcomes.of(study, pl.DataFrame([row]))
    if found.censored[0]:
        return f"censored at {found.time[0]:.1f}"
    return "event" if found.event[0] else "died" if found.died[0] else "well"


@pytest.mark.parametrize(
    ("examined_on", "outcome", "end", "expected"),
    [
        ("2010-03-01", True, "2014-01-01", "event"),
        ("2010-03-01", True, "2020-03-01", "event"),
        ("2010-03-01", True, "2020-03-02", "well"),
        ("2010-03-01", True, "2009-01-01", HISTORY),
        ("2010-03-01", True, "2010-03-01", HISTORY),
        ("2010-03-01", False, "2020-03-01", "well"),
        ("2010-03-01", False, "2014-03-01", "censored at 0.4"),
        ("2010-03-01", False, "2010-03-01", NO_TIME),
        ("2012-02-29", False, "2022-02-28", "well"),
        ("2020-01-01", True, "2021-01-01", "event"),
        ("2010-03-01", True, None, "event"),
        ("2017-06-01", False, None, "well"),
        ("2017-06-02", False, None, NOT_DUE),
        ("2017-06-02", True, None, NOT_DUE),
        (None, True, None, "event"),
        (None, False, "2026-01-01", NO_START),
        (None, False, 730, "censored at 0.2"),
        (None, True, 730, "event"),
        (None, True, 8000, "well"),
        (None, True, 0, HISTORY),
        (None, True, -30, HISTORY),
    ],
)
def test_the_horizon_rules(examined_on, outcome, end, expected):
    assert settled((examined_on, outcome, end)) == [expected]


def test_death_competes_only_before_the_horizon_and_before_any_event():
    patients = (None, False, 730), (None, False, 4000), (None, True, 730), (None, True, 4000)
    assert settled(*patients, died=True) == ["died", "well", "event", "well"]


def test_where_only_events_are_dated_the_rest_were_well_when_the_file_came():
    patients = ("2024-06-01", True, "2025-01-01"), ("2024-06-01", False, None)
    old = "2010-01-01", False, None
    assert settled(*patients, old) == ["event", "censored at 0.3", "well"]


def test_a_file_with_no_event_to_date_counts_as_the_others_do():
    well = "2024-06-01", False, None
    dated, undated = (("2024-06-01", True, end) for end in ("2025-01-01", None))
    assert settled(dated, well, well, files=(1, 1, 2))[1:] == ["censored at 0.3"] * 2
    assert settled(undated, well, well, files=(1, 1, 2)) == [NOT_DUE] * 3
    assert settled(dated, well, undated, well, files=(1, 1, 2, 2))[2:] == [NOT_DUE] * 2


def test_where_the_well_have_times_a_blank_one_is_unknown():
    assert settled((None, False, 730), (None, False, 5000), (None, False, None))[-1] == NO_TIME


def test_a_finding_now_has_no_follow_up_to_wait_for():
    assert settled(("2027-05-31", True, "2027-05-31"), study=NOW) == ["event"]


def test_a_horizon_may_be_part_of_a_year():
    outcome = TEN_YEARS.outcome.model_copy(update={"horizon_years": 0.5})
    study = TEN_YEARS.model_copy(update={"outcome": outcome})
    patients = ("2026-01-01", True, "2026-06-25"), ("2026-01-01", True, "2026-07-10")
    assert settled(*patients, study=study) == ["event", "well"]
