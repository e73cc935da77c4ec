"""The papers' views of a cohort. `cohort.html` lays them out for any document."""

import functools
import itertools
from collections.abc import Mapping, Sequence

import numpy as np
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.patches import Patch
from matplotlib.path import Path
from matplotlib.transforms import Affine2D

from cad_tasks.core.formats import capital, decimal, listed, measurement, percent
from cad_tasks.core.small_groups import Box
from cad_tasks.evaluate.cohort.characteristics import NOT_RECORDED, CategorySummary, NumberSummary
from cad_tasks.evaluate.cohort.correlation import Correlations
from cad_tasks.evaluate.cohort.description import CohortDescription
from cad_tasks.evaluate.cohort.importance import Effect, Importance
from cad_tasks.report.charts.canvas import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    SKY,
    Drawing,
    chart,
    in_percent,
    labelled_rows,
    panel,
    shortened,
)

# A wide study shows the predictors that differ most by outcome. Its tables have them all.
MAX_ROWS = 12
MAX_LEVELS = 16

_SHADES = (BLUE, "#5b98c5", "#c5dced", "#f1f2f4", "#f7d3b6", "#e89554", "#b44a00")
_SHADE_EDGES = (-0.5, -0.3, -0.1, 0.1, 0.3, 0.5)


@functools.lru_cache(maxsize=8)
def cohort_charts(cohort: CohortDescription) -> Mapping[str, Markup]:
    """Those that the description allows, under the names that `cohort.html` expects."""
    charts = {}
    if cohort.numbers:
        charts["boxes"] = box_plots(cohort.numbers)
    if cohort.categories and cohort.n_events:
        charts["prevalence"] = prevalence_bars(cohort.categories, cohort.n_events / cohort.n_rows)
    if len(cohort.correlations.labels) > 1:
        charts["correlations"] = heat_map(cohort.correlations)
    if cohort.effects:
        charts["effects"] = shap_summary(cohort.effects)
    if cohort.importance:
        charts["gain_ratio"], charts["forest"] = rankings(cohort.importance)
    return charts


def rankings(importance: Sequence[Importance]) -> tuple[Markup, Markup]:
    gains = [(entry.label, entry.gain_ratio) for entry in importance]
    shares = [(entry.label, entry.forest) for entry in importance]
    return ranking_bars(gains, "Gain ratio"), ranking_bars(
        shares, "Share of the decrease in impurity"
    )


@chart
def box_plots(numbers: Sequence[NumberSummary]) -> Drawing:
    shown = sorted(numbers, key=lambda number: number.p_value)[:MAX_ROWS]
    labels = [capital(f"{n.label}, {n.unit}" if n.unit else n.label) for n in shown]
    axes = labelled_rows(labels, extra_height=8, row_height=6.4)
    spans = np.array(
        [(min(n.healthy.p5, n.diseased.p5), max(n.healthy.p95, n.diseased.p95)) for n in shown]
    )
    widths = np.where(np.ptp(spans, axis=1) > 0, np.ptp(spans, axis=1), 1)
    for boxes, offset, colour, name in (
        ([number.healthy for number in shown], -0.17, BLUE, "Without the outcome"),
        ([number.diseased for number in shown], 0.17, ORANGE, "With it"),
    ):
        scaled = (_percentiles(boxes) - spans[:, 0]) / widths
        _draw_boxes(axes, scaled, np.arange(len(shown)) + offset, colour, name)
    for row, (low, high) in enumerate(spans):
        _flank(axes, row, (-0.03, measurement(low)), (1.03, measurement(high)))
    axes.set(xlim=(-0.2, 1.2), xticks=[])
    axes.spines["bottom"].set_visible(False)
    medians = (
        f"{n.label} {measurement(n.diseased.median)} against {measurement(n.healthy.median)}"
        for n in shown[:3]
    )
    return Drawing(axes, f"Box plots. Medians with and without the outcome: {listed(medians)}.")


def _percentiles(boxes: Sequence[Box]) -> np.ndarray:
    return np.array([(box.p5, box.q1, box.median, box.q3, box.p95) for box in boxes]).T


def _draw_boxes(
    axes: Axes, percentiles: np.ndarray, rows: np.ndarray, colour: str, name: str
) -> None:
    p5, q1, median, q3, p95 = percentiles
    axes.hlines(rows, p5, p95, colour, linewidth=0.6)
    axes.hlines(rows, q1, q3, colour, linewidth=4.4, label=name)
    axes.vlines(median, rows - 0.15, rows + 0.15, INK, linewidth=1.1)


def _flank(axes: Axes, row: float, left: tuple[float, str], right: tuple[float, str]) -> None:
    for (x, text), side in ((left, "right"), (right, "left")):
        axes.text(x, row, text, ha=side, va="center_baseline", color=GREY, size=7)


