"""Gives invented patients a date of entry, a time of their event, and deaths from other causes."""

from datetime import date

import numpy as np
import polars as pl
from scipy.special import expit

from cad_tasks.study.outcomes import DAYS_IN_A_YEAR

HORIZON_DAYS = 10 * DAYS_IN_A_YEAR


def followed_until(
    patients: pl.DataFrame, today: date, entry_years: tuple[float, float], seed: int
) -> pl.DataFrame:
    """Synthetic patients of a ten-year study, as an extract made `today` would show them.

    They were examined between these many years ago. `true_risk` stays the chance of the event in
    ten years, and `outcome` becomes whether it has come yet.
    """
    random, n = np.random.default_rng([seed, 1]), patients.height
    has_event = patients["outcome"].to_numpy()
    mortality = expit(-2.6 + 0.09 * (patients["age_years"].to_numpy() - 50))
    dies = ~has_event & (random.random(n) < mortality)
    # Both come a little more often as the years go by.
    end = np.where(has_event | dies, np.ceil(HORIZON_DAYS * random.random(n) ** 0.9), np.inf)
    since_entry = np.ceil(random.uniform(*entry_years, n) * DAYS_IN_A_YEAR)
    examined_on = today - pl.duration(days=pl.lit(since_entry))
    days = np.minimum(np.minimum(end, since_entry), np.ceil(HORIZON_DAYS))
    return patients.with_columns(
        examined_on=examined_on,
        outcome=has_event & (end <= since_entry),
        outcome_date=examined_on + pl.duration(days=pl.lit(days)),
        died=dies & (end <= since_entry),
    )
