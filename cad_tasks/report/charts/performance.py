"""Calibration, ROC, precision-recall and decision curves, from figures that are already binned."""

from collections.abc import Mapping, Sequence

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes

from cad_tasks.core.arrays import Floats
from cad_tasks.core.formats import capital, decimal, percent, threshold
from cad_tasks.evaluate.records import (
    CalibrationBin,
    ClinicalComparison,
    Curves,
    OperatingPoint,
    Performance,
)
from cad_tasks.report.charts.canvas import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    Drawing,
    chart,
    in_percent,
    panel,
)
from cad_tasks.report.wording import Wording

_HEIGHT = 60
_DASHED = (0, (3, 2))


def performance_charts(
    curves: Curves,
    performance: Performance,
    words: Wording,
    clinical: ClinicalComparison | None = None,
) -> Mapping[str, Markup]:
    """Those of `calibration`, `roc`, `precision_recall` and `decision` that can be drawn."""
    charts = {}
    if curves.calibration:
        charts["calibration"] = calibration_plot(curves.calibration, words)
    if curves.points and performance.auc and (rate := performance.incidence):
        charts["roc"] = roc_curve(curves.points, performance.auc.value)
        charts["precision_recall"] = precision_recall_curve(curves.points, rate, words)
        beside: Sequence[OperatingPoint] = ()
        if clinical and clinical.has_curves:
            curves, performance = clinical.champion_curves, clinical.champion
            beside = clinical.clinical_curves.points
        charts["decision"] = decision_curve(curves.points, performance, words, beside)
    return charts


@chart
def calibration_plot(bins: Sequence[CalibrationBin], words: Wording) -> Drawing:
    axes = panel(_HEIGHT)
    predicted = np.array([bin.mean_risk for bin in bins])
    observed = np.array([bin.observed.value for bin in bins])
    highs = [bin.observed.high for bin in bins]
    top = min(1, 1.08 * max(*highs, *predicted))
    _reference(axes, [0, top], [0, top], "Perfect calibration")
    axes.vlines(predicted, [bin.observed.low for bin in bins], highs, BLUE, linewidth=0.8)
    axes.plot(predicted, observed, "o", color=BLUE, label="Group of patients", clip_on=False)
    axes.set(xlim=(0, top), ylim=(0, top))
    _finish(axes, f"Predicted {words.risk}", f"Observed {words.rate}")
    return Drawing(
        axes,
        f"Calibration plot of {len(bins)} groups. The largest gap between predicted and observed "
        f"is {decimal(100 * np.abs(observed - predicted).max(), 1)} percentage points.",
    )


@chart
def roc_curve(points: Sequence[OperatingPoint], auc: float) -> Drawing:
    axes = panel(_HEIGHT)
    _reference(axes, [0, 1], [0, 1], "Chance")
    false_alarms = [1, *(1 - point.specificity for point in points), 0]
    found = [1, *(point.recall for point in points), 0]
    axes.plot(false_alarms, found, color=BLUE, label="Model", clip_on=False)
    axes.set(xlim=(0, 1), ylim=(0, 1))
    _finish(axes, "1 − specificity", "Recall (sensitivity)")
    return Drawing(axes, f"ROC curve, with an area under it of {decimal(auc)}.")


@chart
def precision_recall_curve(
    points: Sequence[OperatingPoint], rate: float, words: Wording
) -> Drawing:
    axes = panel(_HEIGHT)
    _reference(axes, [0, 1], [rate, rate], capital(words.rate))
    recall, precision = [p.recall for p in points], [p.precision for p in points]
    axes.plot([1, *recall], [rate, *precision], color=BLUE, label="Model", clip_on=False)
    axes.set(xlim=(0, 1), ylim=(0, 1))
    _finish(axes, "Recall (sensitivity)", "Precision")
    middle = min(points, key=lambda point: abs(point.recall - 0.5))
    return Drawing(
        axes,
        f"Precision-recall curve. At a recall of {percent(middle.recall)} precision is "
        f"{percent(middle.precision)}, against {percent(rate)} for flagging at random.",
    )


@chart
def decision_curve(
    points: Sequence[OperatingPoint],
    performance: Performance,
    words: Wording,
    of_clinical_score: Sequence[OperatingPoint],
) -> Drawing:
    axes, rate = panel(_HEIGHT), performance.incidence or 0
    thresholds, model = _net_benefits(points)
    everyone = np.array([point.net_benefit_of_flagging_all for point in points])
    axes.plot(thresholds, model, color=BLUE, label="Model", zorder=3)
    if of_clinical_score:
        dashes = (0, (5, 1.5))
        axes.plot(
            *_net_benefits(of_clinical_score), color=ORANGE, ls=dashes, label="Clinical score"
        )
    # A small cohort has few points, and straight lines between them would miss this curve.
    fine = np.linspace(0, thresholds[-1], 50, endpoint=False)
    axes.plot(fine, (rate - fine) / (1 - fine), color=GREY, linewidth=0.8, label="Flag everyone")
    _reference(axes, [0, 1], [0, 0], "Flag nobody")
    if (own := performance.net_benefit_threshold) and own <= thresholds[-1]:
        axes.axvline(own, color=INK, linewidth=0.6, linestyle=":")
        side, gap = ("left", 2) if own < thresholds[-1] / 2 else ("right", -2)
        label = f"Study’s threshold, {threshold(own)}"
        axes.annotate(label, (own, 0.9 * rate), (gap, 0), textcoords="offset points", ha=side)
    axes.set(xlim=(0, thresholds[-1]), ylim=(-0.15 * rate, 1.08 * rate))
    _finish(axes, f"Threshold {words.risk}", "Net benefit")
    axes.yaxis.set_major_formatter(lambda value, _: f"{value:z.2g}".replace("-", "−"))
    ahead = int((model > np.maximum(everyone, 0)).sum())
    return Drawing(
        axes,
        f"Decision curve. The model beats flagging everyone and flagging nobody at {ahead} of "
        f"{len(points)} thresholds from {threshold(thresholds[0])} to {threshold(thresholds[-1])}.",
    )


def _net_benefits(points: Sequence[OperatingPoint]) -> Floats:
    return np.transpose([(point.threshold, point.net_benefit) for point in points])


def _reference(axes: Axes, x: list[float], y: list[float], label: str) -> None:
    axes.plot(x, y, color=GREY, linewidth=0.7, linestyle=_DASHED, label=label)


def _finish(axes: Axes, across: str, up: str) -> None:
    axes.set(xlabel=across, ylabel=up)
    axes.locator_params(nbins=5, steps=[1, 2, 2.5, 5, 10])
    in_percent(axes, "xy")
    axes.grid(axis="y")
