"""Log-odds and their Bayesian regression, in NumPy alone, so that scoring never imports SciPy."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cad_tasks.core.arrays import Flags, Floats

# Odds beyond e^30 to 1 would round to a certainty, which no model has earned.
MOST_CERTAIN = 30.0


def risk_of(log_odds: Floats) -> Floats:
    odds_against: Floats = np.exp(-log_odds.clip(-MOST_CERTAIN, MOST_CERTAIN))
    return 1 / (1 + odds_against)


def log_odds_of(risks: Floats) -> Floats:
    return np.log(risks / (1 - risks))


def total_log_loss(log_odds: Floats, outcomes: Flags) -> float:
    return float(np.sum(np.logaddexp(0, log_odds) - outcomes * log_odds))


def posterior(
    design: Floats,
    outcomes: Flags,
    precision: Floats,
    start: Floats,
    offset: Floats | float = 0.0,
    solve: Callable[[Floats, Floats], Any] = np.linalg.solve,
) -> tuple[Floats, Floats]:
    """The most probable coefficients under a normal prior about zero, and the data's information.

    Newton's method. `solve(H, b)` minimises x'Hx/2 - b'x, and may hold x to bounds.
    """

    def cost(coefficients: Floats) -> float:
        penalty = float(coefficients @ precision @ coefficients) / 2
        return total_log_loss(design @ coefficients + offset, outcomes) + penalty

    current, current_cost = start, cost(start)
    while True:
        risks = risk_of(design @ current + offset)
        weighted = design * np.sqrt(risks * (1 - risks))[:, None]
        information = weighted.T @ weighted
        target = information @ current + design.T @ (outcomes - risks)
        step = solve(information + precision, target) - current
        while (new_cost := cost(current + step)) > current_cost:
            step /= 2
        if not current_cost - new_cost > 1e-3:
            return current + step, information
        current, current_cost = current + step, new_cost
