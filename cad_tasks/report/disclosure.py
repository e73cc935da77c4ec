"""What a report may show of scored patients. Reports travel, so small groups stay whole.

A band's size is shown however small, since it says nothing more about those in it. The training
cohort and the known outcomes come with their small groups already withheld.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from cad_tasks.core.small_groups import SMALL_GROUP
from cad_tasks.evaluate.groups import withheld
from cad_tasks.evaluate.records import Performance
from cad_tasks.monitor.records import Observed
from cad_tasks.report.facts import RISK_BINS, Cohort, Driver, Night, TopOfList
from cad_tasks.report.wording import band_ranges

MAX_MODELS = 8


@dataclass(frozen=True)
class BandRow:
    name: str
    edges: str
    n_rows: int
    share: float
    # In the share, from the cohort before. None if that cannot be shown or had other bands.
    change: float | None


@dataclass(frozen=True)
class RiskBin:
    low: float
    high: float
    n_rows: int


def may_break_down(cohort: Cohort | None) -> bool:
    return cohort is not None and cohort.n_rows > SMALL_GROUP


def band_rows(cohort: Cohort, previous: Cohort | None) -> list[BandRow]:
    if not may_break_down(cohort):
        return []
    edges = band_ranges(cohort.study)
    is_comparable = previous and may_break_down(previous) and band_ranges(previous.study) == edges
    return [
        BandRow(
            name,
            edges[name],
            cohort.bands.get(name, 0),
            _share(cohort, name),
            _share(cohort, name) - _share(previous, name) if previous and is_comparable else None,
        )
        for name in edges
    ]


def _share(cohort: Cohort, band: str) -> float:
    return cohort.bands.get(band, 0) / cohort.n_rows


def risk_bins(cohort: Cohort) -> list[RiskBin]:
    """Neighbouring bins are merged until none is small: a lone bar would be one patient's risk."""
    filled = sorted(place for place, n_rows in cohort.histogram.items() if n_rows)
    if not filled:
        return []
    # The outer edges are whole tenths, or they would be the lowest and the highest patient's.
    tenth = RISK_BINS // 10
    first, last = filled[0] // tenth * tenth, math.ceil((filled[-1] + 1) / tenth) * tenth
    bins: list[RiskBin] = []
    start, n_rows = first, 0
    for place in range(first, last):
        n_rows += cohort.histogram.get(place, 0)
        if n_rows > SMALL_GROUP:
            bins.append(RiskBin(start / RISK_BINS, (place + 1) / RISK_BINS, n_rows))
            start, n_rows = place + 1, 0
    if bins:
        bins[-1] = RiskBin(bins[-1].low, last / RISK_BINS, bins[-1].n_rows + n_rows)
    return bins


def top_of_list(cohort: Cohort) -> TopOfList | None:
    """Neither those at the top nor those left under them may be a small group."""
    top = cohort.top
    return top if top and min(top.n_rows, cohort.n_rows - top.n_rows) > SMALL_GROUP else None


def common_drivers(cohort: Cohort) -> list[Driver]:
    return [driver for driver in cohort.drivers if driver.n_rows > SMALL_GROUP]


def newest_models(observed: Observed) -> dict[int, Performance]:
    """Observed performance by model, less what the pooled figures would then give away."""
    models = {model.model_id: model.performance for model in observed.models[::-1][:MAX_MODELS]}
    sizes = {model_id: performance.n_rows for model_id, performance in models.items()}
    return models | withheld(sizes, observed.n_known)


def trend(nights: Sequence[Night]) -> list[Night]:
    return [
        night if night.scored > SMALL_GROUP else replace(night, mean_risk=None) for night in nights
    ]
