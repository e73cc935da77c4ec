"""A study's own columns may share a name with those that rows, scores and views carry."""

import ast
import re
from datetime import date
from pathlib import Path

import polars as pl
import pytest

from cad_tasks.core.errors import CadriskError
from cad_tasks.study.catalogue import load_study
from cad_tasks.study.checks import RESERVED_COLUMNS
from cad_tasks.study.definition import FOLLOW_UP_COLUMNS, NAME_PATTERN
from cad_tasks.study.fields import Vocabulary
from tests.hospital import changed, patients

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


REPOSITORY = Path(__file__).parents[2]
_NAMING_CALLS = ("with_columns", "select", "agg", "group_by", "alias", "with_row_index", "append")


def names_in_frames():
    """Those that the source gives to a column of a Polars frame."""
    for path in (REPOSITORY / "cad_tasks").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Call) and getattr(node.func, "attr", "") in _NAMING_CALLS:
                yield from (keyword.arg or "" for keyword in node.keywords)
                yield from (str(each.value) for each in node.args if isinstance(each, ast.Constant))


def names_in_queries():
    """Every stored column, and every alias."""
    yield from re.findall(r"(?m)^    (\w+) [A-Z]", (REPOSITORY / "sql" / "schema.sql").read_text())
    for pattern in ("sql/**/*.sql", "cad_tasks/warehouse/*.py"):
        for path in REPOSITORY.glob(pattern):
            yield from re.findall(r" AS (\w+)", path.read_text())


def free_names(study, names):
    headers = Vocabulary(load_study(study), "training")
    allowed = set(names) - RESERVED_COLUMNS - FOLLOW_UP_COLUMNS
    # Two names that differ only in their underscores would be one header.
    by_header = {name.replace("_", ""): name for name in sorted(allowed)}
    return {n for n in by_header.values() if re.match(NAME_PATTERN, n) and not headers.match(n)}


@pytest.mark.parametrize("study", ["heart", "framingham"])
def test_any_name_that_is_not_reserved_is_the_studys_to_use(hospital, study):
    """A column that cadrisk adds beside a study's own must start with an underscore."""
    own = free_names(study, [*names_in_frames(), *names_in_queries()])
    predictors = own & set(names_in_frames())
    lines = (f'{n} = {{ label = "own", predictor = {str(n in predictors).lower()} }}' for n in own)
    definition = "\n".join([f'extends = "{study}"', "[columns]", *sorted(lines)])
    (hospital.workspace.studies / f"{study}.toml").write_text(definition)

    def rows(n, seed, prefix):
        values = (pl.int_range(n).shuffle(seed) % 2 + 1007.5).alias("own")
        usual = patients(n, seed, prefix, study).with_columns(values, examined_on=date(2010, 5, 1))
        return usual.with_columns(pl.col("own").alias(name) for name in own).drop({"own"} - own)

    clinic = rows(300, 1, "P")
    hospital.send("training", "cohort.csv", rows(900, 0, "T"), study)
    hospital.send("scoring", "clinic.csv", clinic, study)
    hospital.night()
    hospital.send("outcomes", "later.csv", clinic["patient_id", "outcome"], study)
    hospital.send("scoring", "again.csv", changed(clinic, "P1", age_years=77), study)
    hospital.send("training", "more.csv", rows(200, 2, "M"), study)
    hospital.night(documents=True)
    file = hospital.aside(rows(200, 3, "Q"))
    for command in (
        ["check", file],
        ["validate", file],
        ["score", file, "--explain"],
        ["rescore"],
        ["explain", "P1"],
    ):
        ended = hospital.cadrisk(*command, "--study", study)
        assert ended.status == 0, ended.err

    lowest = ", ".join(f'min("{name}")' for name in own)
    for view in ("training", "scores"):
        assert set(hospital.one(f"SELECT {lowest} FROM {study}_{view}")) == {1007.5}
    assert hospital.one("SELECT n_rows FROM models WHERE is_champion") == 1400
    # Had a model learnt something else under one of the names, their values would be new to it.
    unusual = hospital.one("SELECT coalesce(string_agg(unusual_inputs, ', '), '') FROM scores")
    assert not predictors & set(unusual.split(", "))
