"""Each fault is caused for real, and none may lose anything."""

import os
import shutil
import signal
import subprocess

import duckdb
import polars as pl
import pytest
from prefect import get_client

from cad_tasks.pipeline.writer import open_run
from cad_tasks.report import write
from tests.hospital import Hospital, patients

TONIGHT = patients(40, seed=1)
MORE = patients(200, seed=2, prefix="M")
EVERY_SCORE = "SELECT file_name, row_number, model_id, risk, reason_1 FROM scores ORDER BY ALL"


def read_until(process, words):
    assert any(words in line for line in process.stderr), f"the run never said: {words}"


@pytest.mark.slow
def test_killed_at_each_stage_a_night_ends_as_an_unbroken_one(trained, tmp_path):
    trained.send("training", "more.csv", MORE)
    trained.send("scoring", "large.csv", patients(600_000, seed=3, prefix="L"))
    unbroken = Hospital(shutil.copytree(trained.workspace.root, tmp_path / "unbroken"))
    unbroken.night()

    stages = (
        "(training)",
        "cross-validated 1 of",
        "fitting and",
        "rows read",
        " scored",
        "writing the",
    )
    for words in stages:
        with trained.start("run") as process:
            read_until(process, words)
            process.kill()
        assert process.returncode == -signal.SIGKILL
        assert trained.one("SELECT count(*) FROM scores") in (0, 600_000)
    assert trained.shell("run").status == 0

    assert trained.sql(EVERY_SCORE) == unbroken.sql(EVERY_SCORE)
    statuses = [status for (status,) in trained.sql("SELECT status FROM runs ORDER BY run_id")]
    assert statuses == ["completed", *["failed"] * len(stages), "completed"]
    assert "600,000" in trained.report()
    assert len(list(trained.workspace.cells.iterdir())) == 3
    with get_client(sync_client=True) as prefect:
        killed = trained.sql("SELECT flow_run_id FROM store.runs WHERE status = 'failed'")
        assert {prefect.read_flow_run(run).state_name for (run,) in killed} == {"Crashed"}


@pytest.mark.slow
@pytest.mark.parametrize("command", ["run", "score"])
def test_sigterm_stops_a_command_at_once_and_loses_nothing(trained, command):
    path = trained.send("scoring", "large.csv", patients(600_000, seed=3, prefix="L"))
    arguments = [path, "--study", "heart", "--out", path.parents[4] / "out.parquet"]
    for words in ("rows read", "(scoring)", " scored"):
        with trained.start(command, *arguments * (command == "score")) as process:
            read_until(process, words)
            process.terminate()
            assert "unexpected" not in process.communicate()[1]
        assert process.returncode == 130
        last = trained.one("SELECT status, problems FROM runs ORDER BY run_id DESC LIMIT 1")
        assert last == ("failed", "It was interrupted.")
    trained.night()
    assert trained.one("SELECT count(*) FROM scores") == 600_000
    assert trained.verdict[0] == "use"


def test_what_a_user_has_put_among_the_private_files_stays(trained):
    workspace = trained.workspace
    theirs = [workspace.model_file(2), workspace.models / "notes.txt", workspace.cells / "notes"]
    for path in theirs:
        path.write_text("mine")
    assert trained.cadrisk("models", "promote", "2", "--study", "heart").status != 0
    with open_run(workspace, "crash") as run:
        (orphan := workspace.model_file(run.new_model_id())).write_text("never committed")
    assert not orphan.exists()
    assert (
        trained.cadrisk("models", "promote", "logistic_regression", "--study", "heart").status == 0
    )
    assert [path.read_text() for path in theirs] == ["mine"] * 3


@pytest.fixture
def small_disk(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=60m", "none", disk]).returncode:
        pytest.skip("mounting a small disk needs root")
    yield disk
    subprocess.run(["umount", "--lazy", disk], check=True)


@pytest.mark.slow
@pytest.mark.parametrize("free_bytes", [0, 300_000, 6_000_000])
def test_a_full_disk_is_named_and_loses_nothing(trained, small_disk, free_bytes):
    hospital = Hospital(shutil.copytree(trained.workspace.root, small_disk / "workspace"))
    hospital.send("scoring", "a.csv", patients(40_000, seed=1))
    filler = small_disk / "filler"
    filler.write_bytes(bytes(shutil.disk_usage(small_disk).free - free_bytes))

    full = hospital.shell("run")
    assert (full.status, "No space left on device" in full.err) == (1, True)
    assert hospital.champion == (1, "blend")

    filler.unlink()
    hospital.night()
    assert hospital.one("SELECT count(*), count(DISTINCT patient_id) FROM scores") == (
        40_000,
        40_000,
    )


@pytest.mark.slow
def test_an_unreadable_file_fails_every_night_until_it_can_be_read(trained):
    locked = trained.send("scoring", "locked.csv", TONIGHT)
    trained.send("scoring", "open.csv", MORE)
    locked.chmod(0)
    # Root reads anything, unless it gives that right up.
    mortal = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)

    for _ in range(2):
        result = trained.shell("run", prefix=mortal)
        assert (result.status, "scoring file: Permission denied" in result.err) == (1, True)
    assert "locked.csv" in trained.shell("status", prefix=mortal).out
    assert trained.one("SELECT count(*) FROM scores") == 200
    locked.chmod(0o600)
    trained.night()
    assert trained.one("SELECT count(*) FROM scores") == 240


