"""A Dask cluster as the place where jobs run.

Jobs go to Dask as plain functions. As Prefect tasks, each would need its worker to reach the
Prefect server, which listens on loopback.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.metadata import version
from typing import Any

import distributed

from cad_tasks.core.errors import CadriskError
from cad_tasks.core.workers.jobs import Failure, Pickled
from cad_tasks.core.workers.processes import ProcessPool

CONNECT_SECONDS = 10
# Long enough for a cluster to replace its last worker.
NO_WORKER_SECONDS = 60
# How often a wait for a result asks whether anyone is left to produce it.
CHECK_SECONDS = 5
# A model pickled under one version of these may give other risks under another, and not say so.
MUST_MATCH = (
    *("cadrisk", "catboost", "imbalanced-learn", "lightgbm", "numpy", "polars", "scikit-learn"),
    *("scipy", "xgboost" if sys.platform == "darwin" else "xgboost-cpu"),
)

# The processes of the Dask worker that has imported this module.
_PROCESSES = ProcessPool()


class Cluster:
    def __init__(self, address: str) -> None:
        self._address = address
        connect: Any = distributed.Client
        with self._talking("could not be reached"):
            self._client = connect(address, timeout=CONNECT_SECONDS, set_as_default=False)

    def slots(self) -> int:
        with self._talking("was lost"):
            if not (threads := self._client.nthreads()):
                self._wait_for_a_worker()
        return max(1, sum(threads.values()))

    def call(self, work: Pickled, timeout: float | None) -> Pickled:
        with self._talking("was lost, or cannot run cadrisk"):
            future = self._client.submit(cadrisk_job, work, timeout, versions(), pure=False)
            while True:
                try:
                    answer: Pickled = future.result(CHECK_SECONDS)
                    return answer
                except TimeoutError:
                    self.slots()
                except distributed.KilledWorker:
                    return Pickled(Failure("each Dask worker that tried it died"))

    def close(self) -> None:
        # If the cluster is gone, its processes went with it.
        with suppress(CadriskError), self._talking("was lost"):
            self._client.run(end_idle_processes, on_error="ignore")
        self._client.close()

    def _wait_for_a_worker(self) -> None:
        try:
            self._client.wait_for_workers(1, NO_WORKER_SECONDS)
        except TimeoutError:
            raise CadriskError(
                f"The Dask cluster at {self._address} has had no worker for "
                f"{NO_WORKER_SECONDS} seconds. Start one, or empty `dask_address` in cadrisk.toml."
            ) from None

    @contextmanager
    def _talking(self, what_happened: str) -> Iterator[None]:
        """Dask has many exceptions for a broken connection, and they all call for the same step."""
        try:
            yield
        except CadriskError:
            raise
        except Exception as error:
            raise CadriskError(
                f"The Dask cluster at {self._address} {what_happened} ({type(error).__name__}). "
                "Check the scheduler, its workers and Dask's TLS settings, or empty `dask_address` "
                "in cadrisk.toml."
            ) from None


@cache
def versions() -> dict[str, str]:
    return {name: version(name) for name in MUST_MATCH}


def cadrisk_job(work: Pickled, timeout: float | None, expected: dict[str, str]) -> Pickled:
    """Runs in a Dask worker, whose threads cannot be killed, and hands the job to a process."""
    for name, wanted in expected.items():
        if (found := versions().get(name)) != wanted:
            return Pickled(Failure(f"a Dask worker has {name} {found}: install {wanted} there"))
    return _PROCESSES.call(work, timeout)


def end_idle_processes() -> None:
    """Their memory held patient rows, which should not outlast the run."""
    _PROCESSES.close_idle()
