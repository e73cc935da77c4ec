"""Invented patients for the built-in studies, each with the risk that drew their outcome."""

from datetime import date

import numpy as np
import polars as pl
from scipy.special import expit, logit

from cad_tasks.core.arrays import Floats
from cad_tasks.demo.populations import POPULATIONS, Draw, Population
from cad_tasks.study.catalogue import load_study
from cad_tasks.study.definition import ClinicalScore, Study
from cad_tasks.study.equations import apply_score
from cad_tasks.study.outcomes import DAYS_IN_A_YEAR

HORIZON_DAYS = 10 * DAYS_IN_A_YEAR


def synthetic_patients(
    study_name: str,
    n: int,
    seed: int,
    *,
    id_prefix: str = "SYN-",
    id_offset: int = 0,
    systolic_shift: float = 0,
) -> pl.DataFrame:
    """`patient_id`, the study's columns, `outcome` and `true_risk`: as CSV, a valid inbox file.

    Ids count up from `id_offset` + 1. `systolic_shift`, in mmHg, is a real change in the patients,
    so their risks follow it. Cells are blanked at random after the risk is worked out.
    """
    study, population = load_study(study_name), POPULATIONS[study_name]
    draw = Draw(study, n, np.random.default_rng(seed))
    patients = population.history(draw, systolic_shift)
    published = _published_log_odds(study, patients)
    patients = patients.hstack(population.findings(draw, published))
    true_risk = expit(published + _other_log_odds(population, patients))

    number = pl.int_range(id_offset + 1, id_offset + n + 1).cast(pl.String).str.zfill(8)
    return patients.with_columns(
        pl.when(pl.Series(~draw.chance(share))).then(name).alias(name)
        for name, share in population.blank_shares.items()
    ).select(
        (id_prefix + number).alias("patient_id"),
        *study.columns,
        outcome=pl.Series(draw.chance(true_risk)),
        true_risk=pl.Series(true_risk),
    )


def _published_log_odds(study: Study, patients: pl.DataFrame) -> Floats:
    """The study's clinical score, stretched to the patients whom it leaves out."""
    assert study.clinical_score is not None
    inputs = study.clinical_score.inputs | {"has_earlier_cvd": "FALSE"}
    if pain := inputs.get("chest_pain"):
        inputs["chest_pain"] = (
            f"CASE WHEN ({pain}) = 'asymptomatic' THEN 'non-anginal' ELSE ({pain}) END"
        )
    risks = apply_score(ClinicalScore(name=study.clinical_score.name, inputs=inputs), patients)
    return np.asarray(logit(risks["clinical_risk"].to_numpy()))


def _other_log_odds(population: Population, patients: pl.DataFrame) -> Floats:
    return patients.select(population.other_log_odds).to_series().to_numpy()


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
