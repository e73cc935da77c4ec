"""`cadrisk serve` and the `prefect` command, with nothing of Prefect's set up beforehand."""

import contextlib
import os
import shlex
import shutil
import socket
import sqlite3
import subprocess
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import httpx
import polars as pl
import psutil
import pypdf
import pytest
from prefect.client.base import PrefectHttpxSyncClient

from cad_tasks.core.workspace import Workspace
from cad_tasks.flows.server.address import login_of
from cad_tasks.flows.server.child_process import STOP_SECONDS
from cad_tasks.flows.server.local import free_port, local_server
from tests.core.workers.cluster import wait_until
from tests.hospital import CADRISK, changed, patients
from tests.smtp_server import smtp_server

pytestmark = pytest.mark.slow

MARKER = "Zq7Kx9Wv3Jt5"
REPOSITORY = Path(__file__).parents[2]
# Every Python process started under it notes, and refuses, any address but loopback.
WATCHMAN = """
import os, socket, sys

def watch(event, arguments):
    if event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    host = host.decode() if isinstance(host, bytes) else host
    with open(os.environ["HOSTS_ASKED_FOR"], "a") as log:
        print(host, file=log)
    if host != "127.0.0.1":
        raise socket.gaierror("only loopback may be reached")

sys.addaudithook(watch)
"""


def api_client(url, login):
    # Prefect's own, which asks again while the server's SQLite is busy and raises at any error.
    return PrefectHttpxSyncClient(base_url=url, auth=tuple(login.split(":")), timeout=60)


@contextlib.contextmanager
def api_of(workspace):
    port = free_port()
    with local_server(workspace, port, ["--no-ui", "--no-scheduler"]):
        yield api_client(f"http://127.0.0.1:{port}/api", login_of(workspace))


class Served:
    def __init__(self, hospital, process, environment):
        self.process = process
        exports = hospital.shell("env", env=environment).out.splitlines()
        self.environment = environment | dict(
            shlex.split(line)[1].split("=", 1) for line in exports
        )
        self.api = api_client(
            self.environment["PREFECT_API_URL"], self.environment["PREFECT_API_AUTH_STRING"]
        )

    def prefect(self, *arguments, cwd=None):
        command = [CADRISK.with_name("prefect"), "--no-prompt", *arguments]
        return subprocess.run(command, env=self.environment, cwd=cwd, timeout=900).returncode

    def deployment(self, name, *parameters):
        options = [part for parameter in parameters for part in ("--param", parameter)]
        return self.prefect("deployment", "run", name, *options, "--watch", "--watch-interval", "1")


@contextlib.contextmanager
def serving(hospital, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(WATCHMAN)
    ours = ("PREFECT_", "DO_NOT_TRACK")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(ours)}
    environment |= {
        "PYTHONPATH": str(tmp_path),
        "HOSTS_ASKED_FOR": str(tmp_path / "hosts"),
        "PREFECT_WORKER_QUERY_SECONDS": "1",
    }
    with (
        (tmp_path / "serve.log").open("w") as log,
        hospital.start("serve", env=environment, stderr=log) as process,
    ):
        try:
            assert "The schedule is running" in process.stdout.readline()
            yield Served(hospital, process, environment)
        finally:
            children = psutil.Process(process.pid).children(recursive=True)
            process.terminate()
            process.communicate()
    assert process.returncode == 0
    assert psutil.wait_procs(children, timeout=30)[1] == []
    # An SMTP client looks up its own name to greet the server with.
    assert set((tmp_path / "hosts").read_text().split()) - {socket.gethostname()} == {"127.0.0.1"}


