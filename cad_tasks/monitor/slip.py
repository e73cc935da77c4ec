"""Whether calibration has slipped, by tests that stay valid although they are run every night.

The level of the risks is tested by an e-process: a mixture of likelihood ratios, against risks that
are as far off as is tolerated. By Ville's inequality it passes 1 / alpha with a probability of at
most alpha, however often it is looked at.
"""

import math

import numpy as np
import polars as pl
from scipy.special import expit, logsumexp

from cad_tasks.core.arrays import Floats, Indexes
from cad_tasks.core.small_groups import SMALL_GROUP
from cad_tasks.evaluate.follow_up import MIN_REACH, expected_so_far
from cad_tasks.evaluate.metrics import Z_95, log_odds
from cad_tasks.evaluate.performance import calibration_slope
from cad_tasks.evaluate.records import Timing
from cad_tasks.monitor.time_at_risk import days_between
from cad_tasks.study.definition import Study
from cad_tasks.study.outcomes import Outcomes

# An error up to this, in log-odds or log-hazard, is no slip. Nor is a slope between these.
TOLERANCE = 0.2
SLOPES = (0.8, 1.25)
# Shared by three tests: too many events, too few, and too many whatever is yet to be reported.
ALPHA = 0.05 / 3
# The odds or hazard ratios, beyond the tolerance, that the e-process looks for.
ALTERNATIVES = np.array([1.2, 1.5, 2, 3, 6])
# Only the newest scores that hold this many of each outcome count, so that a slip which a refit
# has mended is in time forgotten.
RECENT_OF_EACH_OUTCOME = 300
# The slope is judged from this many of each outcome, and by this many standard errors.
MIN_OF_EACH_OUTCOME = 20
SLOPE_Z = 3


def calibration_slip(
    study: Study, patients: pl.DataFrame, sample: pl.DataFrame, timing: Timing
) -> str | None:
    """One sentence, or None. `sample` is the fair sample of `patients`."""
    nights = np.unique(patients["run_id"].to_numpy())
    recent, presumed = _recent(sample), _recent(_presumed_well(patients))
    for rows, direction in ((recent, 1), (recent, -1), (presumed, 1)):
        if (onset := _onset(study, rows, timing, direction, nights)) is not None:
            return _in_words(study, rows.filter(pl.col("run_id") >= onset), timing, direction)
    return _slope_slip(study, recent)


def _recent(rows: pl.DataFrame) -> pl.DataFrame:
    """Whole nights, since a file may be in order of risk or of outcome."""
    outcome = pl.col("outcome")
    nights = rows.group_by("run_id").agg(events=outcome.sum(), others=(~outcome).sum())
    held_by_newer = pl.min_horizontal(pl.col("events", "others").cum_sum()).shift(fill_value=0)
    wanted = nights.sort("run_id", descending=True).filter(held_by_newer < RECENT_OF_EACH_OUTCOME)
    return rows.join(wanted, on="run_id", how="semi", maintain_order="left")


def _presumed_well(patients: pl.DataFrame) -> pl.DataFrame:
    """Everyone without an event is taken as well to the last day that any report speaks of.

    That can only hide events. So too many are proof of a slip, however selective the reports.
    """
    days, start = pl.col("event_days"), pl.col("start")
    last_day = (start + pl.duration(days=days.fill_null(pl.col("follow_up_days")).ceil())).max()
    return patients.with_columns(
        outcome=days.is_not_null(),
        follow_up_days=days.fill_null(days_between(start, last_day)),
        died=False,
    ).filter(pl.col("follow_up_days") > 0, pl.col("outcome").any())


def _onset(
    study: Study, rows: pl.DataFrame, timing: Timing, direction: int, nights: Indexes
) -> int | None:
    """The run from which scores have slipped, if they have.

    A slip may begin on any night, so good years must not hide it: there is a likelihood ratio from
    each night on, and their mixture is an e-process too.
    """
    if rows.height <= SMALL_GROUP:
        return None
    runs, night = np.unique(rows["run_id"].to_numpy(), return_inverse=True)
    outcomes, risks = Outcomes.of(study, rows), rows["risk"].to_numpy()
    by_night = [
        np.bincount(night, ratios)
        for ratios in _log_likelihood_ratios(outcomes, risks, timing, direction)
    ]
    from_night = logsumexp(np.flip(np.cumsum(np.flip(by_night, 1), axis=1), 1), axis=0)
    terms = from_night - math.log(len(ALTERNATIVES)) + np.log(_prior(nights.searchsorted(runs)))
    if logsumexp(terms) < -math.log(ALPHA):
        return None
    is_large = np.cumsum(np.bincount(night)[::-1])[::-1] > SMALL_GROUP
    return int(runs[terms[is_large].argmax()])


def _prior(places: Indexes) -> Floats:
    """Half for the first night, and slowly less for each later one. All nights sum to 1."""
    return np.asarray(np.diff(1 - 0.5 / np.log(places + math.e), prepend=0))


def _log_likelihood_ratios(
    outcomes: Outcomes, risks: Floats, timing: Timing, direction: int
) -> list[Floats]:
    """For each alternative and patient: Poisson for a time at risk, Bernoulli for a yes or no."""
    shift = direction * TOLERANCE
    shares = timing.high if direction > 0 else timing.low
    hazards = math.exp(shift) * expected_so_far(outcomes, risks, shares)
    chances = expit(log_odds(risks) + shift)
    return [
        outcomes.event * math.log(ratio)
        - np.where(outcomes.is_timed, (ratio - 1) * hazards, np.log1p((ratio - 1) * chances))
        for ratio in ALTERNATIVES**direction
    ]


def _in_words(study: Study, rows: pl.DataFrame, timing: Timing, direction: int) -> str:
    outcomes, risks = Outcomes.of(study, rows), rows["risk"].to_numpy()
    opening = (
        f"The model has {'under' if direction > 0 else 'over'}estimated risk: among the newest"
    )
    if not outcomes.censored.any():
        return (
            f"{opening} {len(outcomes):,} patients with known outcomes, {outcomes.incidence:.1%} "
            f"had the outcome where {risks.mean():.1%} was expected."
        )
    expected = expected_so_far(outcomes, risks, timing.share).sum()
    return (
        f"{opening} {len(outcomes):,} patients being followed, {outcomes.n_events:,} "
        f"{'has' if outcomes.n_events == 1 else 'have'} had the event so far, against "
        f"{expected:,.0f} expected."
    )


def _slope_slip(study: Study, rows: pl.DataFrame) -> str | None:
    outcomes = Outcomes.of(study, rows)
    n_others = outcomes.known.sum() - outcomes.n_events
    if min(outcomes.n_events, n_others) < MIN_OF_EACH_OUTCOME or outcomes.reach < MIN_REACH:
        return None
    slope = calibration_slope(outcomes, rows["risk"].to_numpy())
    margin = (slope.high - slope.value) * SLOPE_Z / Z_95
    if not (slope.value - margin > SLOPES[1] or slope.value + margin < SLOPES[0]):
        return None
    high, low = ("under", "over") if slope.value > 1 else ("over", "under")
    return (
        f"The model has {high}estimated high risks and {low}estimated low ones: among the newest "
        f"{len(outcomes):,} patients with known outcomes, the calibration slope is "
        f"{slope.value:.2f} where it should be 1."
    )
