"""Whether new rows still look like the training rows.

Both are samples, so every test is a two-sample one, and the columns share one small chance of a
false alert. Size is asked for as well, since 200,000 rows make any difference significant.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy import stats

from cad_tasks.core.arrays import Flags, Floats
from cad_tasks.core.small_groups import SMALL_GROUP
from cad_tasks.monitor.records import DRIFT_SCHEMA
from cad_tasks.study.definition import Column, Study
from cad_tasks.study.frames import feature_matrix

# For one file. A night may bring several, and is promised 5%.
FALSE_ALERTS = 0.01
MIN_DISTANCE = 0.1
# How far numbers must have moved on average, in the training rows' standard deviations. Coarser
# rounding, or risks from a fold's model and not the final one, can be distant without moving.
MIN_MOVE = 0.2

_RISK = Column(label="risk", unit="%")


@dataclass(frozen=True)
class _Shift:
    distance: float
    # Of so great a distance between two samples of one population.
    chance: float
    words: str
    matters: bool = True


def measure_drift(study: Study, new_rows: pl.DataFrame, training: pl.DataFrame) -> pl.DataFrame:
    """A frame of `DRIFT_SCHEMA`. Both frames are typed rows with a `risk`."""
    columns = study.predictors | {"risk": _RISK}
    new, old = (
        np.column_stack([feature_matrix(study, rows), 100 * rows["risk"].to_numpy()]).T
        for rows in (new_rows, training)
    )
    shifts = [_shifts(*compared) for compared in zip(columns.values(), new, old, strict=True)]
    n_tests = sum(map(len, shifts))
    rows = [
        (name, *_summary(column, found, n_tests))
        for (name, column), found in zip(columns.items(), shifts, strict=True)
    ]
    return pl.DataFrame(rows, schema=DRIFT_SCHEMA, orient="row")


def _summary(column: Column, shifts: list[_Shift], n_tests: int) -> tuple[float | None, bool, str]:
    if not shifts:
        return None, False, f"{column.label}: too few patients to compare"
    alerts = [
        shift
        for shift in shifts
        if shift.chance * n_tests < FALSE_ALERTS
        and shift.distance >= MIN_DISTANCE
        and shift.matters
    ]
    words = "; ".join(shift.words for shift in alerts or shifts[:1])
    return max(shift.distance for shift in shifts), bool(alerts), f"{column.label}: {words}"


def _shifts(column: Column, new: Floats, old: Floats) -> list[_Shift]:
    """In the values, then in the share that is missing."""
    shifts = []
    new_gaps, old_gaps = np.isnan(new), np.isnan(old)
    new, old = new[~new_gaps], old[~old_gaps]
    if min(len(new), len(old)) > SMALL_GROUP:
        compare = _number_shift if column.type == "number" else _level_shift
        shifts.append(compare(column, new, old))
    if min(len(new_gaps), len(old_gaps)) > SMALL_GROUP and (new_gaps.any() or old_gaps.any()):
        shifts.append(_share_shift("missing", new_gaps, old_gaps))
    return shifts


def _number_shift(column: Column, new: Floats, old: Floats) -> _Shift:
    """Kolmogorov and Smirnov's widest gap between the cumulative curves. Its area is the move."""
    # Clinical columns hold few distinct values, so both curves are read at those alone.
    grid = np.union1d(new, old)
    new_below, old_below = (np.sort(v).searchsorted(grid, "right") / len(v) for v in (new, old))
    gaps = np.abs(new_below - old_below)
    effective_size = round(1 / (1 / len(new) + 1 / len(old)))
    spread = float(old.std())
    # Enough decimals to show a tenth of the spread.
    decimals = max(0, 1 - math.floor(math.log10(spread))) if np.ptp(old) else 1
    unit = column.unit if column.unit in ("", "%") else f" {column.unit}"
    now, before = (
        f"{values.mean():,.{decimals}f}{unit} (SD {values.std():,.{decimals}f})"
        for values in (new, old)
    )
    return _Shift(
        float(gaps.max()),
        float(stats.kstwo.sf(gaps.max(), effective_size)),
        f"mean {now}, against {before} in training",
        matters=bool(gaps[:-1] @ np.diff(grid) >= MIN_MOVE * spread),
    )


def _level_shift(column: Column, new: Floats, old: Floats) -> _Shift:
    """The level whose share has changed most."""
    names = dict(enumerate(column.levels)) or {1: "yes"}
    shifts = [_share_shift(name, new == level, old == level) for level, name in names.items()]
    largest = max(shifts, key=lambda shift: shift.distance)
    return replace(largest, chance=largest.chance * len(shifts))


def _share_shift(what: str, new: Flags, old: Flags) -> _Shift:
    """Fisher's exact test, with the smaller tail doubled, as a rare level needs."""
    n_now = int(new.sum())
    by_chance = len(new) + len(old), n_now + int(old.sum()), len(new)
    tail = min(stats.hypergeom.cdf(n_now, *by_chance), stats.hypergeom.sf(n_now - 1, *by_chance))
    now, before = float(new.mean()), float(old.mean())
    words = f"{what} in {now:.0%}, against {before:.0%} in training"
    return _Shift(abs(now - before), 2 * float(tail), words)
