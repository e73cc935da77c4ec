"""Charts of the scored patients: their risks, reasons and drift, and the trend over the nights."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from cad_tasks.core.formats import capital, count, counted, day, decimal, listed, percent
from cad_tasks.evaluate.performance import band_edges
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
)
from cad_tasks.report.disclosure import RiskBin
from cad_tasks.report.facts import RISK_BINS, Driver, Night
from cad_tasks.report.wording import wording
from cad_tasks.study.definition import Study

MAX_DRIVERS = 8
_HEIGHT = 52


@chart
def risk_histogram(study: Study, bins: Sequence[RiskBin]) -> Drawing:
    axes = panel(_HEIGHT)
    edges = np.array([bins[0].low, *(bin.high for bin in bins)])
    heights = [bin.n_rows for bin in bins] / (np.diff(edges) * RISK_BINS)
    axes.stairs(heights, edges, fill=True, color=SKY, linewidth=0)
    axes.vlines(edges[1:-1], 0, np.minimum(heights[1:], heights[:-1]), "white", linewidth=0.5)
    for edge in band_edges(study):
        axes.axvline(edge, color=INK, linewidth=0.6, linestyle=(0, (3, 2)))
    risk = wording(study).risk
    axes.set(xlim=(0, edges[-1]), xlabel=f"Predicted {risk}")
    axes.set_title(f"Patients in each {100 // RISK_BINS} percentage points")
    in_percent(axes, "x")
    _count_upwards(axes)
    peak = bins[int(heights.argmax())]
    return Drawing(
        axes,
        f"Histogram of predicted {risk}. It peaks between {percent(peak.low)} and "
        f"{percent(peak.high)}, with {count(peak.n_rows)} patients.",
    )


@chart
def driver_bars(study: Study, drivers: Sequence[Driver], n_rows: int) -> Drawing:
    shares = {(driver.column, driver.raises): driver.n_rows / n_rows for driver in drivers}
    raising = {column: shares.get((column, True), 0) for column, _ in shares}
    lowering = {column: shares.get((column, False), 0) for column, _ in shares}
    columns = sorted(raising, key=lambda c: (-raising[c] - lowering[c], c))[:MAX_DRIVERS]
    labels = [study.label_of(column) for column in columns]

    # As tall as the histogram beside it, unless the bars would become slabs.
    row_height = min(7, (_HEIGHT - 19) / len(labels))
    axes = labelled_rows([capital(label) for label in labels], row_height=row_height)
    rows, risk = range(len(columns)), wording(study).risk
    axes.barh(
        rows, [-lowering[c] for c in columns], 0.62, color=BLUE, label=f"Goes with lower {risk}"
    )
    axes.barh(rows, [raising[c] for c in columns], 0.62, color=ORANGE, label="With higher")
    axes.axvline(0, color=INK, linewidth=0.6)
    axes.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    axes.xaxis.set_major_formatter(lambda value, _: f"{abs(100 * value):.3g}%")
    axes.set_xlabel("Share of patients")
    return Drawing(axes, f"Bar chart of the commonest reasons, led by {listed(labels[:3])}.")


@chart
def drift_dots(distances: Mapping[str, float], alerts: set[str], reference: str) -> Drawing:
    """`distances` by label, in the order to be drawn."""
    axes = labelled_rows([capital(label) for label in distances])
    axes.hlines(range(len(distances)), 0, list(distances.values()), color=GREY, linewidth=0.6)
    for is_alert, marker, colour, name in (
        (False, "o", BLUE, "No alert"),
        (True, "D", ORANGE, "Alert"),
    ):
        shown = [
            (distance, row)
            for row, (label, distance) in enumerate(distances.items())
            if (label in alerts) == is_alert
        ]
        if shown:
            axes.plot(*zip(*shown, strict=True), marker, color=colour, label=name, clip_on=False)
    axes.set_xlim(0, max(0.3, 1.08 * max(distances.values())))
    axes.set_xlabel(f"Distance from {reference}")
    farthest = max(distances, key=distances.__getitem__)
    return Drawing(
        axes,
        f"Dot chart of drift. The farthest is {farthest}, at {decimal(distances[farthest])}. "
        f"Alerts: {listed(sorted(alerts)) or 'none'}.",
    )


@chart
def rows_by_night(nights: Sequence[Night]) -> Drawing:
    axes = _night_panel(nights, "Rows")
    scored = np.array([night.scored for night in nights])
    quarantined = np.array([night.quarantined for night in nights])
    places = range(len(nights))
    axes.bar(places, scored, 0.6, color=SKY, label="Scored")
    axes.bar(places, quarantined, 0.6, scored, color=ORANGE, label="Quarantined")
    axes.set_ylim(0, 1.08 * max((scored + quarantined).max(), 1))
    _count_upwards(axes)
    return Drawing(
        axes,
        f"Bar chart of {len(nights)} runs since {day(nights[0].started_at)}, which scored "
        f"{counted(scored.sum(), 'row')} and quarantined {count(quarantined.sum())}.",
    )


@chart
def mean_risk_by_night(study: Study, nights: Sequence[Night]) -> Drawing:
    risk = wording(study).risk
    axes = _night_panel(nights, f"Mean {risk}")
    known = {at: night.mean_risk for at, night in enumerate(nights) if night.mean_risk is not None}
    means = list(known.values())
    axes.plot(list(known), means, "o-", color=BLUE, label="Patients scored by the run")
    axes.set_ylim(0, min(1, 1.3 * max(means) + 0.01))
    axes.grid(axis="y")
    in_percent(axes, "y")
    return Drawing(
        axes,
        f"Line chart of mean predicted {risk} by run, between {percent(min(means), 1)} and "
        f"{percent(max(means), 1)}. The latest is {percent(means[-1], 1)}.",
    )


def _night_panel(nights: Sequence[Night], measure: str) -> Axes:
    axes = panel(44)
    # Counted back from tonight, so that tonight always has its label.
    places = range(len(nights) - 1, -1, -((len(nights) + 5) // 6))
    labels = [f"Run {nights[at].run_id}\n{nights[at].started_at:%d %b}" for at in places]
    axes.set_xticks(places, [label.replace("\n0", "\n") for label in labels])
    axes.set(xlim=(-0.6, len(nights) - 0.4), ylabel=measure)
    return axes


def _count_upwards(axes: Axes) -> None:
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
    axes.grid(axis="y")
