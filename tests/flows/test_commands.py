"""The commands, as an analyst calls them."""

import json
import math
import os
import re

import openpyxl
import polars as pl
import pytest

from cad_tasks.core.settings import Settings, read_settings
from tests.hospital import changed, patients

HEART = ("--study", "heart")
GOOD = patients(12, seed=1).drop("outcome")
# Row 4 is impossible, and row 14 repeats row 2.
MIXED = pl.concat([changed(GOOD, "P3", age_years=400), GOOD.head(1)])


def test_score_gives_one_row_per_input_row_in_order_and_records_each_once(trained):
    file = trained.aside(MIXED)
    result = trained.cadrisk("score", file, *HEART)
    rows = result.csv

    assert result.status == 0
    assert rows["patient_id"].to_list() == MIXED["patient_id"].to_list()
    assert rows["row_number"].to_list() == list(range(2, 15))
    assert rows["risk"].is_null().arg_true().to_list() == [2]
    assert rows["problem"].is_not_null().arg_true().to_list() == [2]
    assert rows["risk"][-1] == rows["risk"][0]
    assert set(rows.columns) == {name for name, *_ in trained.sql("DESCRIBE scores")} | {
        "verdict",
        "problem",
    }
    assert trained.cadrisk("score", file, *HEART).out == result.out

    trained.send("scoring", "same.csv", MIXED)
    trained.night()
    assert trained.one("SELECT count(*) FROM scores") == 11


@pytest.mark.parametrize("command", ["score", "check"])
def test_a_file_is_scored_and_checked_without_the_slow_libraries(trained, command):
    listing = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    result = trained.shell(command, trained.aside(MIXED), *HEART, env=listing)
    imported = set(re.findall(r"\| +(\w+)$", result.err, re.MULTILINE))

    assert (result.status, "polars" in imported) == (0, True)
    assert not imported & {"great_expectations", "joblib", "pandas", "prefect", "scipy", "sklearn"}


def test_explained_effects_add_up_to_the_risk_in_every_format(trained, tmp_path):
    file = trained.aside(MIXED)
    readers = {"csv": pl.read_csv, "parquet": pl.read_parquet, "xlsx": pl.read_excel}
    for suffix, read in readers.items():
        out = tmp_path / f"out.{suffix}"
        assert trained.cadrisk("score", file, *HEART, "--explain", "--out", out).status == 0
        rows = read(out)
        assert rows["effect_base"].is_null().arg_true().to_list() == [2]
        for row in rows.drop_nulls("risk").to_dicts():
            total = sum(value for name, value in row.items() if name.startswith("effect_"))
            assert total == pytest.approx(math.log(row["risk"] / (1 - row["risk"])))


def test_a_risk_depends_on_the_patient_alone(trained):
    crowd = patients(1000, seed=1, prefix="C")
    alone = changed(crowd.slice(500, 1), "C501", patient_id="alone")
    risks = [
        trained.cadrisk("score", trained.aside(rows), *HEART).csv["risk"][place]
        for rows, place in ((crowd, 500), (alone.select(reversed(alone.columns)), 0))
    ]
    assert risks[0] == risks[1]


def test_an_id_that_looks_like_a_formula_stays_text(trained, tmp_path):
    hostile = '=HYPERLINK("x");\'); DROP TABLE store.scores; --'
    file = trained.aside(changed(GOOD, "P1", patient_id=hostile), name="[a]{b}'c.csv")

    assert trained.cadrisk("score", file, *HEART).csv["patient_id"][0] == f"'{hostile}"
    trained.cadrisk("score", file, *HEART, "--out", tmp_path / "out.xlsx")
    cell = openpyxl.load_workbook(tmp_path / "out.xlsx").active["E2"]
    assert (cell.value, cell.data_type) == (hostile, "s")
    query = "SELECT patient_id, -1.5 AS n, '-2' AS t FROM scores WHERE row_number = 2"
    assert trained.cadrisk("sql", query, "--format", "csv").csv.row(0) == (f"'{hostile}", -1.5, -2)
    as_json = json.loads(trained.cadrisk("sql", query, "--format", "json").out)
    assert as_json == [{"patient_id": hostile, "n": -1.5, "t": "-2"}]
    assert hostile in trained.cadrisk("explain", hostile, *HEART).out


