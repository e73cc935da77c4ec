"""Cause-specific Cox regression: a model for the event and one for death, with a ridge penalty."""

from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize
from sklearn.base import BaseEstimator

from cad_tasks.core.arrays import Flags, Floats
from cad_tasks.study.outcomes import Outcomes

# The cumulative hazards are kept at these shares of the horizon, and at no patient's own time.
TIMES = np.linspace(0, 1, 41)[1:]
# As a normal prior on each coefficient, a standard deviation of a half.
PENALTY = 4.0


class CoxFit(NamedTuple):
    coefficients: Floats
    # Breslow's baseline hazard in each step of `TIMES`.
    hazards: Floats


class CauseSpecificCox(BaseEstimator):
    """Its risk is the event's cumulative incidence. It learns from the patients who have times."""

    def fit(self, X: Floats, outcomes: Outcomes) -> Self:
        X, timed = X[outcomes.is_timed], outcomes[outcomes.is_timed]
        fits = (fit_cox(X, timed.time, ended, timed.reach) for ended in (timed.event, timed.died))
        self.coefficients_, self.hazards_ = map(np.array, zip(*fits, strict=True))
        return self

    def predict_proba(self, X: Floats) -> Floats:
        ratios = np.exp(self.coefficients_ @ X.T)
        risks, still_well = np.zeros(len(X)), np.ones(len(X))
        for baseline in self.hazards_.T:
            of_event, of_death = baseline[:, None] * ratios
            if baseline.any():
                ending = still_well * -np.expm1(-of_event - of_death)
                risks += ending * of_event / (of_event + of_death)
                still_well -= ending
        return np.column_stack([1 - risks, risks])


def fit_cox(X: Floats, times: Floats, ended: Flags, reach: float = 1.0) -> CoxFit:
    """By Breslow's partial likelihood. Past `reach`, the mean hazard of its later half goes on."""
    order = np.argsort(times, kind="stable")
    X, times, ended = X[order], times[order], ended[order]
    first_tied, last_tied = (
        np.searchsorted(times, times),
        np.searchsorted(times, times, "right") - 1,
    )

    def jumps(ratios: Floats) -> Floats:
        """Each patient's step in the baseline: one over the sum of those still at risk, or none."""
        return np.asarray(ended / ratios[::-1].cumsum()[::-1][first_tied])

    def cost(coefficients: Floats) -> tuple[float, Floats]:
        scores = X @ coefficients
        ratios = np.exp(scores - scores.max())
        steps = jumps(ratios)
        residuals = ended - ratios * steps.cumsum()[last_tied]
        loss = PENALTY * coefficients @ coefficients / 2 - np.log((ratios * steps)[ended]).sum()
        return loss, PENALTY * coefficients - residuals @ X

    coefficients = minimize(cost, np.zeros(X.shape[1]), jac=True, method="L-BFGS-B").x
    steps = jumps(np.exp(X @ coefficients))
    cumulative = np.append(0, steps.cumsum())[
        np.searchsorted(times, TIMES.clip(max=reach), "right")
    ]
    later_rate = steps[(times > reach / 2) & (times <= reach)].sum() / (reach / 2)
    return CoxFit(
        coefficients, np.diff(cumulative + later_rate * (TIMES - reach).clip(0), prepend=0)
    )
