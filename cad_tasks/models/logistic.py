"""Log-odds and logistic regression, in NumPy alone, so that scoring never imports SciPy."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from cad_tasks.core.arrays import Flags, Floats

# Odds beyond e^30 to 1 would round to a certainty, which no model has earned.
MOST_CERTAIN = 30.0
# A tree's risk can be exactly 0 or 1. Squeezing, unlike clipping, keeps the patients in order.
SQUEEZE = 1e-3
# Newton's method stops once a step gains less log-likelihood than this.
CONVERGED = 1e-5


class LogisticFit(NamedTuple):
    coefficients: Floats
    # Fisher's information, of the data alone.
    information: Floats


def risk_of(log_odds: Floats) -> Floats:
    odds_against: Floats = np.exp(-log_odds.clip(-MOST_CERTAIN, MOST_CERTAIN))
    return 1 / (1 + odds_against)


def log_odds_of(risks: Floats) -> Floats:
    return np.log(risks / (1 - risks))


def squeezed_log_odds(risks: Floats) -> Floats:
    return log_odds_of(SQUEEZE + (1 - 2 * SQUEEZE) * np.asarray(risks, dtype=np.float64))


def log_losses(log_odds: Floats, events: Flags | Floats) -> Floats:
    return np.asarray(np.logaddexp(0, log_odds) - events * log_odds)


def fit_logistic(
    design: Floats,
    events: Flags | Floats,
    *,
    weights: Floats | float = 1.0,
    offset: Floats | float = 0.0,
    precision: Floats | None = None,
    start: Floats | None = None,
    solve: Callable[[Floats, Floats], Any] = np.linalg.solve,
) -> LogisticFit:
    """Maximum likelihood by Newton's method, or the posterior mode under a normal prior about 0.

    `precision` is that prior's. `solve(H, b)` minimises x'Hx/2 - b'x, and may hold x to bounds.
    """
    n_terms = design.shape[1]
    penalty = np.zeros((n_terms, n_terms)) if precision is None else precision

    def cost(coefficients: Floats) -> float:
        losses = weights * log_losses(design @ coefficients + offset, events)
        return float(losses.sum() + coefficients @ penalty @ coefficients / 2)

    current = np.zeros(n_terms) if start is None else start
    current_cost = cost(current)
    while True:
        risks = risk_of(design @ current + offset)
        weighted = design * np.sqrt(weights * risks * (1 - risks))[:, None]
        information = weighted.T @ weighted
        target = information @ current + design.T @ (weights * (events - risks))
        step = solve(information + penalty, target) - current
        while (new_cost := cost(current + step)) > current_cost:
            step /= 2
        if not current_cost - new_cost > CONVERGED:
            return LogisticFit(current + step, information)
        current, current_cost = current + step, new_cost
