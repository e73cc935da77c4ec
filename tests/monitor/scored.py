"""Scored patients and their reports, as the warehouse hands them to monitoring."""

from datetime import date

import numpy as np
import polars as pl
from scipy.special import expit, logit

from benchmarks.error_rates.slips import reports_of
from cad_tasks.monitor.outcomes import join_outcomes
from cad_tasks.study.catalogue import load_study

STUDY = load_study("framingham")
TODAY = date(2027, 2, 1)


def cohort(n, night=1, intercept=0.0, slope=1.0):
    """Patients scored on one night by that night's model, whose log-odds are off by this line."""
    random = np.random.default_rng(night)
    risks = expit(random.normal(-1.7, 1, n))
    return pl.DataFrame(
        {"risk": risks, "outcome": random.random(n) < expit(intercept + slope * logit(risks))}
    ).with_columns(
        patient_id=f"{night}-" + pl.int_range(n).cast(pl.String),
        file_id=night,
        model_id=night,
        run_id=night,
        row_number=pl.int_range(2, n + 2),
        examined_on=date(2010, 1, 1),
        loaded_on=date(2027, 1, 1),
        was_fitted_on=False,
        follow_up_days=pl.lit(None, pl.Float64),
    )


def being_followed(n, years, night=1, hazard_ratio=1.0):
    """The same patients, examined three years ago and followed for so long, at a steady hazard."""
    patients = cohort(n, night)
    hazards = -hazard_ratio * np.log1p(-patients["risk"].to_numpy()) / 3652.5
    days = np.ceil(np.random.default_rng([night, 1]).exponential(1 / hazards))
    so_far = round(365.25 * years)
    return patients.with_columns(
        outcome=days <= so_far,
        follow_up_days=np.minimum(days, so_far),
        examined_on=TODAY.replace(2024),
    )


def reports(patients, run=1000):
    return reports_of(patients, run, TODAY)


def follow_up(scores, reported=None, sent=None):
    if sent is None:
        sent = reports(scores if reported is None else reported)
    return join_outcomes(STUDY, sent, scores.drop("outcome", "follow_up_days"), TODAY)
