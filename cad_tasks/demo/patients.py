"""Invented patients for the built-in studies, each with the risk that drew their outcome."""

import numpy as np
import polars as pl
from scipy.special import expit, logit

from cad_tasks.core.arrays import Floats
from cad_tasks.demo.populations import POPULATIONS, Draw, Population
from cad_tasks.study.catalogue import load_study
from cad_tasks.study.definition import ClinicalScore, Study
from cad_tasks.study.equations import apply_score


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
