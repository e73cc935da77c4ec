"""The one calibration, for the leaderboard and for a deployed model alike: Platt's."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logit

from cad_tasks.core.arrays import Flags, Floats, Indexes

# A tree's risk can be exactly 0 or 1. Squeezing, unlike clipping, keeps the patients in order.
SQUEEZE = 1e-3


@dataclass(frozen=True)
class Calibration:
    """A straight line from raw to calibrated log-odds."""

    intercept: float
    slope: float

    def log_odds(self, risks: Floats) -> Floats:
        return self.intercept + self.slope * _raw_log_odds(risks)

    def apply(self, risks: Floats) -> Floats:
        return np.asarray(expit(self.log_odds(risks)))


def fit_calibration(risks: Floats, outcomes: Flags) -> Calibration:
    """Fit to out-of-fold risks. The slope is never negative, so no ranking is turned over."""
    raw = _raw_log_odds(risks)
    events = np.count_nonzero(outcomes)
    # Platt's targets stop short of 0 and 1, so a perfect split still has a finite slope.
    targets = np.where(outcomes, (events + 1) / (events + 2), 1 / (len(raw) - events + 2))
    # Standardised, the search is as quick for AdaBoost's timid risks as for naive Bayes's.
    centre, spread = raw.mean(), max(raw.std(), 1e-6)
    standard = (raw - centre) / spread

    def loss_and_gradient(line: Floats) -> tuple[float, list[float]]:
        log_odds = line[0] + line[1] * standard
        error = expit(log_odds) - targets
        loss = np.logaddexp(0, log_odds) - targets * log_odds
        return loss.mean(), [error.mean(), (error * standard).mean()]

    start = [logit(targets.mean()), 0.0]
    level, rise = minimize(loss_and_gradient, start, jac=True, bounds=[(None, None), (0, None)]).x
    return Calibration(float(level - rise * centre / spread), float(rise / spread))


def calibrate_across_folds(risks: Floats, outcomes: Flags, folds: Indexes) -> Floats:
    """Each fold's risks, after a calibration fitted on the other folds."""
    calibrated = np.empty(len(risks))
    for fold in np.unique(folds):
        inside = folds == fold
        calibrated[inside] = fit_calibration(risks[~inside], outcomes[~inside]).apply(risks[inside])
    return calibrated


def _raw_log_odds(risks: Floats) -> Floats:
    return np.asarray(logit(SQUEEZE + (1 - 2 * SQUEEZE) * np.asarray(risks, dtype=np.float64)))
