"""The replication report's own charts. A protocol keeps one colour and marker throughout."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.lines import Line2D

from cad_tasks.core.formats import capital, decimal
from cad_tasks.replicate.comparison import Comparison
from cad_tasks.replicate.method import Protocol
from cad_tasks.replicate.rerun import FALSE_POSITIVE_RATES, Performance
from cad_tasks.replicate.tables import Headline
from cad_tasks.report.charts.canvas import (
    BLUE,
    FAINT,
    FULL,
    GREY,
    INK,
    ORANGE,
    SKY,
    Drawing,
    chart,
    labelled_rows,
    sheet,
    shortened,
)

_PUBLISHED: dict[str, Any] = {"color": INK, "marker": "D", "label": "Published"}
_RERUN: dict[Protocol, dict[str, Any]] = {
    "as_published": {"color": ORANGE, "marker": "o", "label": "Rerun as published"},
    "leak_free": {"color": BLUE, "marker": "s", "label": "Leak-free"},
}
_BASELINE: dict[str, Any] = {"color": GREY, "linewidth": 0.8, "linestyle": (0, (2, 1.5))}
_BLANK = {"facecolor": "white", "edgecolor": "none", "pad": 0.4}
# Where each of the three stands within a headline's row.
_OFFSETS = {"published": -0.27, "as_published": 0.0, "leak_free": 0.27}
_PANELS_IN_A_ROW = 5


@chart
def headline_chart(headlines: Sequence[Headline]) -> Drawing:
    figure = sheet(FULL, 20 + 18 * len(headlines))
    accuracy, auc = figure.subplots(1, 2, sharey=True)
    for row, headline in enumerate(headlines):
        _three_ways(accuracy, row, headline.accuracy, headline.experiment.protocols)
        _three_ways(auc, row, headline.auc, headline.experiment.protocols)
        accuracy.plot([headline.baseline] * 2, [row + 0.08, row + 0.48], **_BASELINE)
        _name(accuracy, row, headline)
    for axes, title in ((accuracy, "Accuracy"), (auc, "AUC")):
        lowest = min(0.5, np.floor(10 * axes.dataLim.xmin) / 10)
        axes.set(xlim=(lowest, 1.08), ylim=(len(headlines) - 0.5, -0.5))
        axes.set_xticks(np.arange(lowest, 1.01, 0.1))
        axes.set_title(title, size=9.5)
        axes.hlines(np.arange(len(headlines)) - 0.5, lowest, 1.08, FAINT, linewidth=0.8)
        axes.spines["left"].set_visible(False)
        axes.set_yticks([])
    keys = [Line2D([], [], linestyle="", **style) for style in (_PUBLISHED, *_RERUN.values())]
    keys.append(Line2D([], [], label="Always the commoner outcome", **_BASELINE))
    figure.legend(handles=keys, loc="outside upper right", ncols=len(keys), fontsize=8.5)
    return Drawing(accuracy, "Headline accuracies. " + " ".join(map(_in_words, headlines)))


def _three_ways(
    axes: Axes, row: int, comparison: Comparison, protocols: Sequence[Protocol]
) -> None:
    def mark(place: float, value: float, end: float, text: str, style: dict[str, Any]) -> None:
        axes.plot(value, place, markersize=4.6, **style)
        axes.text(end + 0.018, place, text, color=style["color"], va="center_baseline", bbox=_BLANK)

    if (printed := comparison.published) is not None and "as_published" in protocols:
        mark(row + _OFFSETS["published"], float(printed), float(printed), str(printed), _PUBLISHED)
    for protocol, spread in comparison.measured.items():
        place = row + _OFFSETS[protocol]
        axes.hlines(place, spread.low, spread.high, _RERUN[protocol]["color"], linewidth=1)
        mark(place, spread.mean, spread.high, decimal(spread.mean, 3), _RERUN[protocol])


def _name(axes: Axes, row: int, headline: Headline) -> None:
    def line(offset: float, text: str, **style: Any) -> None:
        place = axes.get_yaxis_transform()
        axes.text(-0.46, row + offset, text, transform=place, va="center_baseline", **style)

    line(-0.24, headline.paper.name, size=10.5)
    line(0.03, headline.learner, color=GREY)
    line(0.24, headline.experiment.cohort.source.title, color=GREY)


def _in_words(headline: Headline) -> str:
    reruns = [
        f"{_RERUN[protocol]['label'].lower()} {decimal(spread.mean, 3)}"
        for protocol, spread in headline.accuracy.measured.items()
    ]
    return (
        f"{headline.paper.name} on {headline.experiment.cohort.source.title}: "
        f"published {headline.accuracy.published}, {', '.join(reruns)}."
    )


@chart
def roc_panels(
    learners: Mapping[str, Mapping[Protocol, Sequence[Performance]]], each_fold: bool
) -> Drawing:
    """A panel a learner, with each protocol's mean curve, and with `each_fold` one seed's folds."""
    across = min(len(learners), _PANELS_IN_A_ROW)
    down = -(-len(learners) // across)
    figure = sheet(FULL, 12 + down * min(FULL / across - 2, 44))
    panels = figure.subplots(down, across, sharex=True, sharey=True, squeeze=False).ravel()
    for axes, (name, protocols) in zip(panels, learners.items(), strict=True):
        axes.plot([0, 1], [0, 1], color=FAINT, linewidth=0.7)
        for protocol, seeds in protocols.items():
            _roc(axes, protocol, seeds, each_fold)
        axes.set(title=shortened(name, 28), xlim=(-0.02, 1), ylim=(0, 1.02))
        axes.set_xticks([0, 0.5, 1], ["0", "0.5", "1"])
        axes.set_yticks([0, 0.5, 1], ["0", "0.5", "1"])
    figure.supxlabel("1 − specificity", size=8)
    figure.supylabel("Recall", size=8)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside upper right", ncols=2)
    return Drawing(panels[0], f"ROC curves of {len(learners)} models. The table gives their AUCs.")


def _roc(axes: Axes, protocol: Protocol, seeds: Sequence[Performance], each_fold: bool) -> None:
    colour, across = _RERUN[protocol]["color"], np.r_[0, FALSE_POSITIVE_RATES]
    if each_fold:
        folds = [np.column_stack([across, np.r_[0, curve]]) for curve in seeds[0].roc_curves]
        axes.add_collection(LineCollection(folds, colors=colour, linewidths=0.4, alpha=0.3))
    mean = np.mean([curve for seed in seeds for curve in seed.roc_curves], axis=0)
    dashes = "-" if protocol == "leak_free" else (0, (3, 1.2))
    axes.plot(across, np.r_[0, mean], color=colour, ls=dashes, label=_RERUN[protocol]["label"])


@chart
def loadings_chart(loadings: Mapping[str, Sequence[float]]) -> Drawing:
    """Of the first two components."""
    axes = labelled_rows([capital(name) for name in loadings], row_height=4.6)
    first, second = np.transpose(list(loadings.values()))[:2]
    rows = np.arange(len(loadings))
    axes.barh(rows - 0.19, first, 0.36, color=BLUE, label="First")
    axes.barh(rows + 0.19, second, 0.36, color=SKY, label="Second")
    axes.axvline(0, color=GREY, linewidth=0.5)
    axes.set_xlabel("Weight in the component")
    leaders = [list(loadings)[np.abs(weights).argmax()] for weights in (first, second)]
    return Drawing(
        axes,
        f"Loadings. The first component leans most on {leaders[0]}, the second on {leaders[1]}.",
    )
