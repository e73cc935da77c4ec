"""The leaderboard's metrics with 95% intervals, all in closed form. NaN means undefined."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from cad_tasks.core.arrays import Flags, Floats

Ranks = NDArray[np.intp]

Z_95 = 1.959963984540054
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


def measure(outcomes: Flags, risks: Floats) -> dict[str, float]:
    """Each of `METRICS`."""
    return {name: interval.value for name, interval in intervals(outcomes, risks).items()}


def measure_with_intervals(outcomes: Flags, risks: Floats) -> dict[str, float]:
    """Each of `METRICS`, followed by its `_low` and `_high`."""
    return {
        name + suffix: number
        for name, interval in intervals(outcomes, risks).items()
        for suffix, number in zip(("", "_low", "_high"), interval, strict=True)
    }


def intervals(outcomes: Flags, risks: Floats) -> dict[str, Interval]:
    outcomes, risks = np.asarray(outcomes, dtype=bool), np.asarray(risks, dtype=float)
    cells = 2 * outcomes + (risks >= POSITIVE_FROM)
    tn, fp, fn, tp = (int(count) for count in np.bincount(cells, minlength=4))
    return {
        "auc": auc(outcomes, risks),
        "log_loss": log_loss(outcomes, risks),
        "brier": brier(outcomes, risks),
        "accuracy": proportion(tp + tn, len(outcomes)),
        "precision": proportion(tp, tp + fp),
        "recall": proportion(tp, tp + fn),
        "specificity": proportion(tn, tn + fp),
        # F1 rises with tp / (tp + fp + fn), a plain proportion, so it takes that one's interval.
        "f1": Interval(*(2 * share / (1 + share) for share in proportion(tp, tp + fp + fn))),
        "mcc": _matthews(tn, fp, fn, tp),
    }


def has_one_class(outcomes: Flags) -> bool:
    return bool(outcomes.all() or not outcomes.any())


def log_loss(outcomes: Flags, risks: Floats) -> Interval:
    return mean_interval(log_losses(outcomes, risks), lowest=0)


def brier(outcomes: Flags, risks: Floats) -> Interval:
    return mean_interval(squared_errors(outcomes, risks), lowest=0)


def log_odds(risks: Floats) -> Floats:
    return np.asarray(logit(np.clip(risks, _CERTAINTY, 1 - _CERTAINTY)))


def log_losses(outcomes: Flags, risks: Floats) -> Floats:
    """Each patient's log loss."""
    return -np.log(np.maximum(np.where(outcomes, risks, 1 - risks), _CERTAINTY))


def squared_errors(outcomes: Flags, risks: Floats) -> Floats:
    """Each patient's Brier score."""
    return np.square(risks - outcomes)


def prevalence_log_loss(outcomes: Flags) -> float:
    """The log loss of giving every patient the same risk, the cohort's prevalence."""
    return float(log_losses(outcomes, np.full(len(outcomes), outcomes.mean())).mean())


def normal_interval(value: float, standard_error: float) -> Interval:
    margin = Z_95 * float(standard_error)
    return Interval(float(value), float(value) - margin, float(value) + margin)


def mean_interval(values: Floats, lowest: float = -math.inf) -> Interval:
    if len(values) < 2:
        return UNDEFINED._replace(value=float(values[0])) if len(values) else UNDEFINED
    mean = normal_interval(values.mean(), values.std(ddof=1) / math.sqrt(len(values)))
    return mean._replace(low=max(mean.low, lowest))


def proportion(count: float, total: int) -> Interval:
    """Wilson's interval, which holds at 0, at 1 and for small totals."""
    if total == 0:
        return UNDEFINED
    share = count / total
    centre = (count + Z_95**2 / 2) / (total + Z_95**2)
    margin = Z_95 * math.sqrt(count * (1 - share) + Z_95**2 / 4) / (total + Z_95**2)
    return Interval(share, min(max(centre - margin, 0), share), max(min(centre + margin, 1), share))


def auc(outcomes: Flags, risks: Floats) -> Interval:
    """DeLong's interval, taken in log-odds so that it stays between 0 and 1."""
    if has_one_class(outcomes):
        return UNDEFINED
    area, error = _delong(outcomes, placements(outcomes, ranks(risks)))
    if not error > 0 or area in (0, 1):
        # A perfect ranking has no spread, yet is no surer than the smaller class is large.
        smaller_class = int(min(outcomes.sum(), (~outcomes).sum()))
        return proportion(area * smaller_class, smaller_class)._replace(value=area)
    _, low, high = normal_interval(logit(area), error / (area * (1 - area)))
    return Interval(area, float(expit(low)), float(expit(high)))


def auc_difference(outcomes: Flags, risks: Floats, other_risks: Floats) -> Interval:
    """How much higher the AUC of `risks` is on the same patients, by DeLong's paired method."""
    if has_one_class(outcomes):
        return UNDEFINED
    gains = placements(outcomes, ranks(risks)) - placements(outcomes, ranks(other_risks))
    return normal_interval(*_delong(outcomes, gains))


def ranks(risks: Floats) -> Ranks:
    """0 for the lowest risk, 1 for the next, and so on. Ties share a rank."""
    return np.unique(risks, return_inverse=True)[1]


def placements(outcomes: Flags, rank: Ranks) -> Floats:
    """For each patient, the share of the other class that is ranked rightly against them."""
    events = np.bincount(rank, weights=outcomes) / outcomes.sum()
    others = np.bincount(rank, weights=~outcomes) / (~outcomes).sum()
    others_below = others.cumsum() - others / 2
    events_above = 1 - events.cumsum() + events / 2
    return np.asarray(np.where(outcomes, others_below[rank], events_above[rank]))


def _delong(outcomes: Flags, placed: Floats) -> tuple[float, float]:
    """The mean placement and its standard error."""
    classes = placed[outcomes], placed[~outcomes]
    # Rounding removes the last bit of the running sums, so a perfect ranking is exactly 1.
    area = round(float(classes[0].mean()), 12)
    if min(map(len, classes)) < 2:
        return area, math.nan
    return area, math.sqrt(sum(round(part.var(ddof=1), 20) / len(part) for part in classes))


def _matthews(tn: int, fp: int, fn: int, tp: int) -> Interval:
    """The delta method on Fisher's z, with half a patient added so that no cell is empty."""
    margins = (tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)
    if margins == 0:
        return UNDEFINED
    value = (tp * tn - fp * fn) / math.sqrt(margins)

    table = np.array([[tn, fp], [fn, tp]]) + 0.5
    by_outcome, by_call = table.sum(axis=1, keepdims=True), table.sum(axis=0, keepdims=True)
    scale = math.sqrt(by_outcome.prod() * by_call.prod())
    phi = np.linalg.det(table) / scale
    cofactors = table[::-1, ::-1] * [[1, -1], [-1, 1]]
    gradient = cofactors / scale - phi / 2 * (1 / by_outcome + 1 / by_call)
    error = math.sqrt((table * gradient**2).sum()) / (1 - phi**2)
    _, low, high = normal_interval(math.atanh(phi), error)
    return Interval(value, min(math.tanh(low), value), max(math.tanh(high), value))
