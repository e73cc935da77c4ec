"""Runs each job in a process that ends at its time limit, and keeps the process for the next job.

loky's processes inherit no thread and no file lock, and do not import their parent's main module.
"""

import multiprocessing
import os
import signal
import threading
import time
import warnings
from concurrent import futures
from multiprocessing import connection
from weakref import WeakSet

from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor

from cad_tasks.core.gc_tuning import raise_gc_threshold
from cad_tasks.core.workers.jobs import Failure, Pickled, attempt

# There is one process a core, so a library's own threads would only get in the way.
ONE_THREAD = {
    f"{library}_THREADS": "1"
    for library in ("OMP_NUM", "OPENBLAS_NUM", "MKL_NUM", "VECLIB_MAXIMUM", "POLARS_MAX")
}


class ProcessPool:
    """Each process has an executor to itself, since one death fails all of an executor's jobs."""

    def __init__(self, cores: int = 1) -> None:
        self._cores = cores
        self._lock = threading.Lock()
        self._idle: list[ProcessPoolExecutor] = []
        self._started: WeakSet[ProcessPoolExecutor] = WeakSet()
        self._is_closed = False

    def slots(self) -> int:
        return self._cores

    def call(self, work: Pickled, timeout: float | None) -> Pickled:
        # A death may be no fault of the job's, so it gets a second try, in a new process.
        for is_retry in (False, True):
            with self._lock:
                if self._is_closed:
                    break
                executor = self._idle.pop() if self._idle and not is_retry else _new_executor()
                self._started.add(executor)
            try:
                answer = _answer(executor, work, timeout)
            except BrokenProcessPool as death:
                if signal.SIGALRM.name in str(death):
                    return Pickled(Failure(f"stopped at the time limit of {timeout:g} seconds"))
            else:
                self._idle.append(executor)
                return answer
        return Pickled(Failure("its worker process died twice, perhaps for lack of memory"))

    def close_idle(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().shutdown(kill_workers=True)

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
        for executor in list(self._started):
            executor.shutdown(kill_workers=True)


def _answer(executor: ProcessPoolExecutor, work: Pickled, timeout: float | None) -> Pickled:
    """If a process is killed while it sends its answer, loky waits for the rest for ever.

    It holds the pipe's writing end open itself, and has no public way to close that.
    """
    processes, results = executor._processes, executor._result_queue
    future: futures.Future[Pickled] = executor.submit(_run, work, timeout)
    has_died = False
    while not futures.wait([future], timeout=1).done:
        # A second late, so that loky can first report any other death, with its signal.
        if has_died:
            results._writer.close()
        has_died = bool(connection.wait([each.sentinel for each in list(processes.values())], 0))
    return future.result()


def _new_executor() -> ProcessPoolExecutor:
    # A Dask worker is a daemon, which may have no children lest it orphan them. These see to that.
    multiprocessing.current_process().daemon = False
    # Keeps the current folder, which may be an inbox, off the import path of all that loky starts.
    os.environ["PYTHONSAFEPATH"] = "1"
    # loky replaces a process whose memory has grown, and nobody need act on that.
    warnings.filterwarnings("ignore", "A worker stopped while some jobs were given")
    return ProcessPoolExecutor(1, initializer=_initialise, initargs=[os.getpid()], env=ONE_THREAD)


def _initialise(parent: int) -> None:
    raise_gc_threshold()
    # What a library prints may quote a cell.
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, 1)
    os.dup2(nowhere, 2)
    threading.Thread(target=_exit_with, args=[parent], daemon=True).start()


def _exit_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(0)


def _run(work: Pickled, timeout: float | None) -> Pickled:
    # Unpickling imports the libraries, which a job's time limit should not pay for.
    if isinstance(function := attempt(work.load), Failure):
        return Pickled(function)
    # SIGALRM has no handler here, so the kernel ends the process even inside compiled code.
    signal.setitimer(signal.ITIMER_REAL, timeout or 0)
    answer = attempt(lambda: Pickled(function()))
    signal.setitimer(signal.ITIMER_REAL, 0)
    return Pickled(answer) if isinstance(answer, Failure) else answer
