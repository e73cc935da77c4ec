from dataclasses import astuple

import numpy as np
import polars as pl
import pytest

from cad_tasks.study.definition import Study
from cad_tasks.study.outcomes import Outcomes
from tests.follow_up import followed_cohort

TEN_YEARS = Study(
    name="ten_years",
    title="Ten years",
    outcome={"label": "an event", "horizon_years": 10},
    columns={"age": {"label": "Age"}},
)


def outcomes_of(*patients):
    """Each is an outcome, the years to it, and whether follow-up ended in death."""
    rows = pl.DataFrame(patients, ["outcome", "years", "died"], orient="row")
    return Outcomes.of(TEN_YEARS, rows.with_columns(follow_up_days=pl.col("years") * 365.25))


def test_a_plain_yes_or_no_has_weights_of_one():
    outcomes = Outcomes.of(TEN_YEARS, pl.DataFrame({"outcome": [True, False, False, False]}))
    assert outcomes.weights.tolist() == [1, 1, 1, 1]
    assert (outcomes.incidence, outcomes.reach) == (0.25, 1)
    assert not outcomes.is_timed.any()


def test_what_happens_after_the_horizon_is_health_at_it():
    outcomes = outcomes_of((True, 12.0, False), (False, 11.0, True), (True, 4.0, True))
    assert outcomes.event.tolist() == [False, False, True]
    assert not outcomes.died.any()
    assert outcomes.time.tolist() == [1, 1, 0.4]


def test_the_censored_pass_their_weight_to_those_followed_for_longer():
    outcomes = outcomes_of(
        (True, 1.0, False),
        (False, 2.0, False),
        (False, 3.0, True),
        (True, 5.0, False),
        (False, 10.0, False),
    )
    assert outcomes.weights == pytest.approx([1, 0, 4 / 3, 4 / 3, 4 / 3])
    assert outcomes[2:].weights.tolist() == [1, 1, 1]


def test_the_incidence_is_the_aalen_johansen_estimate_with_ties():
    from sksurv.nonparametric import cumulative_incidence_competing_risks

    outcomes, _ = followed_cohort(2000, entry_spread=1.3)
    time = np.ceil(outcomes.time * 20) / 20
    tied = Outcomes(outcomes.event, outcomes.died, time, outcomes.is_timed)
    _, incidences = cumulative_incidence_competing_risks(tied.event + 2 * tied.died, time)
    assert tied.incidence == pytest.approx(incidences[1, -1])
    assert tied.weights.mean() == pytest.approx(1)


@pytest.mark.parametrize(("entry_spread", "reach"), [(1.2, 1), (0.9, 0.9), (0.6, 0.6)])
def test_the_true_incidence_is_recovered_under_heavy_censoring(entry_spread, reach):
    cohorts = [followed_cohort(20_000, entry_spread, seed) for seed in range(20)]
    assert cohorts[0][0].reach == pytest.approx(reach, abs=0.01)
    ratios = [outcomes.incidence / risks.mean() for outcomes, risks in cohorts]
    assert np.mean(ratios) == pytest.approx(1, abs=0.06)


def test_months_of_follow_up_beside_a_finished_cohort_need_no_extrapolation():
    finished, risks = followed_cohort(20_000, entry_spread=1e9)
    recent, _ = followed_cohort(60_000, entry_spread=0.1, seed=1)
    parts = Outcomes.yes_or_no(finished.event), recent
    both = Outcomes(*map(np.concatenate, zip(*map(astuple, parts), strict=True)))
    assert both.reach == 1
    assert both.incidence == pytest.approx(risks.mean(), rel=0.03)
