"""What a place that runs jobs must offer, and the one that is always there: this machine."""

from collections.abc import Collection
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from typing import Protocol

from cad_tasks.core.workers.jobs import Parcel
from cad_tasks.core.workers.processes import Processes


class Site(Protocol):
    def slots(self) -> int:
        """How many jobs it can run at once."""

    def submit(self, work: Parcel, timeout: float | None) -> Future[Parcel]:
        """Start the work in a process that can be killed."""

    def finished(self, futures: Collection[Future[Parcel]]) -> dict[Future[Parcel], Parcel]:
        """Those that have an answer, with it, as soon as there is one."""

    def close(self) -> None: ...


class ThisMachine:
    def __init__(self, cores: int) -> None:
        self._cores = cores
        self._threads = ThreadPoolExecutor(cores)
        self._processes = Processes()

    def slots(self) -> int:
        return self._cores

    def submit(self, work: Parcel, timeout: float | None) -> Future[Parcel]:
        return self._threads.submit(self._processes.call, work, timeout)

    def finished(self, futures: Collection[Future[Parcel]]) -> dict[Future[Parcel], Parcel]:
        done = wait(futures, return_when=FIRST_COMPLETED).done
        return {future: future.result() for future in done}

    def close(self) -> None:
        self._processes.interrupt()
        self._threads.shutdown(cancel_futures=True)
        self._processes.close_idle()
