import numpy as np
import polars as pl
import pytest
from scipy import stats

from cad_tasks.evaluate.decisions import band_moves, sensitivities
from cad_tasks.study.catalogue import load_study
from cad_tasks.study.outcomes import Outcomes

STUDY = load_study("framingham")


def patients(*cells):
    """Each cell is a sex, a risk, and how many such patients did and did not have the event."""
    rows = [
        (sex, risk, outcome)
        for sex, risk, n_events, n_others in cells
        for outcome in [True] * n_events + [False] * n_others
    ]
    frame = pl.DataFrame(rows, ["sex", "risk", "outcome"], orient="row")
    return frame.with_columns(age_years=55, centre=pl.lit(None, pl.String))


def by_sex(rows, study=STUDY):
    found = sensitivities(study, rows, rows["risk"].to_numpy())
    return next(each for each in found if (each.grouping, each.threshold) == ("Sex", 0.2))


def two_sexes(found_in_women, n_women=100):
    return patients(
        ("female", 0.3, found_in_women, 50),
        ("female", 0.15, n_women - found_in_women, 200),
        ("male", 0.3, 43, 100),
        ("male", 0.05, 57, 300),
    )


def test_a_threshold_that_misses_womens_events_is_told_from_one_that_does_not():
    unequal, equal = by_sex(two_sexes(19)), by_sex(two_sexes(38))
    shares = {name: share.value for name, share in unequal.groups.items()}
    assert shares == pytest.approx({"Women": 0.19, "Men": 0.43})
    # For two groups, Pearson's test is the pooled z test.
    z = (0.43 - 0.19) / np.sqrt(0.31 * 0.69 * 2 / 100)
    assert unequal.p_value == pytest.approx(2 * stats.norm.sf(z))
    assert (unequal.differs, equal.differs) == (True, False)


def test_ten_events_are_not_broken_down_nor_given_away_by_the_other_group():
    found = by_sex(two_sexes(4, n_women=10))
    assert (found.groups, found.p_value) == ({"Women": None, "Men": None}, None)


def test_groups_that_overlap_are_not_tested():
    study = STUDY.model_copy(update={"subgroups": {"Sex": {"Men": "sex = 'male'", "All": "true"}}})
    found = by_sex(two_sexes(19), study)
    assert (found.groups["All"].value, found.p_value) == (pytest.approx(0.31), None)


def test_each_patient_and_event_is_in_one_move():
    # The score's risk and the model's, then patients and events.
    cells = [(0.15, 0.2, 30, 9), (0.05, 0.1, 40, 5), (0.3, 0.25, 100, 28), (0.2, 0.05, 50, 2)]
    before, after = (np.repeat([c[side] for c in cells], [c[2] for c in cells]) for side in (0, 1))
    events = np.concatenate([np.arange(n) < n_events for *_, n, n_events in cells])

    moves = band_moves(STUDY, Outcomes.yes_or_no(events), before, after)
    assert [(move.name, move.n_rows, move.n_events) for move in moves] == [
        ("up into the high band", 30, 9),
        ("up into another band", 40, 5),
        ("in the same band", 100, 28),
        ("down from the high band", 50, 2),
    ]
    fewer = band_moves(STUDY, Outcomes.yes_or_no(events[20:]), before[20:], after[20:])
    assert [move.n_events for move in fewer] == [None, None, 28, 2]
