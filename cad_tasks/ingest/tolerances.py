"""How far a healthy file may stray from what is usual, by chance or for honest reasons."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.stats import binom, norm, poisson

# Each bound's chance of a false failure. A night may test thousands of them.
ALPHA = 1e-5
# A column's share of bad or blank cells may lie this far above training's.
SHARE_MARGIN = 0.05
# Who is sent varies more than that, so the share not covered may lie this far above the usual.
UNCOVERED_MARGIN = 0.1
# A habit takes a few nights to show, and a week to show its weekends.
MIN_NIGHTS, WEEK = 3, 7
# A file may be this many times smaller than its feed's smallest, or larger than its largest.
TIMES_SMALLER, TIMES_LARGER = 2, 10
# An honest cohort has at least this much of the events, and of the others, that were expected.
KEPT_ELSEWHERE = 0.5
# And at most this many times the predicted odds of an event.
TIMES_THE_ODDS = 5
# With nothing known, a study's outcome is taken to be no rarer and no commoner than these.
RAREST, COMMONEST = 0.025, 0.9


@dataclass(frozen=True)
class Bounds:
    low: float
    high: float | None = None
    # What they rest on, as a clause to follow what was found.
    basis: str = ""


@dataclass(frozen=True)
class Habit:
    """The sizes of a feed's files on its recent nights."""

    n_nights: int
    smallest: int
    largest: int


@dataclass(frozen=True)
class Risks:
    """The number of some patients, and the mean and variance of their predicted risks."""

    n: int
    mean: float
    variance: float


def row_count(habit: Habit | None) -> Bounds:
    if habit is None or habit.n_nights < MIN_NIGHTS:
        return Bounds(1)
    times_smaller = TIMES_SMALLER if habit.n_nights >= WEEK else TIMES_LARGER
    return Bounds(
        math.floor(min(habit.smallest / times_smaller, poisson.ppf(ALPHA, habit.smallest))),
        math.ceil(max(habit.largest * TIMES_LARGER, poisson.isf(ALPHA, habit.largest))),
        f", where its feed has lately sent {habit.smallest:,} to {habit.largest:,}",
    )


def filled_shares(usual: Mapping[str, float], n_training: int, n: int) -> dict[str, Bounds]:
    """For `n` rows, where `usual` is each column's share of bad or blank cells."""
    lows = _least_kept(list(usual.values()), n_training, n, SHARE_MARGIN)
    return {
        name: Bounds(low, basis=f", against {share:.0%} in training" if n_training else "")
        for (name, share), low in zip(usual.items(), lows, strict=True)
    }


def covered_share(n_uncovered: int, n_earlier: int, n: int) -> Bounds:
    """For `n` rows, where `n_uncovered` of `n_earlier` rows were not covered."""
    usual = n_uncovered / n_earlier
    (low,) = _least_kept([usual], n_earlier, n, UNCOVERED_MARGIN)
    return Bounds(low, basis=f", against {usual:.0%} in earlier files")


def _least_kept(lost: list[float], n_known: int, n: int, margin: float) -> list[float]:
    """The lowest shares of `n` rows that may be left, where these shares of `n_known` were lost."""
    shares = np.array(lost)
    errors = np.sqrt(shares * (1 - shares) / n_known) if n_known else 0
    most = binom.isf(ALPHA, n, np.minimum(shares + 2 * errors + margin, 1))
    # Half a row, so that rounding cannot decide.
    return [max(0.0, 1 - (float(count) + 0.5) / n) for count in most]


def fewest(expected: float) -> int:
    """Of patients with one outcome, where so many were expected."""
    return int(poisson.ppf(ALPHA, KEPT_ELSEWHERE * expected))


def may_all_be_events(listed: Risks, scored: Risks) -> bool:
    """Whether a file can be a list of the events among the patients who were scored.

    There must not be too many for that, and they must have been at higher risk than the rest.
    """
    odds = TIMES_THE_ODDS * scored.mean / (1 - scored.mean)
    if listed.n > binom.isf(ALPHA, scored.n, odds / (1 + odds)):
        return False
    # If risks are right, those with the event have a mean risk of E[risk²] / E[risk].
    lead = KEPT_ELSEWHERE * scored.variance / scored.mean
    error = math.sqrt(max(listed.variance, scored.variance) / listed.n)
    return bool(listed.mean >= scored.mean + lead - norm.isf(ALPHA) * error)
