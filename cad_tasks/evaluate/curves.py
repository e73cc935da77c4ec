"""Curves and the table of thresholds, all cut on one grid with more than ten patients to a step.

Two grids would give away the few patients between a cut of one and a cut of the other.
"""

from itertools import pairwise

import numpy as np

from cad_tasks.core.arrays import Floats
from cad_tasks.core.small_groups import SMALL_GROUP
from cad_tasks.evaluate.follow_up import MIN_REACH
from cad_tasks.evaluate.metrics import has_one_class, proportion
from cad_tasks.evaluate.performance import band_edges, net_benefit
from cad_tasks.evaluate.records import (
    CalibrationBin,
    Curves,
    Estimate,
    OperatingPoint,
    ThresholdRow,
)
from cad_tasks.study.definition import Study
from cad_tasks.study.outcomes import Outcomes

TABLE_THRESHOLDS = (0.5, 0.1, 0.2, 0.3, 0.05, 0.7)
CURVE_STEPS = 40
CALIBRATION_BINS = 10
# With fewer to a bin, the calibration plot shows mostly noise.
PATIENTS_TO_A_BIN = 30


def trace_curves(study: Study, outcomes: Outcomes, risks: Floats) -> Curves:
    # The censored add nothing to a curve, so they hide nobody in one.
    known = risks[outcomes.known]
    is_few = len(known) <= SMALL_GROUP
    if is_few or has_one_class(outcomes.event[outcomes.known]) or outcomes.reach < MIN_REACH:
        return Curves()
    tabled = [*band_edges(study), *TABLE_THRESHOLDS]
    quantiles = np.quantile(risks, np.arange(1, CURVE_STEPS) / CURVE_STEPS)
    # Rounded, since a quantile is one patient's risk.
    cuts = _safe_cuts(known, [*tabled, *(float(f"{risk:.2g}") for risk in quantiles)])
    return Curves(
        points=tuple(_point(outcomes, risks, cut) for cut in cuts),
        calibration=_calibration(outcomes, risks, cuts),
        thresholds=tuple(_per_thousand(outcomes, risks, cut) for cut in cuts if cut in tabled),
    )


def _safe_cuts(risks: Floats, wanted: list[float]) -> list[float]:
    """In rising order, those that leave no small group between two. The earlier wanted win."""
    ends = [0, len(risks)]
    cuts = []
    for cut in wanted:
        n_below = int(np.count_nonzero(risks < cut))
        if cut < 1 and all(abs(n_below - end) > SMALL_GROUP for end in ends):
            ends.append(n_below)
            cuts.append(cut)
    return sorted(cuts)


def _point(outcomes: Outcomes, risks: Floats, threshold: float) -> OperatingPoint:
    event, weights, flagged = outcomes.event, outcomes.weights, risks >= threshold
    return OperatingPoint(
        threshold=threshold,
        recall=np.average(flagged, weights=weights * event),
        specificity=np.average(~flagged, weights=weights * ~event),
        precision=np.average(event, weights=weights * flagged),
        net_benefit=net_benefit(outcomes, risks, threshold).value,
        net_benefit_of_flagging_all=net_benefit(outcomes, np.ones(len(risks)), threshold).value,
    )


def _per_thousand(outcomes: Outcomes, risks: Floats, threshold: float) -> ThresholdRow:
    flagged = risks >= threshold
    n_flagged, n_found, n_events = (
        round(1000 * float(np.average(patients, weights=outcomes.weights)))
        for patients in (flagged, flagged & outcomes.event, outcomes.event)
    )
    return ThresholdRow(
        threshold=threshold,
        flagged=n_flagged,
        found=n_found,
        missed=n_events - n_found,
        false_alarms=n_flagged - n_found,
    )


def _calibration(
    outcomes: Outcomes, risks: Floats, cuts: list[float]
) -> tuple[CalibrationBin, ...]:
    """Bins as near to equal in size as the grid allows."""
    n_bins = min(CALIBRATION_BINS, outcomes.known.sum() // PATIENTS_TO_A_BIN) if cuts else 1
    shares_below = np.array([np.mean(risks < cut) for cut in cuts])
    edges = {cuts[np.abs(shares_below - step / n_bins).argmin()] for step in range(1, n_bins)}
    bins = [(low <= risks) & (risks < high) for low, high in pairwise([0, *sorted(edges), np.inf])]
    return tuple(
        CalibrationBin(
            n_rows=int(inside.sum()),
            mean_risk=risks[inside].mean(),
            observed=Estimate(**proportion(outcomes.event, outcomes.weights * inside)._asdict()),
        )
        for inside in bins
    )
