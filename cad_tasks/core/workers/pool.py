"""Spreads jobs over this machine's cores or a Dask cluster, by one interface."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from itertools import islice
from typing import TypeVar

from cad_tasks.core.errors import CadriskError
from cad_tasks.core.settings import Compute
from cad_tasks.core.workers.jobs import Failure, Job, Parcel, Result, attempt
from cad_tasks.core.workers.site import Site, ThisMachine

__all__ = ["Failure", "Workers", "open_workers"]

Tag = TypeVar("Tag")

# Batches in memory at once on this machine, so that scoring needs no more of it on more cores.
MAX_BATCHES = 4


class Workers:
    """Functions and jobs must pickle. Jobs are drawn from their iterable only as they start."""

    def __init__(self, compute: Compute, cleanup: ExitStack) -> None:
        self._compute = compute
        self._cleanup = cleanup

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
        spread = self._stream_on_site if self._compute.dask_address else self._stream_on_threads
        for result in spread(function, batches):
            if isinstance(result, Failure):
                raise CadriskError(result.problem)
            yield result

    def _as_finished(
        self,
        function: Callable[[Job], Result],
        waiting: Iterator[tuple[Tag, Job]],
        timeout: float | None,
    ) -> Iterator[tuple[Tag, Result | Failure]]:
        running: dict[Future[Parcel], Tag] = {}
        while True:
            for tag, job in waiting:
                running[self._submit(function, job, timeout)] = tag
                if len(running) >= self._site.slots():
                    break
            if not running:
                return
            for future, answer in self._site.finished(running).items():
                yield running.pop(future), answer.open()

    def _stream_on_threads(
        self, function: Callable[[Job], Result], batches: Iterable[Job]
    ) -> Iterator[Result | Failure]:
        # Scoring is done in Polars and NumPy, which release the GIL: a process would only add
        # its start-up and the copying.
        width = min(self._cores, MAX_BATCHES)
        with ThreadPoolExecutor(width) as threads:
            started = (threads.submit(attempt, partial(function, batch)) for batch in batches)
            for future in _ahead(started, width):
                yield future.result()

    def _stream_on_site(
        self, function: Callable[[Job], Result], batches: Iterable[Job]
    ) -> Iterator[Result | Failure]:
        started = (self._submit(function, batch, None) for batch in batches)
        for future in _ahead(started, self._site.slots()):
            yield self._site.finished([future])[future].open()

    def _submit(
        self, function: Callable[[Job], Result], job: Job, timeout: float | None
    ) -> Future[Parcel]:
        return self._site.submit(Parcel.of(partial(function, job)), timeout)

    @cached_property
    def _cores(self) -> int:
        from joblib import cpu_count  # Unlike `os`, it knows a container's share of the cores.

        return self._compute.cores or int(cpu_count())

    @cached_property
    def _site(self) -> Site:
        site: Site
        if self._compute.dask_address:
            from cad_tasks.core.workers.cluster import Cluster

            site = Cluster(self._compute.dask_address)
        else:
            site = ThisMachine(self._cores)
        self._cleanup.callback(site.close)
        return site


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
