"""Files judged by their study's Great Expectations suite, over real nights."""

import json
import subprocess
import sys

import polars as pl
import pytest

from cad_tasks.pipeline import expectations, night
from cad_tasks.pipeline.writer import open_run
from tests.hospital import STUDY, changed, patients

pytestmark = pytest.mark.slow

ROW_COUNT = "expect_table_row_count_to_be_between"


def failed(hospital):
    return hospital.sql(
        "SELECT file_name, column_name, severity FROM expectation_results "
        "WHERE NOT success ORDER BY file_id, column_name"
    )


def spoilt(rows, column, n, value=None):
    is_spoilt = pl.int_range(pl.len()) < n
    text = pl.col(column).cast(pl.String)
    return rows.with_columns(pl.when(is_spoilt).then(pl.lit(value)).otherwise(text).alias(column))


def expect(hospital, kind, kwargs, more=""):
    block = f'[[expectations]]\ntype = "{kind}"\nkwargs = {{ {kwargs} }}\n{more}\n'
    hospital.redefine("[outcome]", block + "[outcome]")


def test_a_column_that_is_often_bad_or_blank_fails_once_and_in_its_own_file(trained):
    trained.send("scoring", "clean.csv", patients(2000, seed=1))
    trained.send("scoring", "few.csv", spoilt(patients(4, seed=2, prefix="F"), "age_years", 1, "x"))
    ward = spoilt(patients(100, seed=3, prefix="W"), "age_years", 25, "x")
    trained.send("scoring", "ward.csv", spoilt(ward.reverse(), "total_cholesterol_mg_dl", 70))
    trained.night(documents=True)
    assert (
        "is bad or blank in 70% of its new rows"
        in trained.report().partition("Failed expectations")[2]
    )
    trained.night()
    assert trained.verdict[0] == "caution"
    assert failed(trained) == [
        ("ward.csv", "age_years", "warning"),
        ("ward.csv", "total_cholesterol_mg_dl", "warning"),
    ]
    assert trained.one(
        "SELECT message FROM expectation_results WHERE NOT success AND column_name = 'age_years'"
    ) == ("`age_years` is bad or blank in 25% of its new rows, against 0% in training.")


def test_a_cumulative_feed_is_judged_on_its_new_rows(trained):
    rows = spoilt(patients(2100, seed=1), "age_years", 20, "x")
    for n_rows in (2000, 2050):
        trained.send("scoring", f"all-{n_rows}.csv", rows.head(n_rows))
        trained.night()
    assert failed(trained) == []
    trained.send("scoring", "all-2100.csv", spoilt(rows.reverse(), "total_cholesterol_mg_dl", 50))
    trained.night()
    assert failed(trained) == [("all-2100.csv", "total_cholesterol_mg_dl", "warning")]


def test_a_feed_has_a_habit_that_wards_and_files_scored_by_hand_do_not_break(trained):
    def send(name, n_rows):
        trained.send("scoring", name, patients(n_rows, seed=len(name), prefix=name))

    for day in (1, 2, 3):
        send(f"clinic-{day}.csv", 300 + day)
        send(f"ward-1-{day}.csv", 200)
        trained.night()
    by_hand = trained.aside(patients(2, seed=1), "clinic-9.csv")
    assert trained.cadrisk("score", by_hand, "--study", STUDY).status == 0
    for name, n_rows in (("clinic-4.csv", 12), ("ward-1-4.csv", 190), ("ward-2-4.csv", 5)):
        send(name, n_rows)
    trained.night()
    assert trained.sql("SELECT file_name, message FROM expectation_results WHERE NOT success") == [
        ("clinic-4.csv", "It has 12 rows, where its feed has lately sent 301 to 303.")
    ]
    assert not trained.sql("FROM files ANTI JOIN expectation_results USING (file_id)")


@pytest.mark.parametrize("outcome", [True, pytest.param(False, marks=pytest.mark.slow)])
def test_a_thousand_rows_of_one_outcome_are_refused_until_accepted(trained, outcome):
    champion, alike = trained.champion, pl.lit(outcome).alias("outcome")
    scored = patients(1000, seed=1)
    trained.send("scoring", "scored.csv", scored)
    trained.send("scoring", "others.csv", patients(3000, seed=3, prefix="O"))
    trained.night()
    trained.send("training", "alike.csv", patients(1000, seed=2, prefix="A").with_columns(alike))
    trained.send("outcomes", "listed.csv", scored.select("patient_id", alike))
    assert trained.failing_night().count("of its patients have the outcome") == 2
    assert failed(trained) == [
        (name, "outcome", "critical") for name in ("alike.csv", "listed.csv")
    ]
    assert trained.champion == champion

    file_id = trained.one("SELECT file_id FROM files WHERE file_name = 'alike.csv'")
    assert trained.cadrisk("files", "accept", file_id, "--reason", "A case series.").status == 0
    assert trained.one(f"SELECT status FROM files WHERE file_id = {file_id}") == "loaded"