def test_deployments_run_and_no_patient_value_leaves_the_workspace(trained, tmp_path, public_data):
    rows = changed(patients(60, seed=1), "P1", patient_id=MARKER).cast({"age_years": pl.String})
    marked = changed(rows, "P2", age_years=MARKER)
    trained.send("scoring", "good.csv", marked)
    with smtp_server(tmp_path) as mailbox:
        trained.mail_through(mailbox.settings, f"[schedule]\nport = {free_port()}\n")
        with serving(trained, tmp_path) as served:
            assert served.deployment("cad-nightly/scheduled") == 0
            assert trained.one(f"SELECT count(*) FROM scores WHERE patient_id = '{MARKER}'") == 1
            assert trained.one("SELECT value FROM quarantine") == MARKER

            inbox = trained.workspace.inbox / "heart"
            marked.write_csv(inbox / "scoring" / "no-header.csv", include_header=False)
            trained.send("training", "all-bad.csv", rows.with_columns(chest_pain=pl.lit(MARKER)))
            (inbox / "scoring" / "broken.parquet").write_bytes(b"PAR1" + MARKER.encode() * 9)
            assert served.deployment("cad-nightly/scheduled") == 1

            file = trained.aside(changed(marked, MARKER, chest_pain="typical", age_years="99"))
            assert served.deployment("cad-score/on-demand", "study=heart", f"path={file}") == 0
            assert trained.one("SELECT max(age_years) FROM heart_scores") == 99

            papers = (f"data={public_data}", "papers=three-models", "quick=true")
            assert served.deployment("cad-replicate/on-demand", *papers) == 0
            assert trained.one("SELECT count(DISTINCT protocol) FROM replications") == 2

            assert httpx.post(f"{served.api.base_url}flow_runs/filter").status_code == 401
            tasks = {task["name"] for task in served.api.post("task_runs/filter").json()}
            assert {"heart: load the scoring files", "heart: score"} < tasks
            artifacts = served.api.post("artifacts/filter").json()
            assert {artifact["key"] for artifact in artifacts} >= {"night", "score", "replication"}

    assert len(mailbox.messages) == 2
    assert MARKER not in everything_that_travels(trained, tmp_path, mailbox)


def everything_that_travels(hospital, tmp_path, mailbox):
    home, reports = hospital.workspace.prefect_home, hospital.workspace.reports
    with contextlib.closing(sqlite3.connect(home / "prefect.db")) as database:
        texts = list(database.iterdump())
    assert any("good.csv" in text for text in texts)
    texts += [path.read_text() for path in (tmp_path / "serve.log", home / "server.log")]
    texts += [path.read_text() for path in reports.rglob("*.html")]
    texts += [
        page.extract_text()
        for path in reports.rglob("*.pdf")
        for page in pypdf.PdfReader(path).pages
    ]
    texts += [
        f"{message['Subject']} {message.get_body().get_content()}" for message in mailbox.messages
    ]
    texts += [repr(hospital.sql(f"FROM {view}")) for view in ("runs", "files", "audit", "verdicts")]
    return "\n".join([*texts, hospital.cadrisk("status").out])


def test_the_schedule_follows_the_settings_and_missed_nights_make_one_run(trained, tmp_path):
    trained.configure(f'[schedule]\nport = {free_port()}\nhour = 4\ntime_zone = "Asia/Tehran"\n')
    with serving(trained, tmp_path) as served:
        nightly = served.api.get("deployments/name/cad-nightly/scheduled").json()
        (clock,) = (each["schedule"] for each in nightly["schedules"])
        assert (clock["cron"], clock["timezone"]) == ("0 4 * * *", "Asia/Tehran")

        missed = [
            served.api.post(
                f"deployments/{nightly['id']}/create_flow_run",
                json={
                    "state": {
                        "type": "SCHEDULED",
                        "state_details": {"scheduled_time": due.isoformat()},
                    }
                },
            ).json()["id"]
            for due in (datetime.now(UTC) - timedelta(days=days) for days in (3, 2, 1))
        ]
        assert final_states(served, missed) == ["Skipped", "Skipped", "Completed"]
        assert trained.one("SELECT count(*) FROM runs") == 2

        served.environment["TZ"] = "America/Lima"
        assert served.prefect("deploy", "--all", cwd=REPOSITORY) == 0
        nightly = served.api.get("deployments/name/cad-nightly/scheduled").json()
        (clock,) = (each["schedule"] for each in nightly["schedules"])
        assert (clock["cron"], clock["timezone"]) == ("0 2 * * *", "America/Lima")


