"""A real Dask scheduler and worker processes on loopback, started as an operator would."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from distributed import Client

REPOSITORY = Path(__file__).parents[3]
PATIENCE_SECONDS = 120


@dataclass
class DaskCluster:
    address: str
    scheduler: subprocess.Popen
    # Without a nanny these are the workers themselves, and one that is killed stays dead.
    workers: list[subprocess.Popen]
    log: Path


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (answer := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return answer


@contextmanager
def dask_cluster(n_workers=2, protocol="tcp", nanny=False, environment=None):
    """Each process runs in an empty folder of its own, and knows of no Prefect server."""
    variables = {key: value for key, value in os.environ.items() if not key.startswith("PREFECT")}
    variables |= {"PYTHONPATH": str(REPOSITORY), **(environment or {})}
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        log = cleanup.enter_context((folder / "log").open("a"))

        def start(program, *options):
            on_loopback = ["--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]
            command = [sys.executable, "-m", f"distributed.cli.dask_{program}", *on_loopback]
            process = subprocess.Popen(
                [*command, "--no-dashboard", "--protocol", protocol, *options],
                cwd=tempfile.mkdtemp(dir=folder),
                env=variables,
                stdout=log,
                stderr=log,
            )
            cleanup.callback(process.wait)
            cleanup.callback(process.terminate if nanny else process.kill)
            return process

        card = folder / "scheduler.json"
        scheduler = start("scheduler", "--port", "0", "--scheduler-file", str(card))
        wait_until(lambda: card.exists() and card.read_text().rstrip().endswith("}"))
        address = json.loads(card.read_text())["address"]
        options = ["--nthreads", "1", "--nanny" if nanny else "--no-nanny"]
        workers = [start("worker", address, *options) for _ in range(n_workers)]
        if workers:
            with Client(address, set_as_default=False) as client:
                client.wait_for_workers(n_workers, PATIENCE_SECONDS)
        yield DaskCluster(address, scheduler, workers, Path(log.name))
