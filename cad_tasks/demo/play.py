"""The demo's story: which files arrive before each of its nights."""

from collections.abc import Iterator
from datetime import date

import polars as pl

from cad_tasks.core.workspace import Role, Workspace
from cad_tasks.demo.patients import followed_until, synthetic_patients
from cad_tasks.evaluate.records import Evidence
from cad_tasks.pipeline.fitting import SYNTHETIC_ID_PREFIX
from cad_tasks.warehouse import models
from cad_tasks.warehouse.snapshot import open_snapshot

STUDY = "framingham"
# It has no outcomes until the last night.
GUIDELINE_STUDY = "prevent"
# Few enough for the demo to take about two minutes. A real night runs them all.
LEARNERS = ("blend", "logistic_regression", "naive_bayes", "random_forest", "catboost")
N_TRAINING, N_NIGHTLY, N_GUIDELINE = 3000, 1000, 1500
FOLLOW_UP = "outcome", "outcome_date", "died"


def deliveries(workspace: Workspace, today: date) -> Iterator[str]:
    """Put one night's files in the inbox, and yield what that night shows."""

    def deliver(role: Role, name: str, patients: pl.DataFrame, study: str = STUDY) -> None:
        withheld = ["true_risk", *FOLLOW_UP] if role == "scoring" else ["true_risk"]
        patients.drop(withheld, strict=False).write_csv(workspace.inbox / study / role / name)

    archive = followed_until(_patients(1, N_NIGHTLY), today, entry_years=(1, 3), seed=3)
    cohort = followed_until(_patients(0, N_TRAINING), today, entry_years=(1, 13), seed=0)
    deliver("training", "cohort.csv", cohort)
    deliver("scoring", "archive.csv", _with_typing_errors(archive))
    routine = _patients(4, N_NIGHTLY, study=GUIDELINE_STUDY).with_columns(examined_on=today)
    deliver("scoring", "health-checks.csv", routine, GUIDELINE_STUDY)
    yield (
        f"`{GUIDELINE_STUDY}` has no outcomes, and scores by the guideline's equation. `{STUDY}` "
        "fits a model to unfinished follow-up, and finds three typing errors"
    )

    shifted = _patients(2, N_NIGHTLY, systolic_shift=15).with_columns(examined_on=today)
    deliver("scoring", "new-clinic.csv", shifted)
    yield "a clinic whose blood pressures run 15 mmHg higher"

    deliver("outcomes", "follow-up.csv", archive.select("patient_id", *FOLLOW_UP))
    deliver("scoring", "clinic.csv", _patients(3, N_NIGHTLY).with_columns(examined_on=today))
    past = _patients(5, N_GUIDELINE, study=GUIDELINE_STUDY)
    past = followed_until(past, today, entry_years=(4, 13), seed=5)
    deliver("training", "past-checks.csv", past, GUIDELINE_STUDY)
    yield f"outcomes arrive: `{STUDY}` is refitted, and `{GUIDELINE_STUDY}` corrects its equation"


def improvement(workspace: Workspace) -> str:
    """What the outcomes have done for the study that began with none."""
    with open_snapshot(workspace.snapshot) as db:
        champion = models.champion_of(db, GUIDELINE_STUDY)
    assert champion
    compared = Evidence.model_validate_json(str(champion.evidence)).clinical
    assert compared
    before, after = (
        f"observed ÷ expected {each.observed_over_expected.value:.2f}, "
        f"log loss {each.log_loss.value:.3f}"
        for each in (compared.clinical, compared.champion)
        if each.observed_over_expected and each.log_loss
    )
    return f"{compared.label} as published: {before}. Corrected, cross-validated: {after}."


def a_scored_patient() -> str:
    return str(_patients(1, N_NIGHTLY)["patient_id"][0])


def _patients(night: int, n: int, systolic_shift: float = 0, study: str = STUDY) -> pl.DataFrame:
    return synthetic_patients(
        study,
        n,
        seed=night,
        id_prefix=SYNTHETIC_ID_PREFIX,
        id_offset=night * N_TRAINING,
        systolic_shift=systolic_shift,
    )


def _with_typing_errors(patients: pl.DataFrame) -> pl.DataFrame:
    """A doubled last digit."""
    pressure = pl.col("systolic_bp_mmhg")
    slipped = pl.int_range(pl.len()).is_in([41, 230, 777])
    return patients.with_columns(
        pl.when(slipped).then(pressure * 10 + pressure % 10).otherwise(pressure)
    )