def final_states(served, flow_run_ids):
    for _ in range(600):
        states = [served.api.get(f"flow_runs/{run}").json()["state"] for run in flow_run_ids]
        if all(state["type"] in ("COMPLETED", "FAILED", "CRASHED") for state in states):
            break
        time.sleep(1)
    return [state["name"] for state in states]


def test_serve_in_a_scripts_background_takes_its_children_with_it_when_killed(trained):
    trained.configure(f"[schedule]\nport = {free_port()}\n")
    environment = {name: value for name, value in os.environ.items() if "PREFECT" not in name}
    in_background = ["sh", "-c", '"$@" & wait', "script"]
    with trained.start("serve", prefix=in_background, env=environment, stderr=None) as script:
        assert "The schedule is running" in script.stdout.readline()
        (serve,) = psutil.Process(script.pid).children()
        children = serve.children(recursive=True)
        # By then the worker has put its own handlers in place.
        pools = Served(trained, script, environment).api
        wait_until(lambda: pools.post("work_pools/cadrisk/workers/filter").json())
        serve.kill()
    _, left = psutil.wait_procs(children, timeout=STOP_SECONDS - 2)
    assert [each for each in left if each.status() != psutil.STATUS_ZOMBIE] == []


def test_prefects_database_forgets_old_runs(hospital, monkeypatch):
    monkeypatch.setenv("PREFECT_SERVER_SERVICES_DB_VACUUM_LOOP_SECONDS", "1")
    with api_of(hospital.workspace) as api:
        flow = api.post("flows/", json={"name": "cad-nightly"}).json()["id"]
        for name in ("recent", "old"):
            state = {"type": "COMPLETED"}
            api.post("flow_runs/", json={"flow_id": flow, "name": name, "state": state})
        with sqlite3.connect(hospital.workspace.prefect_home / "prefect.db", timeout=60) as stored:
            for name, days in (("recent", 89), ("old", 91)):
                ended = f"{datetime.now(UTC) - timedelta(days=days):%Y-%m-%d %H:%M:%S.%f}"
                stored.execute("UPDATE flow_run SET end_time = ? WHERE name = ?", (ended, name))
        wait_until(lambda: api.post("flow_runs/count").json() < 2)
        assert [run["name"] for run in api.post("flow_runs/filter").json()] == ["recent"]


def test_the_documented_backup_keeps_the_secret_block(hospital, tmp_path):
    page = (REPOSITORY / "docs" / "operations.md").read_text()
    script = page.partition("## Back up")[2].split("```")[1].removeprefix("sh")
    workspace = Workspace(shutil.copytree(hospital.workspace.root, tmp_path / "cadrisk"))
    with api_of(workspace) as api:
        kind = api.get("block_types/slug/secret").json()["id"]
        of_kind = {"block_schemas": {"block_type_id": {"any_": [kind]}}}
        schema = api.post("block_schemas/filter", json=of_kind).json()[0]["id"]
        block = {"name": "smtp", "block_type_id": kind, "block_schema_id": schema}
        api.post("block_documents/", json=block | {"data": {"value": "correct horse"}})
        subprocess.run(
            ["sh", "-ec", script.replace("/srv", str(tmp_path))], cwd=tmp_path, check=True
        )

    shutil.rmtree(workspace.root)
    subprocess.run(["tar", "-xpzf", "cadrisk-backup.tar.gz"], cwd=tmp_path, check=True)
    with api_of(workspace) as api:
        found = api.get("block_types/slug/secret/block_documents/name/smtp?include_secrets=true")
        assert found.json()["data"] == {"value": "correct horse"}
