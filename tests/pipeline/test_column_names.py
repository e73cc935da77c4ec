"""A study's own columns may share a name with those that rows, scores and views carry."""

import polars as pl
import pytest

from cad_tasks.core.errors import CadriskError
from cad_tasks.study.catalogue import load_study
from tests.hospital import patients

pytestmark = pytest.mark.slow

NAMES = "died", "follow_up_days", "follow_up_years", "received_on", "role", "verdict", "caution"
COLUMNS = "".join(f'{name} = {{ label = "own {name}" }}\n' for name in NAMES)


def with_own_columns(rows):
    return rows.with_columns((pl.int_range(pl.len()) % 7 + 2.5).alias(name) for name in NAMES)


def test_a_study_with_no_horizon_keeps_them_as_inputs(hospital):
    (hospital.workspace.studies / "heart.toml").write_text(
        f'extends = "heart"\n[columns]\n{COLUMNS}'
    )
    clinic = with_own_columns(patients(60, 1))
    hospital.send("training", "cohort.csv", with_own_columns(patients(400, 0, "T")))
    hospital.send("scoring", "clinic.csv", clinic)
    hospital.night()
    hospital.send("outcomes", "later.csv", clinic["patient_id", "outcome"])
    hospital.night()

    for view, n_rows in (("heart_training", 460), ("heart_scores", 60)):
        highest = ", ".join(f"max({name})" for name in NAMES)
        assert hospital.one(f"SELECT count(*), {highest} FROM {view}") == (n_rows, *[8.5] * 7)
    assert hospital.one("SELECT count(died) + count(follow_up_days) FROM outcomes") == 0
    scored = hospital.cadrisk("score", hospital.aside(clinic), "--study", "heart", "--explain").csv
    assert set(scored["verdict"]) <= {"use", "caution"}
    assert scored["effect_verdict"].count() == 60


def test_a_study_with_a_horizon_is_told_to_rename_them(tmp_path):
    (tmp_path / "own.toml").write_text(f'extends = "framingham"\n[columns]\n{COLUMNS}')
    with pytest.raises(CadriskError, match=r"`columns\.died`: cadrisk uses this name"):
        load_study("own", tmp_path)
