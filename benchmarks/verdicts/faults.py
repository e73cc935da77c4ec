"""Each fault, as it is planted before a night, with the kinds of finding that would catch it."""

from collections.abc import Callable

import numpy as np
import polars as pl

from benchmarks.verdicts.hospital import STUDY, Hospital, patients, with_bad_ages
from cad_tasks.admin.files import withdraw
from cad_tasks.admin.models import promote
from cad_tasks.pipeline.writer import open_run
from cad_tasks.study.catalogue import load_study
from cad_tasks.warehouse.files import select_files
from cad_tasks.warehouse.models import champion_of

Plant = Callable[[Hospital], None]
FAULTS: dict[str, tuple[Plant, set[str]]] = {}


def fault(*kinds: str) -> Callable[[Plant], Plant]:
    def register(plant: Plant) -> Plant:
        FAULTS[str(plant.__doc__).rstrip(".")] = plant, set(kinds)
        return plant

    return register


def new_patients(n: int) -> pl.DataFrame:
    return patients(n, seed=1, prefix="FAULT-")


@fault("refused_file")
def lacking_column(hospital: Hospital) -> None:
    """A file lacks a column."""
    hospital.send("scoring", "extra", new_patients(50).drop("chest_pain"))


@fault("drift")
def halved_cholesterol(hospital: Hospital) -> None:
    """One file of seven has its cholesterol halved."""
    halved = new_patients(40).with_columns(pl.col("total_cholesterol_mg_dl") / 2)
    hospital.send("scoring", "extra", halved)
    for number in range(2):
        hospital.send("scoring", f"other-{number}", patients(100, number + 2, f"OTHER{number}-"))


@fault("quarantined_rows")
def bad_training_rows(hospital: Hospital) -> None:
    """A training file is 40% bad."""
    hospital.send("training", "extra", with_bad_ages(new_patients(500), np.arange(500) < 200))


@fault("quarantined_rows")
def bad_ward(hospital: Hospital) -> None:
    """A small ward's file is 20% bad."""
    hospital.send("scoring", "extra", with_bad_ages(new_patients(25), np.arange(25) < 5))


@fault("refused_file")
def all_ill(hospital: Hospital) -> None:
    """A training file of 1,000 rows is all 1."""
    hospital.send("training", "extra", new_patients(1000).with_columns(outcome=True))


@fault("calibration_slip", "refused_file")
def no_events(hospital: Hospital) -> None:
    """None of 300 scored patients has the outcome."""
    rows = new_patients(300)
    hospital.send("scoring", "extra", rows)
    hospital.night()
    hospital.send("outcomes", "extra", rows.select("patient_id", outcome=False))


@fault("too_good_to_be_true")
def giveaway(hospital: Hospital) -> None:
    """A predictor gives the outcome away."""
    with open_run(hospital.workspace, "files withdraw") as run:
        for file in select_files(run.db, "role <> 'scoring'"):
            withdraw(run, file.file_id, reason="")
    hospital.send("training", "extra", new_patients(1000).with_columns(exercise_angina="outcome"))


@fault("unread_files")
def misplaced(hospital: Hospital) -> None:
    """A file is put in a folder that is not read."""
    hospital.send("tonight", "extra", new_patients(50))


@fault("drift")
def swapped_sexes(hospital: Hospital) -> None:
    """The sex codes of 300 patients are swapped."""
    swapped = pl.col("sex").cast(pl.String).replace({"male": "female", "female": "male"})
    hospital.send("scoring", "extra", new_patients(300).with_columns(swapped))


@fault("outdated_model")
def another_outcome(hospital: Hospital) -> None:
    """The outcome is redefined under a pinned model."""
    with open_run(hospital.workspace, "models promote") as run:
        champion = champion_of(run.db, STUDY)
        assert champion
        promote(run, STUDY, str(champion.model_id), smote=False, reason="")
    hospital.redefine(f'label = "{load_study(STUDY).outcome.label}"', 'label = "stroke"')
