"""How long a cohort was followed, and the events to expect of patients in the time so far."""

import numpy as np
from scipy.stats import gamma

from cad_tasks.core.arrays import Floats, Indexes
from cad_tasks.evaluate.metrics import UNDEFINED, Interval
from cad_tasks.evaluate.records import FollowUpSummary, Timing
from cad_tasks.study.definition import Study
from cad_tasks.study.outcomes import Outcomes

# Follow-up must reach this share of the horizon for a risk at the horizon to be fitted or judged.
MIN_REACH = 0.5
TIMES = np.linspace(0, 1, 41)
# Where no cohort says when events come: at a steady rate, or more slowly at first, as patients
# have yet to age. The slower curve is that of a hazard which more than doubles over the horizon.
STEADY = Timing(
    share=tuple(TIMES),
    low=tuple(np.expm1(TIMES) / np.expm1(1)),
    high=tuple(TIMES),
)
# Fewer events than this say less about their timing than `STEADY` does.
MIN_TIMED_EVENTS = 50


def summarise_follow_up(study: Study, outcomes: Outcomes) -> FollowUpSummary | None:
    """None for a plain yes or no."""
    if not outcomes.is_timed.any():
        return None
    horizon = study.outcome.horizon_years or 0
    return FollowUpSummary(
        horizon_years=horizon,
        reach_years=horizon * outcomes.reach,
        n_censored=int(outcomes.censored.sum()),
        incidence=outcomes.incidence,
        timing=event_timing(outcomes),
    )


def event_timing(outcomes: Outcomes) -> Timing:
    """The cohort's cumulative subdistribution hazard, as a share of that at the horizon."""
    timed = outcomes[outcomes.is_timed]
    if timed.n_events < MIN_TIMED_EVENTS or timed.reach < MIN_REACH or timed.incidence == 1:
        return STEADY
    seen = np.append(TIMES[timed.reach > TIMES], timed.reach)
    times, weights = timed.time[timed.event], 1 / timed.still_followed(timed.time[timed.event])
    by_then = times <= seen[:, None]
    shares = np.log1p(-(by_then @ weights) / len(timed)) / np.log1p(-timed.incidence)
    # After the last event it is the whole, which rounding may put just above 1.
    share = np.interp(TIMES, [*seen[seen < 1], 1], [*shares[seen < 1], 1]).clip(max=1)
    # The exact Poisson interval of the count by then, which the total bounds as time goes on.
    counts = np.maximum(np.searchsorted(np.sort(times), TIMES, side="right"), 1)
    low, high = (share * (1 + (end / counts - 1) * np.sqrt(1 - share)) for end in _garwood(counts))
    return Timing(share=tuple(share), low=tuple(low), high=tuple(high))


def expected_so_far(outcomes: Outcomes, risks: Floats, shares: tuple[float, ...]) -> Floats:
    """Each patient's cumulative subdistribution hazard: their part of the events to expect.

    `shares` is a curve of a `Timing`. As in Fine and Gray's model, the dead stay at risk for as
    long as the living who outlasted them were followed.
    """
    passed = np.interp(outcomes.time, TIMES, shares)
    living = np.sort(passed[~outcomes.event & ~outcomes.died])
    mean_from = np.cumsum(living[::-1])[::-1] / np.arange(len(living), 0, -1)
    outlasting = np.append(mean_from, 0)[np.searchsorted(living, passed)]
    passed = np.where(outcomes.died, np.maximum(passed, outlasting), passed)
    return np.asarray(np.where(outcomes.is_timed, -np.log1p(-risks) * passed, risks))


def incidence_ratio(n_observed: int, n_expected: float) -> Interval:
    """The standardised incidence ratio, with the exact Poisson interval."""
    if not n_expected > 0:
        return UNDEFINED
    low, high = np.nan_to_num(_garwood(np.array(n_observed)))
    return Interval(n_observed / n_expected, low / n_expected, high / n_expected)


def _garwood(counts: Indexes) -> tuple[Floats, Floats]:
    return gamma.ppf(0.025, counts), gamma.ppf(0.975, counts + 1)
