"""How well the next patients are scored, once the odds of death in GUSTO-I have halved.

Leaving out half of the deaths at random halves each patient's odds, whatever their true risk is.
"""

from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.risks.cohorts import SEED, Split, own_cohorts, own_study
from benchmarks.risks.tables import markdown, run_champion
from cad_tasks.models.logistic import fit_logistic, log_odds_of, risk_of
from cad_tasks.models.recent_level import recent_shift
from cad_tasks.study.outcomes import Outcomes

BEFORE, NEXT = 10_000, 15_000
SINCE = (1000, 2500, 5000, 10_000)
DRAWS = 20


def table(data: Path) -> str:
    rows, random = own_cohorts(data)["gusto"], np.random.default_rng(SEED)
    lines = []
    for since in SINCE:
        ratios = np.array([_observed_over_expected(rows, since, random) for _ in range(DRAWS)])
        cells = (
            f"{each.mean():.2f} ± {each.std(ddof=1):.2f}, {np.sum(np.abs(each - 1) <= 0.1)}"
            for each in ratios.T
        )
        lines.append([f"{since:,}", *cells])
    return markdown(["Patients since", "Pooled", "cadrisk", "Told the date"], lines)


def _observed_over_expected(
    rows: pl.DataFrame, since: int, random: np.random.Generator
) -> list[float]:
    """With one level for all, with the recent level, and with that of the patients `since`."""
    study, shuffled = own_study(rows), rows[random.permutation(rows.height)]
    is_kept = random.random(rows.height - BEFORE) < 0.5
    halved = shuffled[BEFORE:].filter(~pl.col("outcome") | pl.Series(is_kept))
    training, following = pl.concat([shuffled[:BEFORE], halved[:since]]), halved[-NEXT:]
    everyone = run_champion(Split("", study, training, pl.concat([training, following]))).risks
    own, pooled = np.split(everyone, [training.height])

    outcomes = Outcomes.of(study, training)
    found, _ = recent_shift(own, outcomes, training.with_row_index("examined_on"))
    (told,), _ = fit_logistic(
        np.ones((since, 1)), outcomes.event[BEFORE:], offset=log_odds_of(own[BEFORE:])
    )
    observed = following["outcome"].to_numpy().mean()
    return [observed / risk_of(log_odds_of(pooled) + shift).mean() for shift in (0, found, told)]
