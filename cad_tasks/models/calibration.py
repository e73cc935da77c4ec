"""The one calibration, for the leaderboard and for a deployed model alike: Platt's."""

import numpy as np

from cad_tasks.core.arrays import Floats, Indexes
from cad_tasks.models.logistic import fit_logistic, log_odds_of, risk_of, squeezed_log_odds
from cad_tasks.models.stored import Stored
from cad_tasks.study.outcomes import Outcomes

# Log-odds that vary less than this are constant, but for rounding.
LEAST_SPREAD = 1e-6


class Calibration(Stored):
    """A straight line from raw to calibrated log-odds. By default it changes nothing."""

    intercept: float = 0.0
    slope: float = 1.0

    def log_odds(self, raw_log_odds: Floats) -> Floats:
        return self.intercept + self.slope * raw_log_odds

    def apply(self, raw_risks: Floats) -> Floats:
        return risk_of(self.log_odds(squeezed_log_odds(raw_risks)))


def fit_calibration(risks: Floats, outcomes: Outcomes) -> Calibration:
    """Fit to out-of-fold risks. The slope is never negative, so no ranking is turned over."""
    raw, weights = squeezed_log_odds(risks), outcomes.weights
    n_events, n_others = weights[outcomes.event].sum(), weights[~outcomes.event].sum()
    # Platt's targets stop short of 0 and 1, so a perfect split still has a finite slope.
    targets = np.where(outcomes.event, (n_events + 1) / (n_events + 2), 1 / (n_others + 2))
    if raw[outcomes.known].std() > LEAST_SPREAD:
        design = np.column_stack([np.ones(len(raw)), raw - raw.mean()])
        level, slope = fit_logistic(design, targets, weights=weights).coefficients
        if slope > 0:
            return Calibration(intercept=level - slope * raw.mean(), slope=slope)
    return Calibration(intercept=log_odds_of(np.average(targets, weights=weights)), slope=0)


def calibrate_across_folds(risks: Floats, outcomes: Outcomes, folds: Indexes) -> Floats:
    """Each fold's risks, after a calibration fitted on the other folds."""
    calibrated = np.empty(len(risks))
    for fold in np.unique(folds):
        inside = folds == fold
        calibrated[inside] = fit_calibration(risks[~inside], outcomes[~inside]).apply(risks[inside])
    return calibrated
