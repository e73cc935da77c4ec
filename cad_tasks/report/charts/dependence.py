"""Each predictor's curve, with one scale of risk for all, so that their sizes compare."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import TypeVar

from markupsafe import Markup

from cad_tasks.core.formats import capital, listed, measurement, percent
from cad_tasks.evaluate.records import Dependence
from cad_tasks.report.charts.canvas import (
    BLUE,
    GREY,
    HALF,
    Drawing,
    chart,
    in_percent,
    labelled_rows,
    sheet,
    shortened,
)
from cad_tasks.report.wording import wording
from cad_tasks.study.definition import Study

PANELS_TO_A_CHART = 4
ROWS_TO_A_CHART = 24

Item = TypeVar("Item")
# A label, the risk without it if it is a flag, and the risk with it.
Level = tuple[str, float | None, float]


def dependence_charts(study: Study, curves: Sequence[Dependence]) -> dict[str, list[Markup]]:
    top = min(1, 1.08 * max((max(curve.risks) for curve in curves), default=1))
    numbers = [curve for curve in curves if study.columns[curve.column].type == "number"]
    levels = [level for curve in curves if curve not in numbers for level in _levels(study, curve)]
    return {
        "measurements": [_lines(study, part, top) for part in _parts(numbers, PANELS_TO_A_CHART)],
        "categories": [_dots(study, part, top) for part in _parts(levels, ROWS_TO_A_CHART)],
    }


def _parts(items: list[Item], size: int) -> list[list[Item]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def _levels(study: Study, curve: Dependence) -> Iterator[Level]:
    column = study.columns[curve.column]
    if column.type == "flag":
        yield capital(column.label), curve.risks[0], curve.risks[1]
        return
    for value, risk in zip(curve.values, curve.risks, strict=True):
        yield capital(f"{shortened(column.label, 18)}: {column.levels[int(value)]}"), None, risk


@chart
def _lines(study: Study, curves: Sequence[Dependence], top: float) -> Drawing:
    n_rows = (len(curves) + 1) // 2
    panels = sheet(HALF, 31 * n_rows).subplots(n_rows, 2, sharey=True, squeeze=False).ravel()
    told = []
    for axes, curve in zip(panels, curves, strict=False):
        column = study.columns[curve.column]
        axes.plot(curve.values, curve.risks, color=BLUE)
        label = f"{column.label}, {column.unit}" if column.unit else column.label
        axes.set(xlabel=textwrap.fill(shortened(capital(label), 48), 26), ylim=(0, top))
        axes.locator_params(nbins=4, steps=[1, 2, 2.5, 5, 10])
        axes.grid(axis="y")
        in_percent(axes, "y")
        told.append(
            f"{percent(curve.risks[0])} to {percent(curve.risks[-1])} as {column.label} goes from "
            f"{measurement(curve.values[0])} to {measurement(curve.values[-1])}"
        )
    for spare in panels[len(curves) :]:
        spare.set_axis_off()
    return Drawing(panels[0], f"Line charts. Mean {wording(study).risk} goes from {listed(told)}.")


@chart
def _dots(study: Study, levels: Sequence[Level], top: float) -> Drawing:
    labels, _, risks = zip(*levels, strict=True)
    axes = labelled_rows(labels)
    flags = [(row, no, yes) for row, (_, no, yes) in enumerate(levels) if no is not None]
    if flags:
        rows, without, with_it = zip(*flags, strict=True)
        axes.hlines(rows, without, with_it, GREY, linewidth=0.7)
        axes.plot(without, rows, "o", color=GREY, markerfacecolor="white", label="Without it")
    axes.plot(risks, range(len(levels)), "o", color=BLUE, label="With it")
    axes.set(xlim=(0, top), xlabel=f"Mean predicted {wording(study).risk}")
    axes.locator_params(axis="x", nbins=4, steps=[1, 2, 2.5, 5, 10])
    in_percent(axes, "x")
    label, _, highest = max(levels, key=lambda level: level[2])
    return Drawing(axes, f"Dot chart by category. The highest is {label}, at {percent(highest)}.")
