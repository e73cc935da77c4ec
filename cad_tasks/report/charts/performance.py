"""Calibration, ROC, precision-recall and decision curves, from figures that are already binned."""

import functools
from collections.abc import Mapping, Sequence

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes

from cad_tasks.core.formats import capital, decimal, percent
from cad_tasks.evaluate.records import CalibrationBin, Curves, OperatingPoint, Performance
from cad_tasks.report.charts.canvas import (
    BLUE,
    GREY,
    HALF,
    ORANGE,
    Drawing,
    chart,
    in_percent,
    legend_above,
    panel,
)
from cad_tasks.report.wording import Wording

_HEIGHT = 60
_DASHED = (0, (3, 2))


# A new champion's card and its first report show the same curves.
@functools.lru_cache(maxsize=8)
def performance_charts(
    curves: Curves, performance: Performance, words: Wording
) -> Mapping[str, Markup]:
    """Those of `calibration`, `roc`, `precision_recall` and `decision` that can be drawn."""
    charts = {}
    if curves.calibration:
        charts["calibration"] = calibration_plot(curves.calibration, words)
    if curves.points and performance.auc and (rate := performance.incidence):
        charts["roc"] = roc_curve(curves.points, performance.auc.value)
        charts["precision_recall"] = precision_recall_curve(curves.points, rate, words)
        charts["decision"] = decision_curve(curves.points, rate, words)
    return charts


@chart
def calibration_plot(bins: Sequence[CalibrationBin], words: Wording) -> Drawing:
    axes = panel(HALF, _HEIGHT)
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
    axes = panel(HALF, _HEIGHT)
    _reference(axes, [0, 1], [0, 1], "Chance")
    false_alarms = [1, *(1 - point.specificity for point in points), 0]
    found = [1, *(point.recall for point in points), 0]
    axes.plot(false_alarms, found, color=BLUE, label="Champion", clip_on=False)
    axes.set(xlim=(0, 1), ylim=(0, 1))
    _finish(axes, "1 − specificity", "Recall (sensitivity)")
    return Drawing(axes, f"ROC curve, with an area under it of {decimal(auc)}.")


@chart
def precision_recall_curve(
    points: Sequence[OperatingPoint], rate: float, words: Wording
) -> Drawing:
    axes = panel(HALF, _HEIGHT)
    _reference(axes, [0, 1], [rate, rate], capital(words.rate))
    recall, precision = [p.recall for p in points], [p.precision for p in points]
    axes.plot([1, *recall], [rate, *precision], color=BLUE, label="Champion", clip_on=False)
    axes.set(xlim=(0, 1), ylim=(0, 1))
    _finish(axes, "Recall (sensitivity)", "Precision")
    middle = min(points, key=lambda point: abs(point.recall - 0.5))
    return Drawing(
        axes,
        f"Precision-recall curve. At a recall of {percent(middle.recall)} precision is "
        f"{percent(middle.precision)}, against {percent(rate)} for flagging at random.",
    )


@chart
def decision_curve(points: Sequence[OperatingPoint], rate: float, words: Wording) -> Drawing:
    axes = panel(HALF, _HEIGHT)
    thresholds = np.array([point.threshold for point in points])
    model = np.array([point.net_benefit for point in points])
    everyone = np.array([point.net_benefit_of_flagging_all for point in points])
    _reference(axes, [0, 1], [0, 0], "Flag nobody")
    # A small cohort has few points, and straight lines between them would miss this curve.
    fine = np.linspace(0, thresholds[-1], 50, endpoint=False)
    benefit = (rate - fine) / (1 - fine)
    axes.plot(fine, benefit, color=ORANGE, linestyle=(0, (5, 1.5)), label="Flag everyone")
    axes.plot(thresholds, model, color=BLUE, label="Champion")
    axes.set(xlim=(0, thresholds[-1]), ylim=(-0.15 * rate, 1.08 * rate))
    _finish(axes, f"Threshold {words.risk}", "Net benefit")
    axes.yaxis.set_major_formatter(lambda value, _: f"{value:z.2g}".replace("-", "−"))
    ahead = int((model > np.maximum(everyone, 0)).sum())
    return Drawing(
        axes,
        f"Decision curve. The champion beats flagging everyone and flagging nobody at {ahead} of "
        f"{len(points)} thresholds from {percent(thresholds[0])} to {percent(thresholds[-1])}.",
    )


def _reference(axes: Axes, x: list[float], y: list[float], label: str) -> None:
    axes.plot(x, y, color=GREY, linewidth=0.7, linestyle=_DASHED, label=label)


def _finish(axes: Axes, across: str, up: str) -> None:
    axes.set(xlabel=across, ylabel=up)
    axes.locator_params(nbins=5, steps=[1, 2, 2.5, 5, 10])
    in_percent(axes, "xy")
    axes.grid(axis="y")
    legend_above(axes)
