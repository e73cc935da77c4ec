"""The leaderboard with each learner's two trials side by side, as rows and as a picture."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from cad_tasks.core.formats import decimal, signed
from cad_tasks.report.charts.canvas import (
    BLUE,
    GREY,
    ORANGE,
    SKY,
    Drawing,
    chart,
    in_percent,
    labelled_rows,
)
from cad_tasks.report.wording import learner_label

Trial = Mapping[str, Any]


@dataclass(frozen=True)
class Entry:
    learner: str
    label: str
    # Rows of the leaderboard. None where that trial did not run.
    plain: Trial | None
    smote: Trial | None
    remarks: tuple[str, ...]


def entries(leaderboard: pl.DataFrame) -> list[Entry]:
    """By each learner's better rank, with those that could not run last."""
    trials: dict[str, list[Trial]] = {}
    for trial in leaderboard.sort("rank", nulls_last=True).iter_rows(named=True):
        trials.setdefault(trial["learner"], []).append(trial)
    return [_entry(learner, pair) for learner, pair in trials.items()]


def _entry(learner: str, trials: list[Trial]) -> Entry:
    ran = {
        trial["smote"]: trial
        for trial in trials
        if trial["log_loss"] is not None and math.isfinite(trial["log_loss"])
    }
    remarks = (trial[key] for trial in trials for key in ("problem", "note") if trial[key])
    label = learner_label(learner)
    return Entry(learner, label, ran.get(False), ran.get(True), tuple(dict.fromkeys(remarks)))


@chart
def smote_dumbbells(entries: Sequence[Entry], metric: str, axis_label: str) -> Drawing:
    axes = labelled_rows([entry.label for entry in entries], row_height=3.8)
    rows = np.arange(len(entries))
    plain = np.array([_figure(entry.plain, metric) for entry in entries])
    smote = np.array([_figure(entry.smote, metric) for entry in entries])
    paired = np.isfinite(plain + smote)
    low, high = ([_figure(e.plain, metric + end) for e in entries] for end in ("_low", "_high"))
    axes.hlines(rows, low, high, SKY, linewidth=4.5, alpha=0.45)
    axes.hlines(rows[paired], plain[paired], smote[paired], GREY, linewidth=0.7)
    axes.plot(smote, rows, "D", color=ORANGE, markerfacecolor="white", label="With SMOTE")
    axes.plot(plain, rows, "o", color=BLUE, label="Without")
    axes.set_xlabel(axis_label)
    axes.locator_params(axis="x", nbins=4, steps=[1, 2, 2.5, 5, 10])
    if metric == "recall":
        in_percent(axes, "x")

    first = _figure(entries[0].plain or entries[0].smote, metric)
    alternative = f"Dot chart of {axis_label.lower()}. {entries[0].label} has {decimal(first, 3)}."
    if paired.any():
        change = np.median((smote - plain)[paired])
        alternative += f" The median change with SMOTE is {signed(change, 3)}."
    return Drawing(axes, alternative)


def _figure(trial: Trial | None, metric: str) -> float:
    return math.nan if trial is None or trial[metric] is None else float(trial[metric])
