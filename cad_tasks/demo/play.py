"""The demo's story: which files arrive before each of its nights."""

from collections.abc import Iterator
from datetime import date

import polars as pl

from cad_tasks.core.workspace import Role, Workspace
from cad_tasks.demo.follow_up import followed_until
from cad_tasks.demo.patients import synthetic_patients
from cad_tasks.pipeline.fitting import SYNTHETIC_ID_PREFIX

STUDY = "framingham"
# Few enough for the demo to take about two minutes. A real night runs them all.
LEARNERS = ("blend", "logistic_regression", "naive_bayes", "random_forest", "catboost")
N_TRAINING, N_NIGHTLY = 3000, 1000
FOLLOW_UP = "outcome", "outcome_date", "died"


def deliveries(workspace: Workspace, today: date) -> Iterator[str]:
    """Put one night's files in the inbox, and yield what that night shows."""

    def deliver(role: Role, name: str, patients: pl.DataFrame) -> None:
        withheld = ["true_risk", *FOLLOW_UP] if role == "scoring" else ["true_risk"]
        patients.drop(withheld, strict=False).write_csv(workspace.inbox / STUDY / role / name)

    archive = followed_until(_patients(1, N_NIGHTLY), today, entry_years=(1, 3), seed=3)
    cohort = followed_until(_patients(0, N_TRAINING), today, entry_years=(1, 13), seed=0)
    deliver("training", "cohort.csv", cohort)
    deliver("scoring", "archive.csv", _with_typing_errors(archive))
    yield "a first model from unfinished follow-up, and a clean file but for three typing errors"

    shifted = _patients(2, N_NIGHTLY, systolic_shift=15).with_columns(examined_on=today)
    deliver("scoring", "new-clinic.csv", shifted)
    yield "a clinic whose blood pressures run 15 mmHg higher"

    deliver("outcomes", "follow-up.csv", archive.select("patient_id", *FOLLOW_UP))
    deliver("scoring", "clinic.csv", _patients(3, N_NIGHTLY).with_columns(examined_on=today))
    yield "the first patients' follow-up so far arrives, and the model learns from it"


def a_scored_patient() -> str:
    return str(_patients(1, N_NIGHTLY)["patient_id"][0])


def _patients(night: int, n: int, systolic_shift: float = 0) -> pl.DataFrame:
    return synthetic_patients(
        STUDY,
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
