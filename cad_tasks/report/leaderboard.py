"""The leaderboard with each learner's two trials side by side."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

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
