"""A 95% interval for the outcome's rate among patients scored alike.

The out-of-fold outcomes are regressed on a linear spline of the out-of-fold log-odds. The
interval is that calibration curve's pointwise band, stretched to hold the risk itself.
"""

import numpy as np

from cad_tasks.core.arrays import Floats
from cad_tasks.models.logistic import fit_logistic, log_odds_of, risk_of
from cad_tasks.models.stored import Stored, StoredFloats
from cad_tasks.study.outcomes import Outcomes

Z_95 = 1.96
# How far from the true log-odds a model might be, where no patient says otherwise.
PRIOR_ERROR = 2.0
REACH, STEPS_PER_UNIT = 12, 50
GRID = np.linspace(-REACH, REACH, 2 * REACH * STEPS_PER_UNIT + 1)


class Interval(Stored):
    """How far each end lies from the log-odds, at each point of the grid."""

    below: StoredFloats
    above: StoredFloats

    def margins(
        self, log_odds: Floats, other_variance: Floats | float = 0
    ) -> tuple[Floats, Floats]:
        """Below and above, in log-odds, once an independent doubt is allowed for as well."""
        # A patient whom a starting score does not cover has no log-odds, and any margin will do.
        nearest = np.rint((np.nan_to_num(log_odds) + REACH) * STEPS_PER_UNIT).astype(np.intp)
        below, above = (
            np.sqrt(side.take(nearest, mode="clip") ** 2 + Z_95**2 * other_variance)
            for side in (self.below, self.above)
        )
        return below, above


def fit_interval(out_of_fold_risks: Floats, outcomes: Outcomes, widening: float = 1.0) -> Interval:
    log_odds = log_odds_of(out_of_fold_risks.clip(*risk_of(GRID[[0, -1]])))
    knots = _knots(log_odds, outcomes)
    precision = np.eye(len(knots)) / PRIOR_ERROR**2
    # Scaled to Kish's effective sample size: a patient who stands for three is still one patient.
    weights = outcomes.weights * outcomes.weights.sum() / np.sum(outcomes.weights**2)
    errors, information = fit_logistic(
        _spline_basis(log_odds, knots),
        outcomes.event,
        weights=weights,
        offset=log_odds,
        precision=precision,
    )
    basis = _spline_basis(GRID, knots)
    variance = np.sum(basis @ np.linalg.inv(information + precision) * basis, axis=1)
    # Past the last patient the curve is a guess, and the more so the further out.
    beyond = np.abs(GRID - GRID.clip(knots[0], knots[-1]))
    error = basis @ errors
    margin = widening * Z_95 * np.sqrt(variance + np.minimum(beyond, PRIOR_ERROR) ** 2)
    return Interval(below=np.maximum(margin - error, 0), above=np.maximum(margin + error, 0))


def _knots(log_odds: Floats, outcomes: Outcomes) -> Floats:
    """More events can show more bends, and give a band so narrow that it must follow them."""
    n_rarer = min(outcomes.n_events, int(outcomes.known.sum()) - outcomes.n_events)
    count = max(4, round(n_rarer ** (1 / 3)))
    by_rank = np.quantile(log_odds, np.linspace(0, 1, count))
    evenly = np.linspace(by_rank[0], by_rank[-1], count)
    return np.unique((by_rank + evenly) / 2)


def _spline_basis(log_odds: Floats, knots: Floats) -> Floats:
    """Linear B-splines: each is 1 at its own knot, and falls to 0 at the next."""
    return np.column_stack([np.interp(log_odds, knots, peak) for peak in np.eye(len(knots))])
