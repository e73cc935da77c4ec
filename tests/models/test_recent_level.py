from datetime import date

import numpy as np
import polars as pl
import pytest
from scipy.special import expit

from cad_tasks.models.recent_level import recent_shift
from cad_tasks.study.outcomes import Outcomes
from tests.follow_up import followed_cohort
from tests.models.invented import model_of, patients

N = 20_000
WHEN = pl.DataFrame({"examined_on": np.arange(N) // 10})


def shift_after(change, seed):
    random = np.random.default_rng(seed)
    log_odds = random.normal(-2, 1, N)
    events = random.random(N) < expit(log_odds + change)
    return recent_shift(expit(log_odds + np.mean(change)), Outcomes.yes_or_no(events), WHEN)[0]


def test_a_steady_rate_is_left_alone():
    assert np.abs([shift_after(0, seed) for seed in range(10)]).mean() < 0.01


def test_a_steady_rate_is_left_alone_though_the_newest_are_followed_least():
    cohorts = [followed_cohort(N, entry_spread=1.2, seed=seed) for seed in range(3)]
    for seed, (outcomes, risks) in enumerate(cohorts):
        # When the patient would have been censored, which is how long ago they came.
        later = np.random.default_rng(seed).uniform(outcomes.time, 1.2)
        when = pl.DataFrame({"examined_on": -np.where(outcomes.censored, outcomes.time, later)})

        assert abs(recent_shift(risks, outcomes, when)[0]) < 0.05


def test_a_gradual_fall_is_followed_most_of_the_way():
    # The newest patients are 0.5 below the average.
    assert shift_after(np.linspace(0, -1, N), seed=0) == pytest.approx(-0.45, abs=0.15)


def with_odds_halved(rows, seed):
    risks = rows["true_risk"] / (2 - rows["true_risk"])
    outcomes = np.random.default_rng(seed).random(rows.height) < risks.to_numpy()
    return rows.with_columns(outcome=outcomes)


@pytest.mark.parametrize(
    ("before", "after", "is_followed"),
    [
        ({"examined_on": date(2020, 1, 1)}, {"examined_on": date(2024, 1, 1)}, True),
        ({"_received_run_id": 1}, {"_received_run_id": 9}, True),
        ({"_received_run_id": 1, "centre": "A"}, {"_received_run_id": 9, "centre": "B"}, False),
    ],
)
def test_when_the_odds_halve_the_next_cohort_is_scored_right(before, after, is_followed):
    parts = (patients(6000, seed=1), before), (with_odds_halved(patients(2000, seed=2), 3), after)
    training = pl.concat(
        rows.with_columns(pl.lit(value).alias(name) for name, value in marks.items())
        for rows, marks in parts
    )
    pooled = model_of(training.drop(before))
    following = with_odds_halved(patients(20_000, seed=4), seed=5)

    model = model_of(training.with_columns(true_risk=pooled.risks(training)))

    observed = following["outcome"].mean()
    assert observed / pooled.risks(following).mean() < 0.85
    assert (observed / model.risks(following).mean() == pytest.approx(1, abs=0.1)) == is_followed
