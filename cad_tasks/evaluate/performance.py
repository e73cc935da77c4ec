"""Discrimination, calibration and net benefit of one group's risks.

Calibration follows Van Calster (BMC Med 2019), and net benefit Vickers and Elkin (2006).
"""

import numpy as np

from cad_tasks.core.arrays import Flags, Floats
from cad_tasks.core.small_groups import SMALL_GROUP
from cad_tasks.evaluate import metrics
from cad_tasks.evaluate.metrics import UNDEFINED, Interval
from cad_tasks.evaluate.records import Estimate, Performance
from cad_tasks.models.logistic import fit_logistic
from cad_tasks.study.definition import Study

TOO_FEW = "ten or fewer patients, so not broken down"


def assess(study: Study, outcomes: Flags, risks: Floats) -> Performance:
    if len(outcomes) <= SMALL_GROUP:
        return Performance(n_rows=len(outcomes), note=TOO_FEW)
    threshold = net_benefit_threshold(study)
    slope = Estimate.of(calibration_slope(outcomes, risks))
    return Performance(
        n_rows=len(outcomes),
        n_events=int(outcomes.sum()),
        mean_risk=float(risks.mean()),
        auc=Estimate.of(metrics.auc(outcomes, risks)),
        log_loss=Estimate.of(metrics.log_loss(outcomes, risks)),
        brier=Estimate.of(metrics.brier(outcomes, risks)),
        calibration_intercept=Estimate.of(calibration_intercept(outcomes, risks)),
        calibration_slope=slope,
        observed_over_expected=Estimate.of(observed_over_expected(outcomes, risks)),
        net_benefit=Estimate.of(net_benefit(outcomes, risks, threshold)),
        net_benefit_threshold=threshold,
        note=None if slope else _why_undefined(outcomes),
    )


def band_edges(study: Study) -> list[float]:
    return [edge for band in study.risk_bands if (edge := band.below or band.up_to)]


def net_benefit_threshold(study: Study) -> float:
    """The middle edge of the bands, or the lower of two: 10% in ten years, or 15% now."""
    edges = band_edges(study) or [metrics.POSITIVE_FROM]
    return edges[(len(edges) - 1) // 2]


def net_benefit(outcomes: Flags, risks: Floats, threshold: float) -> Interval:
    worth = np.where(outcomes, 1, -threshold / (1 - threshold))
    return metrics.mean_interval(worth * (risks >= threshold))


def observed_over_expected(outcomes: Flags, risks: Floats) -> Interval:
    if not risks.any():
        return UNDEFINED
    observed = metrics.proportion(int(outcomes.sum()), len(outcomes))
    return Interval(*(rate / float(risks.mean()) for rate in observed))


def calibration_intercept(outcomes: Flags, risks: Floats) -> Interval:
    """What the log-odds must gain to be right on average. Above 0, the risks are too low."""
    if metrics.has_one_class(outcomes):
        return UNDEFINED
    return _last_coefficient(outcomes, np.ones((len(risks), 1)), offset=metrics.log_odds(risks))


def calibration_slope(outcomes: Flags, risks: Floats) -> Interval:
    """What the log-odds must be multiplied by. Below 1, the risks are too extreme."""
    if metrics.has_one_class(outcomes):
        return UNDEFINED
    log_odds = metrics.log_odds(risks)
    events, others = log_odds[outcomes], log_odds[~outcomes]
    if events.min() >= others.max() or events.max() <= others.min():
        return UNDEFINED
    terms = np.column_stack([np.ones(len(risks)), log_odds - log_odds.mean()])
    return _last_coefficient(outcomes, terms, offset=0)


def _why_undefined(outcomes: Flags) -> str:
    if metrics.has_one_class(outcomes):
        who = "every patient" if outcomes.any() else "no patient"
        return f"{who} had the outcome, so AUC and calibration are undefined"
    return "the risks of the two outcomes do not overlap, so the calibration slope is undefined"


def _last_coefficient(outcomes: Flags, terms: Floats, offset: Floats | float) -> Interval:
    """Of an unpenalised logistic regression, with Wald's interval."""
    coefficients, information = fit_logistic(terms, outcomes, offset=offset)
    return metrics.normal_interval(coefficients[-1], np.sqrt(np.linalg.pinv(information)[-1, -1]))