def test_score_without_a_champion_fails_and_leaves_the_file_waiting(hospital):
    result = hospital.cadrisk("score", hospital.aside(GOOD), *HEART)
    assert (result.status, result.out) == (1, "")
    assert "no champion" in result.err
    assert hospital.counts(1) == (12, 12, 0, 0)


def test_check_tells_rows_and_causes_and_stores_nothing(trained):
    def everything():
        return {
            path: path.read_bytes() for path in trained.workspace.root.rglob("*") if path.is_file()
        }

    before = everything()
    result = trained.cadrisk("check", trained.aside(MIXED), *HEART)
    refused = trained.cadrisk("check", trained.aside(GOOD), *HEART, "--role", "training")

    assert result.status == 0
    assert "13 rows: 11 accepted, 1 quarantined, 1 duplicate" in result.out
    assert result.out.splitlines()[-1].split()[:4] == ["4", "P3", "age_years", "400"]
    assert (refused.status, "would be refused" in refused.out) == (1, True)
    assert everything() == before


def test_explain_shows_a_visit_with_its_source_and_every_effect(trained):
    trained.cadrisk("score", trained.aside(MIXED), *HEART)
    risk = trained.one("SELECT risk FROM scores WHERE patient_id = 'P2'")
    shown = trained.cadrisk("explain", "P2", *HEART).out

    assert f"Risk: {risk:.1%} of a narrowed coronary artery now" in shown
    assert "on-demand.csv (file 2), row 3" in shown
    assert all(name in shown for name in GOOD.drop("patient_id").columns)
    assert "Quarantined" in trained.cadrisk("explain", "P3", *HEART).out
    unknown = trained.cadrisk("explain", "Nobody42", *HEART)
    assert (unknown.status, "Nobody42" in unknown.err) == (1, False)


def test_status_shows_the_champion_and_what_waits(trained):
    trained.send("scoring", "new.csv", GOOD)
    shown = trained.cadrisk("status").out
    assert "run 1" in shown
    assert "Champion: model 1 (blend), fitted on 600 patients" in shown
    assert "Waiting in the inbox: scoring/new.csv" in shown
    assert "cohort.csv" not in shown


def test_init_writes_the_defaults_and_keeps_settings_that_are_there(hospital):
    settings = hospital.workspace.settings
    edited = settings.read_text()
    assert hospital.cadrisk("init").status == 0
    assert settings.read_text() == edited
    settings.unlink()
    hospital.cadrisk("init")
    assert read_settings(settings) == Settings()
    assert "hour = 2" in settings.read_text()


def test_a_drafted_study_is_listed_and_shown(hospital):
    file = hospital.aside(patients(200, seed=1).rename({"outcome": "narrowed"}))
    assert hospital.cadrisk("study", "new", "clinic", file, "--outcome", "narrowed").status == 0
    assert hospital.cadrisk("study", "new", "clinic", file, "--outcome", "narrowed").status == 1
    assert "clinic" in hospital.cadrisk("study", "list").out
    assert "peak_heart_rate_bpm" in hospital.cadrisk("study", "show", "clinic").out
    assert (hospital.workspace.inbox / "clinic" / "training").is_dir()


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        (("run", "--study", "hart"), "did you mean `heart`"),
        (("run", "--learners", "catbost"), "did you mean `catboost`"),
        (("models", "promote", "7", *HEART), "no model 7"),
        (("files", "withdraw", "7"), "no file 7"),
        (("score", __file__, *HEART, "--out", "scores.txt"), ".parquet"),
        (("sql", "SELECT 1", "--format", "xml"), "json"),
    ],
)
def test_wrong_usage_exits_with_2_and_a_hint(hospital, arguments, hint):
    result = hospital.cadrisk(*arguments)
    assert (result.status, hint in result.err) == (2, True)


def test_output_is_in_utf_8_whatever_the_locale(trained):
    in_ascii = os.environ | {"PYTHONIOENCODING": "ascii"}
    query = "SELECT 'Łódź' AS centre"
    result = trained.shell("sql", query, "--format", "csv", env=in_ascii, encoding="utf-8")
    assert result.out.split() == ["centre", "Łódź"]
