"""Trained as if patients had entered over 1.2 horizons, and tested on their real follow-up."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.risks.cohorts import SEED, WCGS_PREDICTORS, Split, folds, own_study, read_csv
from benchmarks.risks.tables import comparison
from cad_tasks.study.outcomes import horizon_days

ENTRY_SPREAD = 1.2
PEERS = ["ridge_cox", "weighted_logistic", "survival_forest", "survival_boost"]
FRAMINGHAM_PREDICTORS = (
    *("sex", "totchol", "age", "sysbp", "diabp", "cursmoke", "cigpday", "bmi", "diabetes"),
    *("bpmeds", "heartrte", "glucose", "educ", "prevstrk", "prevhyp"),
)


def table(data: Path, cache: Path) -> str:
    return comparison(splits(data, SEED), PEERS, cache)


def splits(data: Path, seed: int) -> list[Split]:
    framingham = read_csv(data / "frmgham2.csv").filter(period=1, prevchd=0)
    cohorts = {
        ("frmgham2", 10): framingham.select(
            *FRAMINGHAM_PREDICTORS,
            outcome=pl.col("anychd") == 1,
            follow_up_days="timechd",
            died=(pl.col("death") == 1) & (pl.col("timedth") <= pl.col("timechd")),
        ),
        ("wcgs", 8): read_csv(data / "wcgs.csv").select(
            *WCGS_PREDICTORS, outcome=pl.col("chd69") == 1, follow_up_days="time169", died=False
        ),
    }
    random = np.random.default_rng(seed)
    return [
        replace(split, train=_cut_short(split, random))
        for (name, years), rows in cohorts.items()
        for split in folds(f"{name}, {years} years", own_study(rows, years), rows, seed)
    ]


def _cut_short(split: Split, random: np.random.Generator) -> pl.DataFrame:
    longest = ENTRY_SPREAD * horizon_days(split.study)
    days = pl.Series(random.uniform(1, longest, split.train.height).round())
    is_seen = pl.col("follow_up_days") <= days
    return split.train.with_columns(
        pl.col("outcome", "died") & is_seen, pl.min_horizontal("follow_up_days", days)
    )
