"""Whether new rows still look like the training rows, or the hospital's earlier patients.

Both are samples, so every test is a two-sample one, and all of a run's tests share one small chance
of a false alert, by Bonferroni's correction. Size is asked for as well, since enough rows make any
difference significant.
"""

import math
from collections.abc import Callable, Sized
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from cad_tasks.core.arrays import Flags, Floats
from cad_tasks.core.small_groups import SMALL_GROUP
from cad_tasks.monitor.swapped_codes import Links
from cad_tasks.study.definition import Column, Study
from cad_tasks.study.expressions import columns_in
from cad_tasks.study.frames import feature_matrix

# For one run. An alert stays open, so even a year of nights should seldom bring a false one.
FALSE_ALERTS = 0.0005
MIN_DISTANCE = 0.1
# How far numbers must have moved on average, in the reference's standard deviations. Coarser
# rounding, or risks from a fold's model and not the final one, can be distant without moving.
MIN_MOVE = 0.2
# A shift of fewer standard errors cannot pass its exact test, so SciPy need not be imported.
MIN_Z = 3

# One row per predictor, then one for `risk`. `distance` runs from 0 to 1, and is the largest of
# its shifts. It is null where rows are too few to compare.
DRIFT_SCHEMA = pl.Schema(
    {
        "column_name": pl.String,
        "distance": pl.Float64,
        "is_alert": pl.Boolean,
        "description": pl.String,
    }
)

_RISK = Column(label="risk", unit="%")


@dataclass(frozen=True)
class _Shift:
    distance: float
    words: str
    # None where the shift is too slight to be worth testing.
    p_value: float | None = None


class Reference:
    """Like those set against them, its rows are typed and have a `risk`. `name` follows "in"."""

    def __init__(self, study: Study, rows: pl.DataFrame, name: str = "training") -> None:
        self._study, self._columns = study, study.predictors | {"risk": _RISK}
        self._name, values = name, self._values(rows)
        self._old = {name: np.sort(each) for name, each in self._as_sent(rows, values).items()}
        self._links = Links(study, values[:, :-1])

    def compare(self, rows: pl.DataFrame, n_samples: int = 1) -> pl.DataFrame:
        """A frame of `DRIFT_SCHEMA`. `n_samples` is how many the run compares."""
        values = self._values(rows)
        new = self._as_sent(rows, values)
        absent = self._absent(new) if rows.height else set()
        shifts = {
            name: [] if name in absent else _shifts(column, new[name], self._old[name], self._name)
            for name, column in self._columns.items()
        }
        for name, reversal in self._links.reversals(values[:, :-1]).items():
            words = "its links to the other inputs are reversed, as if its codes were swapped"
            shifts[name].append(_Shift(reversal.distance, words, reversal.p_value))
        alpha = FALSE_ALERTS / n_samples / max(1, sum(map(len, shifts.values())))
        summaries = [
            (name, *_summary(column, shifts[name], alpha, is_absent=name in absent))
            for name, column in self._columns.items()
        ]
        return pl.DataFrame(summaries, schema=DRIFT_SCHEMA, orient="row")

    def _values(self, rows: pl.DataFrame) -> Floats:
        return np.column_stack([feature_matrix(self._study, rows), 100 * rows["risk"].to_numpy()])

    def _as_sent(self, rows: pl.DataFrame, values: Floats) -> dict[str, Floats]:
        """Each column. Where only some files have an optional one, the others add no blanks."""
        columns = dict(zip(self._columns, values.T, strict=True))
        if "file_id" in rows.columns:
            for name in self._optional(present=set()).intersection(columns):
                # A small file may be blank by chance.
                is_absent = pl.col(name).is_null().all() & (pl.len() > SMALL_GROUP)
                is_sent = rows.select(~is_absent.over("file_id")).to_series().to_numpy()
                columns[name] = columns[name][is_sent] if is_sent.any() else columns[name]
        return columns

    def _absent(self, new: dict[str, Floats]) -> set[str]:
        """Optional columns that either side lacks, and what rests on them: that is no drift."""
        empty = {
            name for name in new if np.isnan(new[name]).all() != np.isnan(self._old[name]).all()
        }
        absent = self._optional(present=set(new) - empty)
        return absent | {"risk"} if absent & empty else absent

    def _optional(self, present: set[str]) -> set[str]:
        """The columns that may be absent, or rest on one that may, but for those `present`."""
        optional: set[str] = set()
        for name, column in self._study.columns.items():
            rests_on = set(columns_in(column.derive)) if column.derive else set()
            if name not in present and (column.may_be_absent or rests_on & optional):
                optional.add(name)
        return optional


