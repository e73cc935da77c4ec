"""How often, and how soon, monthly looks at a ten-year study's follow-up show a slip."""

from datetime import date, timedelta

import numpy as np
import polars as pl
from scipy.special import expit

from cad_tasks.evaluate.follow_up import STEADY
from cad_tasks.monitor.outcomes import join_outcomes
from cad_tasks.monitor.periods import fair_sample
from cad_tasks.monitor.slip import calibration_slip
from cad_tasks.study.catalogue import load_study

STUDY = load_study("framingham")
OPENED = date(2020, 1, 1)
MONTH, HORIZON = 30, 3652.5
N_MONTHLY, N_MONTHS = 500, 36


def reports_of(patients: pl.DataFrame, run: int, received_on: date) -> pl.DataFrame:
    """Their outcomes, as the warehouse hands those of one run's file to monitoring."""
    return patients.select(
        "patient_id",
        "outcome",
        "follow_up_days",
        outcome_on=pl.lit(None, pl.Date),
        died=False,
        sent_in=run,
        reported_in=run,
        known_in=run,
        received_on=received_on,
    )


def month_of_first_slip(hazard_ratio: float, seed: int) -> int | None:
    """Patients are scored every month, and a month later all who came before are reported."""
    random, n = np.random.default_rng(seed), N_MONTHLY * N_MONTHS
    risks = expit(random.normal(-2, 0.9, n))
    to_event = np.ceil(random.exponential(HORIZON / -np.log1p(-risks) / hazard_ratio))
    month = pl.int_range(n) // N_MONTHLY
    patients = pl.DataFrame({"risk": risks, "to_event": to_event}).with_columns(
        patient_id=pl.int_range(n).cast(pl.String),
        row_number=pl.int_range(n),
        file_id=month,
        run_id=month,
        examined_on=OPENED + pl.duration(days=MONTH * month),
        loaded_on=OPENED + pl.duration(days=MONTH * month),
        was_fitted_on=False,
    )
    for now in range(1, N_MONTHS + 1):
        today, scores = OPENED + timedelta(MONTH * now), patients.head(N_MONTHLY * now)
        so_far = MONTH * (now - pl.col("run_id"))
        seen = scores.with_columns(
            outcome=pl.col("to_event") <= so_far,
            follow_up_days=pl.min_horizontal("to_event", so_far),
        )
        reports = reports_of(seen, now, today)
        followed = join_outcomes(STUDY, reports, scores, today).patients
        if calibration_slip(STUDY, followed, fair_sample(followed), STEADY):
            return now
    return None
