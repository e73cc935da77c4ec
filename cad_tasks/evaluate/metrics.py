"""The leaderboard's metrics with 95% intervals, all in closed form. NaN means undefined.

Each patient counts by their censoring weight, which the intervals take as known.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit
from scipy.stats import binomtest, norm

from cad_tasks.core.arrays import Flags, Floats, Indexes
from cad_tasks.study.outcomes import Outcomes

Z_95 = float(norm.ppf(0.975))
# The papers call a patient positive from one half, so accuracy and its kin do too.
POSITIVE_FROM = 0.5
METRICS = (
    "auc", "log_loss", "brier", "accuracy", "precision", "recall", "specificity", "f1", "mcc",
)  # fmt: skip
# Keeps the loss and the log-odds of a risk of exactly 0 or 1 finite.
_CERTAINTY = 1e-15


class Interval(NamedTuple):
    value: float
    low: float
    high: float


UNDEFINED = Interval(math.nan, math.nan, math.nan)


def measure(outcomes: Outcomes, risks: Floats) -> dict[str, Interval]:
    """Each of `METRICS`."""
    risks = np.asarray(risks, dtype=float)
    event, weights, called = outcomes.event, outcomes.weights, risks >= POSITIVE_FROM
    # F1 rises with the Jaccard index, a plain proportion, so it takes that one's interval.
    jaccard = proportion(event & called, weights * (event | called))
    return {
        "auc": auc(outcomes, risks),
        "log_loss": log_loss(outcomes, risks),
        "brier": brier(outcomes, risks),
        "accuracy": proportion(event == called, weights),
        "precision": proportion(event, weights * called),
        "recall": proportion(called, weights * event),
        "specificity": proportion(~called, weights * ~event),
        "f1": Interval(*(2 * share / (1 + share) for share in jaccard)),
        "mcc": _matthews(2 * event + called, weights),
    }


def has_one_class(event: Flags) -> bool:
    return bool(event.all() or not event.any())


def log_loss(outcomes: Outcomes, risks: Floats) -> Interval:
    return mean_interval(log_losses(outcomes.event, risks), outcomes.weights, lowest=0)


def brier(outcomes: Outcomes, risks: Floats) -> Interval:
    return mean_interval(squared_errors(outcomes.event, risks), outcomes.weights, lowest=0)


def log_odds(risks: Floats) -> Floats:
    return np.asarray(logit(np.clip(risks, _CERTAINTY, 1 - _CERTAINTY)))


def log_losses(event: Flags, risks: Floats) -> Floats:
    """Each patient's log loss, before any weight."""
    return -np.log(np.maximum(np.where(event, risks, 1 - risks), _CERTAINTY))


def squared_errors(event: Flags, risks: Floats) -> Floats:
    """Each patient's Brier score, before any weight."""
    return np.square(risks - event)


def prevalence_log_loss(outcomes: Outcomes) -> float:
    """The log loss of giving every patient the same risk, the cohort's incidence."""
    return log_loss(outcomes, np.full(len(outcomes), outcomes.incidence)).value


def normal_interval(value: float, standard_error: float) -> Interval:
    margin = Z_95 * float(standard_error)
    return Interval(float(value), float(value) - margin, float(value) + margin)


def mean_interval(
    values: Floats, weights: Floats | float = 1.0, lowest: float = -math.inf
) -> Interval:
    value, variance = _mean_and_variance(values, np.broadcast_to(weights, len(values)))
    mean = normal_interval(value, math.sqrt(variance))
    return mean._replace(low=max(mean.low, lowest))


def proportion(hits: Flags, weights: Floats) -> Interval:
    """Wilson's interval, which holds at 0, at 1 and for small totals."""
    if not weights.any():
        return UNDEFINED
    return _wilson(float(np.average(hits, weights=weights)), effective_size(hits, weights))


def incidence(outcomes: Outcomes) -> Interval:
    return proportion(outcomes.event, outcomes.weights)


def effective_size(hits: Flags, weights: Floats) -> float:
    """How many unweighted patients would give the share of `hits` as precisely."""
    share, parts = np.average(hits, weights=weights), weights / weights.sum()
    if has_one_class(hits[weights > 0]):
        return float(1 / np.square(parts).sum())
    return float(share * (1 - share) / np.square(parts * (hits - share)).sum())