@chart
def prevalence_bars(categories: Sequence[CategorySummary], overall: float) -> Drawing:
    bars: list[tuple[str, float]] = []
    shades: list[str] = []
    ranked = sorted(categories, key=lambda category: category.p_value)
    for category, shade in zip(ranked, itertools.cycle((_SHADES[1], _SHADES[2]))):
        levels = [level for level in category.levels if level.name != NOT_RECORDED]
        if bars and len(bars) + len(levels) > MAX_LEVELS:
            break
        room = max(16, 32 - max(len(level.name) for level in levels))
        label = shortened(capital(category.label), room)
        bars += [(f"{label}: {level.name}", level.prevalence) for level in levels[:MAX_LEVELS]]
        shades += [shade] * (len(bars) - len(shades))
    axes = labelled_rows([label for label, _ in bars], row_height=3.6)
    axes.barh(range(len(bars)), [share for _, share in bars], 0.7, color=shades)
    axes.axvline(overall, color=INK, linewidth=0.6, linestyle=(0, (3, 2)), label="Whole cohort")
    axes.set_xlabel("Share with the outcome")
    axes.locator_params(axis="x", nbins=4, steps=[1, 2, 2.5, 5, 10])
    in_percent(axes, "x")
    label, share = max(bars, key=lambda bar: bar[1])
    return Drawing(
        axes,
        f"Bar chart of the share with the outcome by category, {percent(overall)} overall. "
        f"The highest is {label}, at {percent(share)}.",
    )


@chart
def heat_map(correlations: Correlations) -> Drawing:
    size = len(correlations.labels)
    cells = {
        (row, column): value
        for row, values in enumerate(correlations.matrix)
        for column, value in enumerate(values[:row])
        if value is not None
    }
    axes = panel(16 + 3.3 * size)
    shade_of = dict(zip(cells, np.digitize(list(cells.values()), _SHADE_EDGES), strict=True))
    # One path for each shade, as a path for each cell would double the time of the PDF.
    paths = [
        Path.make_compound_path(*(_square(*cell) for cell in cells if shade_of[cell] == shade))
        for shade in range(len(_SHADES))
    ]
    axes.add_collection(PathCollection(paths, facecolors=_SHADES, linewidths=0))
    labels = [
        f"{shortened(capital(name), 28)}  {n}" for n, name in enumerate(correlations.labels, 1)
    ]
    axes.set_yticks(range(size), labels, size=7)
    axes.set_xticks(range(size - 1), [str(n) for n in range(1, size)], size=6)
    axes.set(xlim=(-0.5, size - 1.5), ylim=(size - 0.5, -0.5))
    axes.tick_params(bottom=False, length=0, pad=2)
    axes.spines[:].set_visible(False)
    names = ("−0.5", "−0.3", "−0.1", "0", "+0.1", "+0.3", "+0.5")
    axes.figure.legend(
        [Patch(color=shade) for shade in _SHADES],
        names,
        loc="outside upper right",
        ncols=len(names),
        fontsize=7,
        handlelength=0.8,
        columnspacing=0.9,
        borderpad=0,
        borderaxespad=0,
    )
    row, column = max(cells, key=lambda cell: abs(cells[cell]))
    return Drawing(
        axes,
        f"Heat map of correlations. The strongest is {decimal(cells[row, column])}, between "
        f"{correlations.labels[column]} and {correlations.labels[row]}.",
    )


def _square(row: int, column: int) -> Path:
    place = Affine2D().scale(0.9).translate(column - 0.45, row - 0.45)
    return Path.unit_rectangle().transformed(place)


@chart
def shap_summary(effects: Sequence[Effect]) -> Drawing:
    shown = [effect for effect in effects if effect.groups][:MAX_ROWS]
    axes = labelled_rows(
        [capital(effect.label) for effect in shown], row_height=4.8, extra_height=14
    )
    axes.grid(visible=False)
    axes.axvline(0, color=GREY, linewidth=0.5)
    ranked = [sorted(effect.groups, key=lambda group: group.effect.median) for effect in shown]
    rows = np.array([row for row, groups in enumerate(ranked) for _ in groups])
    _, q1, median, q3, _ = _percentiles([group.effect for groups in ranked for group in groups])
    reach = max(np.abs([q1, q3]).max(), 0.01)
    axes.hlines(rows, q1, q3, SKY, linewidth=2.2)
    axes.plot(median, rows, "o", color=BLUE, markersize=3)
    for row, groups in enumerate(ranked):
        left = (min(q1[rows == row].min(), 0) - 0.08 * reach, shortened(groups[0].name, 12))
        right = (max(q3[rows == row].max(), 0) + 0.08 * reach, shortened(groups[-1].name, 12))
        _flank(axes, row, left, right)
    axes.set(xlim=(q1.min() - 0.9 * reach, q3.max() + 0.9 * reach), xlabel="SHAP value, log-odds")
    axes.locator_params(axis="x", nbins=5)
    leaders = listed(effect.label for effect in shown[:3])
    return Drawing(axes, f"Summary of SHAP values. The largest effects are those of {leaders}.")


@chart
def ranking_bars(scores: Sequence[tuple[str, float]], measure: str) -> Drawing:
    shown = sorted(scores, key=lambda score: -score[1])[:MAX_ROWS]
    axes = labelled_rows([capital(label) for label, _ in shown], extra_height=12, row_height=3.6)
    axes.barh(range(len(shown)), [score for _, score in shown], 0.62, color=SKY)
    axes.set_xlabel(measure)
    axes.locator_params(axis="x", nbins=4, steps=[1, 2, 5, 10])
    leaders = listed(label for label, _ in shown[:3])
    return Drawing(axes, f"Bar chart of {measure.lower()}, led by {leaders}.")
