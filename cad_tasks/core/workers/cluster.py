"""A Dask cluster as the place where jobs run.

Jobs go to prefect-dask's client as plain functions. As Prefect tasks, each would need its worker
to reach the Prefect server, which listens on loopback.
"""

from collections.abc import Collection, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

from distributed import KilledWorker
from prefect_dask.task_runners import DaskTaskRunner

from cad_tasks.core.errors import CadriskError
from cad_tasks.core.workers.jobs import Failure, Parcel
from cad_tasks.core.workers.remote import cadrisk_job, end_idle_processes, versions

CONNECT_SECONDS = 10
# Long enough for a cluster to replace its last worker.
NO_WORKER_SECONDS = 60
# How often a wait for results asks whether anyone is left to produce them.
CHECK_SECONDS = 5


class Cluster:
    def __init__(self, address: str) -> None:
        self._address = address
        runner = DaskTaskRunner(address=address, client_kwargs={"timeout": CONNECT_SECONDS})
        with self._talking("could not be reached"), ExitStack() as cleanup:
            self._client: Any = cleanup.enter_context(runner).client
            self._cleanup = cleanup.pop_all()
        self._executor = self._client.get_executor(pure=False)

    def slots(self) -> int:
        with self._talking("was lost"):
            if not (threads := self._client.nthreads()):
                self._wait_for_a_worker()
        return max(1, sum(threads.values()))

    def submit(self, work: Parcel, timeout: float | None) -> Future[Parcel]:
        with self._talking("was lost"):
            future: Future[Parcel] = self._executor.submit(cadrisk_job, work, timeout, versions())
        return future

    def finished(self, futures: Collection[Future[Parcel]]) -> dict[Future[Parcel], Parcel]:
        while not (done := wait(futures, CHECK_SECONDS, FIRST_COMPLETED).done):
            self.slots()
        return {future: self._answer(future) for future in done}

    def close(self) -> None:
        # If the cluster is gone, its processes went with it.
        with self._cleanup, suppress(CadriskError), self._talking("was lost"):
            self._client.run(end_idle_processes, on_error="ignore")

    def _answer(self, future: Future[Parcel]) -> Parcel:
        with self._talking("was lost, or cannot run cadrisk"):
            try:
                return future.result()
            except KilledWorker:
                return Parcel.of(Failure("each Dask worker that tried it died"))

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
