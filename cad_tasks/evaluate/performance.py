"""Discrimination, calibration and net benefit of one group's risks.

Calibration follows Van Calster (BMC Med 2019), and net benefit Vickers and Elkin (2006).
"""

import numpy as np

from cad_tasks.core.arrays import Floats
from cad_tasks.core.small_groups import SMALL_GROUP
from cad_tasks.evaluate import metrics
from cad_tasks.evaluate.follow_up import MIN_REACH, STEADY, expected_so_far, incidence_ratio
from cad_tasks.evaluate.metrics import UNDEFINED, Interval
from cad_tasks.evaluate.records import Estimate, Performance, Timing
from cad_tasks.models.logistic import fit_logistic, risk_of
from cad_tasks.study.definition import Study
from cad_tasks.study.outcomes import Outcomes

TOO_FEW = "ten or fewer patients, so not broken down"


def assess(study: Study, outcomes: Outcomes, risks: Floats, timing: Timing = STEADY) -> Performance:
    """`timing` matters only for a group whose follow-up is too short to judge the horizon."""
    if len(outcomes) <= SMALL_GROUP:
        return Performance(n_rows=len(outcomes), note=TOO_FEW)
    if outcomes.reach < MIN_REACH:
        return _assess_so_far(outcomes, risks, timing)
    threshold = net_benefit_threshold(study)
    slope = Estimate.of(calibration_slope(outcomes, risks))
    return Performance(
        n_rows=len(outcomes),
        n_events=outcomes.n_events,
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


def net_benefit(outcomes: Outcomes, risks: Floats, threshold: float) -> Interval:
    worth = np.where(outcomes.event, 1, -threshold / (1 - threshold))
    return metrics.mean_interval(worth * (risks >= threshold), outcomes.weights)


def observed_over_expected(outcomes: Outcomes, risks: Floats) -> Interval:
    if not risks.any():
        return UNDEFINED
    observed = metrics.incidence(outcomes)
    return Interval(*(rate / float(risks.mean()) for rate in observed))


def calibration_intercept(outcomes: Outcomes, risks: Floats) -> Interval:
    """What the log-odds must gain to be right on average. Above 0, the risks are too low."""
    if _has_one_class(outcomes):
        return UNDEFINED
    return _last_coefficient(outcomes, np.ones((len(risks), 1)), offset=metrics.log_odds(risks))


def calibration_slope(outcomes: Outcomes, risks: Floats) -> Interval:
    """What the log-odds must be multiplied by. Below 1, the risks are too extreme."""
    if _has_one_class(outcomes):
        return UNDEFINED
    log_odds = metrics.log_odds(risks)
    events, others = log_odds[outcomes.event], log_odds[outcomes.known & ~outcomes.event]
    if events.min() >= others.max() or events.max() <= others.min():
        return UNDEFINED
    terms = np.column_stack([np.ones(len(risks)), log_odds - log_odds.mean()])
    return _last_coefficient(outcomes, terms, offset=0)


def _assess_so_far(outcomes: Outcomes, risks: Floats, timing: Timing) -> Performance:
    expected = float(expected_so_far(outcomes, risks, timing.share).sum())
    return Performance(
        n_rows=len(outcomes),
        n_events=outcomes.n_events,
        mean_risk=float(risks.mean()),
        auc=Estimate.of(metrics.auc(outcomes, risks)),
        observed_over_expected=Estimate.of(incidence_ratio(outcomes.n_events, expected)),
        n_expected_so_far=expected,
        note=f"{expected:,.1f} events were expected in the time followed so far",
    )


def _has_one_class(outcomes: Outcomes) -> bool:
    return metrics.has_one_class(outcomes.event[outcomes.known])


def _why_undefined(outcomes: Outcomes) -> str:
    if _has_one_class(outcomes):
        who = "every patient" if outcomes.n_events else "no patient"
        return f"{who} had the outcome, so AUC and calibration are undefined"
    return "the risks of the two outcomes do not overlap, so the calibration slope is undefined"


def _last_coefficient(outcomes: Outcomes, terms: Floats, offset: Floats | float) -> Interval:
    """Of an unpenalised logistic regression. The sandwich interval allows for the weights."""
    event, weights = outcomes.event, outcomes.weights
    coefficients, information = fit_logistic(terms, event, weights=weights, offset=offset)
    residuals = weights * (event - risk_of(terms @ coefficients + offset))
    influence = residuals * (terms @ np.linalg.pinv(information)[-1])
    return metrics.normal_interval(coefficients[-1], float(np.linalg.norm(influence)))