def auc(outcomes: Outcomes, risks: Floats) -> Interval:
    """Events by the horizon against all others, the dead included. DeLong's interval, in logits."""
    event = outcomes.event[outcomes.known]
    if has_one_class(event):
        return UNDEFINED
    area, error = _delong(outcomes, _placements(outcomes, risks))
    if not error > 0 or area in (0, 1):
        # A perfect ranking has no spread, yet is no surer than the smaller class is large.
        return _wilson(area, min(event.sum(), (~event).sum()))
    _, low, high = normal_interval(logit(area), error / (area * (1 - area)))
    return Interval(area, float(expit(low)), float(expit(high)))


def auc_difference(outcomes: Outcomes, risks: Floats, other_risks: Floats) -> Interval:
    """How much higher the AUC of `risks` is on the same patients, by DeLong's paired method."""
    if has_one_class(outcomes.event[outcomes.known]):
        return UNDEFINED
    gains = _placements(outcomes, risks) - _placements(outcomes, other_risks)
    return normal_interval(*_delong(outcomes, gains))


def expected_auc(risks: Floats, counts: Floats | float = 1.0) -> float:
    """The AUC if each patient had the event by their own risk: the model-based concordance."""
    return concordance(ranks(risks), counts * risks, counts * (1 - risks))


def ranks(risks: Floats) -> Indexes:
    """0 for the lowest risk, 1 for the next, and so on. Ties share a rank."""
    return np.unique(risks, return_inverse=True)[1]


def concordance(rank: Indexes, as_case: Floats, as_control: Floats) -> float:
    """The AUC, where each patient has a weight as a case and another as a control."""
    return float(np.average(_share_below(rank, as_control), weights=as_case))


def _share_below(rank: Indexes, weights: Floats) -> Floats:
    """For each patient, the share of the weight that ranks below them. A tie counts half."""
    shares = np.bincount(rank, weights=weights) / weights.sum()
    return np.asarray((shares.cumsum() - shares / 2)[rank])


def _placements(outcomes: Outcomes, risks: Floats) -> Floats:
    """For each patient, the share of the other class that is ranked rightly against them."""
    event, weights, rank = outcomes.event, outcomes.weights, ranks(risks)
    controls_below, cases_below = (_share_below(rank, weights * who) for who in (~event, event))
    return np.where(event, controls_below, 1 - cases_below)


def _delong(outcomes: Outcomes, placements: Floats) -> tuple[float, float]:
    """The mean placement and its standard error."""
    area, of_cases = _mean_and_variance(placements, outcomes.weights * outcomes.event)
    _, of_controls = _mean_and_variance(placements, outcomes.weights * ~outcomes.event)
    # Rounding removes the last bit of the running sums, so a perfect ranking is exactly 1.
    return round(area, 12), math.sqrt(round(of_cases + of_controls, 20))


def _mean_and_variance(values: Floats, weights: Floats) -> tuple[float, float]:
    """A weighted mean, and the variance of that mean."""
    n = np.count_nonzero(weights)
    mean = float(np.average(values, weights=weights)) if n else math.nan
    if n < 2:
        return mean, math.nan
    return mean, float(np.square(weights / weights.sum() * (values - mean)).sum() * n / (n - 1))


def _wilson(share: float, size: float) -> Interval:
    total = max(round(size), 1)
    low, high = binomtest(round(share * total), total).proportion_ci(method="wilson")
    return Interval(share, min(float(low), share), max(float(high), share))


def _matthews(cells: Indexes, weights: Floats) -> Interval:
    """The delta method on Fisher's z, with half a patient added so that no cell is empty."""
    sums = np.array([np.bincount(cells, weights**power, minlength=4) for power in (1, 2)], float)
    table, variances = sums.reshape(2, 2, 2)
    margins = table.sum(axis=0).prod() * table.sum(axis=1).prod()
    if margins == 0:
        return UNDEFINED
    value = float(table[0, 0] * table[1, 1] - table[0, 1] * table[1, 0]) / math.sqrt(margins)

    table, variances = table + 0.5, variances + 0.5
    by_outcome, by_call = table.sum(axis=1, keepdims=True), table.sum(axis=0, keepdims=True)
    scale = math.sqrt(by_outcome.prod() * by_call.prod())
    phi = np.linalg.det(table) / scale
    cofactors = table[::-1, ::-1] * [[1, -1], [-1, 1]]
    gradient = cofactors / scale - phi / 2 * (1 / by_outcome + 1 / by_call)
    error = math.sqrt((variances * gradient**2).sum()) / (1 - phi**2)
    _, low, high = normal_interval(math.atanh(phi), error)
    return Interval(value, min(math.tanh(low), value), max(math.tanh(high), value))