def test_a_list_of_events_loads_but_not_a_block_of_a_file_that_is_all_yes(trained):
    scored = patients(3000, seed=1)
    trained.send("scoring", "scored.csv", scored)
    trained.night()
    events = scored.filter(pl.col("outcome").cast(pl.Boolean)).select("patient_id", "outcome")
    assert events.height > 1000
    trained.send("outcomes", "events.csv", events)
    trained.send("outcomes", "block.csv", scored.head(1000).select("patient_id", outcome=True))
    trained.send("training", "few.csv", patients(8, seed=2, prefix="F").with_columns(outcome=True))
    trained.failing_night()
    assert failed(trained) == [("block.csv", "outcome", "critical")]


@pytest.mark.parametrize("outcome", [True, False])
def test_check_tells_that_a_first_file_of_one_outcome_would_be_refused(hospital, outcome):
    path = hospital.aside(patients(1000, seed=1).with_columns(outcome=outcome))
    checked = hospital.cadrisk("check", path, "--study", STUDY)
    assert checked.status == 1
    assert "hardly possible in 1,000 patients" in checked.out + checked.err


def loaded_and_judged(hospital, study):
    """The statuses of its files, with no training or scoring."""
    with open_run(hospital.workspace, "test") as run:
        version = night.define(run, study)
        for role in ("training", "scoring"):
            night.load(run, study, version, role)
        night.run_expectations(run, study)
    return [status for (status,) in hospital.sql("SELECT status FROM files ORDER BY file_id")]


@pytest.mark.parametrize(("days", "status"), [(20, "loaded"), (3653, "refused")])
def test_no_events_are_plausible_only_while_follow_up_is_short(hospital, days, status):
    study = "framingham"
    hospital.send("training", "a.csv", patients(500, seed=1, study=study), study)
    recruits = patients(1000, seed=2, prefix="R", study=study)
    hospital.send("training", "b.csv", recruits.with_columns(outcome=0, follow_up_days=days), study)
    assert loaded_and_judged(hospital, study) == ["loaded", status]


def test_an_optional_column_that_is_absent_fails_nothing(hospital):
    hospital.workspace.studies.joinpath(f"{STUDY}.toml").write_text(
        f'extends = "{STUDY}"\ncolumns.total_cholesterol_mg_dl.may_be_absent = true\n[outcome]\n'
    )
    mean = 'column = "total_cholesterol_mg_dl", min_value = 100'
    expect(hospital, "expect_column_mean_to_be_between", mean, 'severity = "critical"')
    hospital.send("training", "a.csv", patients(300, seed=1))
    hospital.send("scoring", "b.csv", patients(300, seed=2).drop("total_cholesterol_mg_dl"))
    assert loaded_and_judged(hospital, STUDY) == ["loaded"] * 2
    assert failed(hospital) == []


def test_an_expectation_that_cannot_be_evaluated_fails_and_quotes_no_cell(hospital, capfd, caplog):
    expect(hospital, "expect_column_mean_to_be_between", 'column = "patient_id", min_value = 1')
    hospital.send("scoring", "a.csv", patients(30, seed=1, prefix="Marker"))
    assert loaded_and_judged(hospital, STUDY) == ["loaded"]
    message = hospital.one("SELECT message FROM expectation_results WHERE NOT success")
    assert "could not be evaluated" in message
    assert "Marker" not in f"{message} {capfd.readouterr()} {caplog.text}"


def test_a_held_file_loads_once_the_expectation_is_mended(hospital):
    expect(hospital, ROW_COUNT, "min_value = 5000", 'severity = "critical"')
    hospital.send("scoring", "a.csv", patients(60, seed=1))
    assert loaded_and_judged(hospital, STUDY) == ["refused"]
    hospital.redefine("min_value = 5000", "min_value = 500")
    assert loaded_and_judged(hospital, STUDY) == ["refused"]
    hospital.redefine("min_value = 500", "min_value = 50")
    assert loaded_and_judged(hospital, STUDY) == ["loaded"]
    assert failed(hospital) == []


