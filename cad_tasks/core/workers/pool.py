"""Spreads jobs over this machine's cores or a Dask cluster, by one interface."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property, partial
from itertools import islice
from typing import Protocol, TypeVar

import polars as pl

from cad_tasks.core.errors import CadriskError
from cad_tasks.core.settings import Compute
from cad_tasks.core.workers.jobs import Failure, Job, Pickled, Result, attempt

__all__ = ["Failure", "Workers", "open_workers"]

Tag = TypeVar("Tag")

# Batches in memory at once on this machine, so that scoring needs no more of it on more cores.
MAX_BATCHES = 4
# One thread waits for each running job. They start as needed.
MAX_RUNNING_JOBS = 1024


class Backend(Protocol):
    def slots(self) -> int:
        """How many jobs it can run at once."""

    def call(self, work: Pickled, timeout: float | None) -> Pickled:
        """The work's result or its `Failure`, from a process that ends at the time limit."""


class Workers:
    """Functions and jobs must pickle. Jobs are drawn from their iterable only as they start."""

    def __init__(self, compute: Compute, cleanup: ExitStack) -> None:
        self._compute = compute
        self._cleanup = cleanup
        self._waiters = cleanup.enter_context(ThreadPoolExecutor(MAX_RUNNING_JOBS))

    def as_finished(
        self, function: Callable[[Job], Result], jobs: Iterable[Job], timeout: float | None
    ) -> Iterator[tuple[Job, Result | Failure]]:
        """Each job with its result, as it ends. One that outlasts `timeout` seconds is killed."""
        return self._as_finished(function, ((job, job) for job in jobs), timeout)

    def run(
        self, function: Callable[[Job], Result], jobs: Iterable[Job], timeout: float | None
    ) -> Iterator[Result | Failure]:
        """The results in the order of the jobs. A slow job does not hold up those after it."""
        early: dict[int, Result | Failure] = {}
        turn = 0
        for number, result in self._as_finished(function, enumerate(jobs), timeout):
            early[number] = result
            while turn in early:
                yield early.pop(turn)
                turn += 1

    def stream(self, function: Callable[[Job], Result], batches: Iterable[Job]) -> Iterator[Result]:
        """The results in order, with few batches in memory at once. A failure is raised."""
        if self._compute.dask_address:
            width = self._backend.slots()
            started = (self._submit(function, batch, None) for batch in batches)
        else:
            # Scoring is done in Polars and NumPy, which release the GIL: a process would only add
            # its start-up and the copying.
            width = min(self._cores, MAX_BATCHES)
            threads = self._cleanup.enter_context(ThreadPoolExecutor(width))
            started = (threads.submit(attempt, partial(function, batch)) for batch in batches)
        for future in _ahead(started, width):
            if isinstance(result := future.result(), Failure):
                raise CadriskError(result.problem)
            yield result

    def _as_finished(
        self,
        function: Callable[[Job], Result],
        waiting: Iterator[tuple[Tag, Job]],
        timeout: float | None,
    ) -> Iterator[tuple[Tag, Result | Failure]]:
        running: dict[Future[Result | Failure], Tag] = {}
        while True:
            for tag, job in waiting:
                running[self._submit(function, job, timeout)] = tag
                if len(running) >= self._backend.slots():
                    break
            if not running:
                return
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future.result()

    def _submit(
        self, function: Callable[[Job], Result], job: Job, timeout: float | None
    ) -> Future[Result | Failure]:
        backend, work = self._backend, Pickled(partial(function, job))
        return self._waiters.submit(lambda: backend.call(work, timeout).load())

    @cached_property
    def _cores(self) -> int:
        # Unlike `os`, Polars knows a container's share of the cores.
        return self._compute.cores or pl.thread_pool_size()

    @cached_property
    def _backend(self) -> Backend:
        if self._compute.dask_address:
            from cad_tasks.core.workers.cluster import Cluster

            return self._cleanup.enter_context(closing(Cluster(self._compute.dask_address)))
        from cad_tasks.core.workers.processes import ProcessPool

        return self._cleanup.enter_context(closing(ProcessPool(self._cores)))


@contextmanager
def open_workers(compute: Compute) -> Iterator[Workers]:
    """Workers that start when first used, and are all stopped on the way out."""
    with ExitStack() as cleanup:
        yield Workers(compute, cleanup)


def _ahead(futures: Iterator[Future[Result]], count: int) -> Iterator[Future[Result]]:
    """The same futures, with `count` more already started when each is handed over."""
    started = deque(islice(futures, count))
    for future in futures:
        started.append(future)
        yield started.popleft()
    yield from started