@pytest.mark.slow
def test_without_pango_the_scores_and_the_html_still_go_out(trained, tmp_path):
    trained.night(documents=True)
    trained.send("scoring", "a.csv", TONIGHT)
    # The loader takes the first file of that name, and this one is no library.
    for name in ("libpango-1.0.so.0", "libpango-1.0.so"):
        (tmp_path / name).write_bytes(b"")
    result = trained.shell("run", env=os.environ | {"LD_LIBRARY_PATH": str(tmp_path)})

    assert (result.status, "libpango" in result.err) == (1, True)
    assert trained.one("SELECT count(*) FROM scores") == 40
    reports = trained.workspace.reports / "heart"
    # Their links to other pages start from different folders.
    latest, own = trained.report(), (reports / "run-3" / "report.html").read_text()
    assert latest.replace("../", "") == own.replace("../", "")
    assert not (reports / "latest.pdf").exists()


def test_a_report_that_cannot_be_drawn_gives_way_to_one_that_says_so(trained, monkeypatch):
    real = write.night_page
    monkeypatch.setattr(
        write,
        "night_page",
        lambda facts, verdict: 1 / 0 if facts.champion else real(facts, verdict),
    )
    trained.failing_night(documents=True)
    assert trained.verdict[0] == "do_not_use"
    assert "ZeroDivisionError" in trained.report()


def test_a_missing_database_is_not_replaced_by_an_empty_one(trained):
    trained.workspace.database.unlink()
    assert "warehouse.duckdb is missing" in trained.failing_night()
    shutil.copyfile(trained.workspace.snapshot, trained.workspace.database)
    assert trained.cadrisk("score", trained.aside(TONIGHT), "--study", "heart").status == 0
    assert trained.champion == (1, "blend")


@pytest.mark.slow
def test_a_prefect_server_that_refuses_the_login_is_named(hospital):
    result = hospital.shell("run", env=os.environ | {"PREFECT_API_AUTH_STRING": "cadrisk:wrong"})
    assert (result.status, "PREFECT_API_AUTH_STRING" in result.err) == (1, True)


def cut_short(path):
    path.write_bytes(path.read_bytes()[:100])


@pytest.mark.parametrize("damage", [os.unlink, cut_short])
def test_a_damaged_model_is_rebuilt_and_scores_as_it_did(trained, damage):
    before = trained.cadrisk("score", trained.aside(TONIGHT), "--study", "heart").csv["risk"]
    damage(trained.workspace.model_file(1))
    trained.send("scoring", "a.csv", TONIGHT.with_columns(pl.col("patient_id") + "b"))
    trained.night(documents=damage is cut_short)

    after = trained.sql("SELECT risk FROM scores WHERE model_id = 2 ORDER BY row_number")
    assert [risk for (risk,) in after] == before.to_list()
    assert "rebuilt" in trained.one("SELECT decision FROM models WHERE is_champion")
    assert damage is os.unlink or "rebuilt" in trained.report()


def test_when_every_fit_is_stopped_the_champion_scores_and_the_next_night_tries_again(trained):
    trained.configure("fit_timeout_seconds = 0.001\n")
    trained.send("training", "more.csv", MORE)
    trained.send("scoring", "a.csv", TONIGHT)
    assert "failed to run" in trained.failing_night()
    assert trained.one("SELECT count(*), max(model_id) FROM scores") == (40, 1)
    assert "stopped" in trained.one("SELECT problem FROM leaderboard WHERE run_id = 2")
    assert trained.verdict[0] == "caution"

    trained.configure("")
    trained.night()
    assert trained.champion == (2, "blend")


def test_a_second_writer_waits_up_to_its_limit_and_says_for_what(trained):
    trained.configure("[schedule]\nlock_wait_seconds = 0.2\n")
    with open_run(trained.workspace, "forget"):
        result = trained.cadrisk("files", "withdraw", 1)
        assert trained.cadrisk("status").status == 0
    assert result.status == 1
    assert "Waiting up to 0.2 s for `cadrisk forget`" in result.err
    assert trained.one("SELECT status FROM files") == "loaded"


@pytest.mark.slow
def test_two_runs_take_turns_while_an_analyst_opens_the_snapshot(trained):
    trained.send("training", "more.csv", MORE)
    trained.send("scoring", "a.csv", TONIGHT)
    with trained.start("run") as first:
        read_until(first, "cross-validating")
        first.send_signal(signal.SIGSTOP)
        with (
            trained.start("run") as second,
            duckdb.connect(trained.workspace.snapshot, read_only=True) as analyst,
        ):
            read_until(second, "Waiting up to")
            first.send_signal(signal.SIGCONT)
            first.communicate(), second.communicate()
            assert analyst.execute("SELECT count(*) FROM runs").fetchone() == (1,)
    assert (first.returncode, second.returncode) == (0, 0)
    assert trained.one("SELECT count(*) FROM scores") == 40
