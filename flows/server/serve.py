"""Runs the schedule: a Prefect server, a worker, and the deployments of `prefect.yaml`."""

import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

import yaml
from filelock import Timeout

from cad_tasks import SHIPPED
from cad_tasks.core.errors import CadriskError
from cad_tasks.core.progress import Progress
from cad_tasks.core.settings import Schedule, read_settings
from cad_tasks.core.workspace import Workspace

from . import address
from .child_process import child_process
from .local import free_port, local_server, require_answer

Variables = dict[str, str]


def serve(workspace: Workspace, progress: Progress, ready: Callable[[Variables], None]) -> None:
    """Run until interrupted or terminated, and raise if the server or the worker stops first."""
    schedule = read_settings(workspace.settings).schedule
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    children = {}
    with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as running:
        variables = address.hospital_variables(workspace)
        if variables is None:
            port = _claim_port(workspace, schedule.port, running)
            variables = address.own_variables(workspace, port)
            progress(f"Starting the Prefect server on port {port}")
            children["server"] = running.enter_context(local_server(workspace, port, []))
        os.environ.update(variables)
        require_answer()
        progress("Applying the deployments")
        pool = _deploy(workspace, schedule)
        worker = ["worker", "start", "--pool", pool, "--install-policy", "never"]
        # By default it looks for work every ten seconds, which is longer than most scoring takes.
        environment = {"PREFECT_WORKER_QUERY_SECONDS": "2", **os.environ}
        children["worker"] = running.enter_context(child_process(worker, environment))
        ready(variables)
        while not (
            stopped := [name for name, child in children.items() if child.poll() is not None]
        ):
            time.sleep(1)
        raise CadriskError(f"The Prefect {stopped[0]} stopped, so the schedule is not running.")


def local_zone() -> dict[str, str]:
    """The step of `prefect.yaml` that tells a schedule this machine's time zone."""
    return {"zone": Schedule().zone.key}


def _claim_port(workspace: Workspace, preferred: int, running: contextlib.ExitStack) -> int:
    record = workspace.prefect_home / "port"
    try:
        running.enter_context(address.serve_lock(workspace).acquire(timeout=1))
    except Timeout:
        raise CadriskError("`cadrisk serve` is already running for this workspace.") from None
    port = free_port(preferred)
    record.write_text(str(port))
    running.callback(record.unlink)
    return port


def _deploy(workspace: Workspace, schedule: Schedule) -> str:
    """Apply `prefect.yaml` with this workspace's hour and zone. Returns the work pool's name."""
    project = yaml.safe_load((SHIPPED / "prefect.yaml").read_text("utf-8"))
    for deployment in project["deployments"]:
        deployment["parameters"] = {"workspace": str(workspace.root)}
        for clock in deployment.get("schedules", []):
            clock.update(cron=f"0 {schedule.hour} * * *", timezone=schedule.zone.key)
    pool: dict[str, Any] = project["deployments"][0]["work_pool"]
    _make_work_pool(pool["name"])
    (workspace.prefect_home / "prefect.yaml").write_text(yaml.safe_dump(project), "utf-8")
    deploy = subprocess.run(
        [sys.executable, "-P", "-m", "prefect", "--no-prompt", "deploy", "--all"],
        cwd=workspace.prefect_home,
        capture_output=True,
        text=True,
    )
    if deploy.returncode:
        raise CadriskError(f"`prefect deploy` failed:\n{deploy.stdout}{deploy.stderr}")
    return str(pool["name"])


def _make_work_pool(name: str) -> None:
    """Through the client, as `prefect work-pool create` contacts GitHub."""
    from prefect import get_client
    from prefect.client.schemas.actions import WorkPoolCreate
    from prefect.exceptions import ObjectAlreadyExists
    from prefect.workers.process import ProcessWorker

    template = ProcessWorker.get_default_base_job_template()
    with get_client(sync_client=True) as client, contextlib.suppress(ObjectAlreadyExists):
        client.create_work_pool(
            WorkPoolCreate(name=name, type="process", base_job_template=template)
        )
