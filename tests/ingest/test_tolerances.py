import numpy as np
import pytest
from scipy.special import expit
from scipy.stats import binom, poisson

from cad_tasks.ingest import tolerances


@pytest.mark.parametrize("n", [1, 5, 20, 100, 5000])
def test_a_healthy_file_of_any_size_hardly_ever_has_too_many_blanks(n):
    usual = {"few": 0.001, "some": 0.02, "many": 0.1, "half": 0.5}
    bounds = tolerances.filled_shares(usual, 1000, n)
    # The exact chance of fewer filled cells than the bound.
    chances = [binom.cdf(bounds[name].low * n - 1e-9, n, 1 - usual[name]) for name in usual]
    assert sum(chances) < 1e-5


@pytest.mark.parametrize("mean", [2, 15, 400])
def test_a_feed_with_quiet_weekends_keeps_to_its_habit(mean):
    weeks = np.tile([1, 1, 1, 1, 1, 0.2, 0.2], 52)
    sizes = 1 + poisson.rvs(mean * weeks, random_state=0)
    for night in range(1, len(sizes)):
        recent = sizes[max(0, night - 28) : night]
        bounds = tolerances.row_count(tolerances.Habit(len(recent), recent.min(), recent.max()))
        assert bounds.low <= sizes[night] <= (bounds.high or np.inf)


def test_a_week_shows_a_habit_that_less_than_half_breaks():
    assert tolerances.row_count(tolerances.Habit(7, 400, 500)).low == 200


@pytest.mark.parametrize("n", [300, 5000])
@pytest.mark.parametrize("times_the_odds", [0.5, 1, 3])
def test_an_honest_list_of_events_passes_though_the_model_is_off(n, times_the_odds):
    def summary(risks):
        return tolerances.Risks(len(risks), risks.mean(), risks.var())

    rng = np.random.default_rng(0)
    for _ in range(200):
        log_odds = rng.normal(-2, 0.9, n)
        has_event = rng.random(n) < expit(log_odds + np.log(times_the_odds))
        risks = expit(log_odds)
        assert tolerances.may_all_be_events(summary(risks[has_event]), summary(risks))