def test_an_own_critical_expectation_holds_a_file_back_with_no_retraining(trained):
    champion = trained.champion
    adults = 'column = "age_years", max_value = 100'
    expect(trained, "expect_column_values_to_be_between", adults, 'severity = "critical"')
    expect(trained, "expect_column_max_to_be_between", adults)
    dated = 'column = "examined_on", min_value = 2020-01-01'
    expect(trained, "expect_column_values_to_be_between", dated, 'roles = ["scoring"]')
    rows = patients(50, seed=1).with_columns(examined_on=pl.date(2024, 1, 1))
    refused = trained.cadrisk(
        "score", trained.aside(changed(rows, "P1", age_years=104)), "--study", STUDY
    )
    assert refused.status == 1
    assert "in 1 of 50 rows" in refused.err
    trained.send("scoring", "good.csv", rows.tail(20))
    trained.send("scoring", "old.csv", rows.tail(30).with_columns(examined_on=pl.date(2019, 1, 1)))
    trained.night()
    assert sorted(failed(trained)) == [
        ("old.csv", "examined_on", "warning"),
        ("on-demand.csv", "age_years", "critical"),
        ("on-demand.csv", "age_years", "warning"),
    ]
    assert "104" not in str(trained.sql("SELECT message FROM expectation_results"))
    assert trained.champion == champion
    assert trained.one("SELECT count(*) FROM scores WHERE patient_id = 'P1'") == 0

    file_id = trained.one("SELECT file_id FROM files WHERE status = 'refused'")
    trained.cadrisk("files", "accept", file_id, "--reason", "She is that old.")
    trained.night()
    assert trained.one("SELECT count(*) FROM scores WHERE patient_id = 'P1'") == 1


@pytest.mark.parametrize(
    ("kind", "kwargs", "told"),
    [
        ("expect_colum_to_exist", 'column = "sex"', "did you mean `expect_column_to_exist`"),
        ("expect_column_to_exist", 'colum = "sex"', "did you mean `column`"),
        ("expect_column_to_exist", 'column = "sexx"', "did you mean `sex`"),
        ("expect_column_values_to_be_in_set", 'column = "sex"', "value_set"),
    ],
)
def test_a_misspelt_expectation_is_a_mistake_in_the_definition(hospital, kind, kwargs, told):
    expect(hospital, kind, kwargs)
    assert told in hospital.cadrisk("study", "show", STUDY).err
    assert told in hospital.failing_night()


def test_study_show_prints_a_suite_that_great_expectations_reads(hospital):
    import great_expectations as gx

    expect(hospital, "expect_column_values_to_be_unique", 'column = "patient_id"')
    printed = json.loads(hospital.cadrisk("study", "show", STUDY, "--json").out)
    kinds = [each.expectation_type for each in gx.ExpectationSuite(**printed).expectations]
    assert (kinds[0], kinds[-1]) == (ROW_COUNT, "expect_column_values_to_be_unique")
    assert len(kinds) == len(printed["expectations"]) > 10


def test_a_long_file_is_judged_on_a_stated_sample_and_its_true_length(trained, monkeypatch):
    monkeypatch.setattr(expectations, "MAX_ROWS", 250)
    expect(trained, ROW_COUNT, "min_value = 1000")
    trained.send(
        "scoring", "long.csv", spoilt(patients(1000, seed=1), "total_cholesterol_mg_dl", 800)
    )
    trained.night()
    message = trained.one("SELECT message FROM expectation_results WHERE NOT success")
    assert message.endswith("That is of a sample of one row in 4.")


def test_only_a_night_with_a_new_file_imports_great_expectations(trained):
    def imports_it(*arguments):
        command = [
            sys.executable,
            "-X",
            "importtime",
            "-c",
            "from cad_tasks.flows.cli import *; main()",
        ]
        where = ["--workspace", trained.workspace.root]
        done = subprocess.run([*command, *arguments, *where], capture_output=True, text=True)
        assert done.returncode == 0
        return "great_expectations" in done.stderr

    path = trained.aside(patients(50, seed=1))
    assert not imports_it("check", path, "--study", STUDY)
    assert not imports_it("score", path, "--study", STUDY)
    assert imports_it("run")
    assert not imports_it("run")
