"""How far the outcome's rate has moved in the newest patients, as far as their outcomes prove it.

The patients are cut into periods by date. Between any two there is a small chance that the level
jumped (Bayesian change-point detection; Fearnhead and Liu, 2007). The level in the last period is
then averaged over every possible set of jumps. With no sign of one, that is everyone's level.
"""

import numpy as np
import polars as pl
from scipy.special import softmax

from cad_tasks.core.arrays import Floats, Indexes
from cad_tasks.models.likelihood import Likelihood
from cad_tasks.models.logistic import log_odds_of
from cad_tasks.study.outcomes import Outcomes

PERIODS = 40
CHANCE_OF_A_JUMP = 0.003
# The levels that are weighed, in log-odds, and their prior: a standard deviation of a half.
LEVELS = np.linspace(-2.5, 2.5, 101)
PRIOR = softmax(-((LEVELS / 0.5) ** 2) / 2)


def recent_shift(risks: Floats, outcomes: Outcomes, training: pl.DataFrame) -> tuple[float, float]:
    """What to add to the training patients' log-odds, and the variance that doubt about it adds.

    A patient with no place in time plays no part, and a difference between centres is no change.
    """
    log_odds, when = log_odds_of(risks), _order_in_time(training)
    if when.drop_nulls().n_unique() < 2:
        return 0.0, 0.0
    periods = _periods(when)
    likelihood = Likelihood.of(outcomes, strata=periods).with_baseline_for(log_odds)
    if "centre" in training and training["centre"].n_unique() > 1:
        centre = training["centre"].rank("dense").fill_null(0).to_numpy().astype(np.intp)
        levels = softmax(np.log(PRIOR) - _losses(likelihood, log_odds, centre), axis=1) @ LEVELS
        log_odds = log_odds + levels[centre]
    losses = _losses(likelihood, log_odds, periods)
    recent = PRIOR
    for loss in losses[np.unique(periods[periods > 0])]:
        recent = softmax(np.log((1 - CHANCE_OF_A_JUMP) * recent + CHANCE_OF_A_JUMP * PRIOR) - loss)
    # Their level with no jump at all is the fit's business, and is taken off.
    steady = softmax(np.log(PRIOR) - losses[1:].sum(axis=0))
    (now, now_variance), (always, always_variance) = _moments(recent), _moments(steady)
    return now - always, max(now_variance - always_variance, 0)


def _order_in_time(training: pl.DataFrame) -> pl.Series:
    """The dates of examination. Where nobody has one, the night on which each row came."""
    dates = training.get_column("examined_on", default=pl.Series(dtype=pl.Date))
    if dates.count() or "_received_run_id" not in training:
        return dates
    # A night that brought only the ill, or only the well, says nothing of the rate.
    has_both = pl.col("outcome").n_unique().over("_received_run_id") > 1
    return training.select(pl.when(has_both).then("_received_run_id")).to_series()


def _losses(likelihood: Likelihood, log_odds: Floats, groups: Indexes) -> Floats:
    """A row for each group, and a column for each of the levels."""
    by_level = [np.bincount(groups, likelihood.losses(log_odds + level)) for level in LEVELS]
    return np.array(by_level, np.float64).T


def _periods(when: pl.Series) -> Indexes:
    """From 1 for the oldest, of about equal size, with no day divided. 0 stands for no date."""
    share_before = (when.rank("min") - 1) / when.count()
    return np.asarray((1 + share_before * PERIODS).fill_null(0).to_numpy().astype(np.intp))


def _moments(chances: Floats) -> tuple[float, float]:
    mean = float(chances @ LEVELS)
    return mean, float(chances @ (LEVELS - mean) ** 2)