def _summary(
    column: Column, shifts: list[_Shift], alpha: float, is_absent: bool
) -> tuple[float | None, bool, str]:
    if not shifts:
        why = "not compared, as an optional column is absent" if is_absent else None
        return None, False, f"{column.label}: {why or 'too few patients to compare'}"
    alerts = [shift for shift in shifts if shift.p_value is not None and shift.p_value < alpha]
    words = "; ".join(shift.words for shift in alerts or shifts[:1])
    return max(shift.distance for shift in shifts), bool(alerts), f"{column.label}: {words}"


def _shifts(column: Column, new: Floats, old: Floats, reference: str) -> list[_Shift]:
    """In the values, then in the share that is missing. `old` is sorted."""
    shifts = []
    new_gaps, old_gaps = np.isnan(new), np.isnan(old)
    new, old = new[~new_gaps], old[~old_gaps]
    if min(len(new), len(old)) > SMALL_GROUP and column.type == "number":
        shifts.append(_number_shift(column, np.sort(new), old))
    elif min(len(new), len(old)) > SMALL_GROUP:
        names = dict(enumerate(column.levels)) or {1: "yes"}
        shifts += [_share_shift(name, new == level, old == level) for level, name in names.items()]
        shifts.sort(key=lambda shift: -shift.distance)
    has_gaps = column is not _RISK and (new_gaps.any() or old_gaps.any())
    if has_gaps and min(len(new_gaps), len(old_gaps)) > SMALL_GROUP:
        shifts.append(_share_shift("missing", new_gaps, old_gaps))
    return [replace(shift, words=f"{shift.words} in {reference}") for shift in shifts]


def _number_shift(column: Column, new: Floats, old: Floats) -> _Shift:
    """Kolmogorov and Smirnov's widest gap between the cumulative curves. Its area is the move."""
    grid = np.union1d(new, old)
    new_below, old_below = (
        values.searchsorted(grid, "right") / len(values) for values in (new, old)
    )
    gaps, spread = np.abs(new_below - old_below), float(old.std())
    # Enough decimals to show a tenth of the spread.
    decimals = max(0, 1 - math.floor(math.log10(spread))) if np.ptp(old) else 1
    unit = column.unit if column.unit in ("", "%") else f" {column.unit}"
    now, before = (
        f"{values.mean():,.{decimals}f}{unit} (SD {values.std():,.{decimals}f})"
        for values in (new, old)
    )
    shift = _Shift(float(gaps.max()), f"mean {now}, against {before}")
    if gaps[:-1] @ np.diff(grid) < MIN_MOVE * spread:
        return shift
    return _tested(shift, new, old, 0.5, lambda stats: stats.ks_2samp(new, old, method="asymp"))


def _share_shift(what: str, new: Flags, old: Flags) -> _Shift:
    now, before = float(new.mean()), float(old.mean())
    shift = _Shift(abs(now - before), f"{what} in {now:.0%}, against {before:.0%}")
    table = [[side.sum(), (~side).sum()] for side in (new, old)]
    spread = float(np.concatenate([new, old]).std())
    return _tested(shift, new, old, spread, lambda stats: stats.fisher_exact(table))


def _tested(
    shift: _Shift, new: Sized, old: Sized, spread: float, test: Callable[[Any], Any]
) -> _Shift:
    """With its p-value, if it is large. `spread` is the most that one patient adds to its error."""
    standard_error = spread * math.sqrt(1 / len(new) + 1 / len(old))
    if shift.distance < max(MIN_DISTANCE, MIN_Z * standard_error):
        return shift
    from scipy import stats

    return replace(shift, p_value=float(test(stats).pvalue))
