"""Runs each job in a process that can be killed, and keeps the process for the next job.

These are plain subprocesses, because the pools built on `multiprocessing` cannot start inside a
Dask worker, which is a daemon. A subprocess also inherits no thread and no file lock, and does
not import its parent's main module again.
"""

import os
import subprocess
import sys
import threading
from multiprocessing import Pipe

from cad_tasks.core.workers.jobs import Failure, Parcel

START_SECONDS = 300
# There is one process a core, so a library's own threads would only get in the way.
ONE_THREAD = dict.fromkeys(
    (
        "OMP_NUM_THREADS",
        "OPENBLAS_NUM_THREADS",
        "MKL_NUM_THREADS",
        "VECLIB_MAXIMUM_THREADS",
        "POLARS_MAX_THREADS",
    ),
    "1",
)


class _Process:
    def __init__(self) -> None:
        self._connection, theirs = Pipe()
        with theirs:
            self._process = subprocess.Popen(
                # -P keeps the current folder, which may be an inbox, off the import path.
                [sys.executable, "-P", "-m", "cad_tasks.core.workers.serve", str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                env=os.environ | ONE_THREAD | {"PYTHONPATH": os.pathsep.join(sys.path)},
                stdin=subprocess.PIPE,
                # What a library prints may quote a cell.
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )

    def call(self, work: Parcel, timeout: float | None) -> Parcel:
        self._connection.send_bytes(work.content)
        self._receive(START_SECONDS)
        return Parcel(self._receive(timeout))

    def kill(self) -> None:
        self._process.kill()

    def close(self) -> None:
        self.kill()
        self._process.communicate()
        self._connection.close()

    def _receive(self, timeout: float | None) -> bytes:
        if not self._connection.poll(timeout):
            raise TimeoutError(f"stopped at the time limit of {timeout:g} seconds")
        return self._connection.recv_bytes()


class Processes:
    """As many worker processes as there are threads calling at once, each started when needed."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[_Process] = []
        self._busy: set[_Process] = set()
        self._closed = False

    def call(self, work: Parcel, timeout: float | None) -> Parcel:
        """The work's result, or a `Failure`."""
        problem = "its worker process died twice, perhaps for lack of memory"
        # A death may be no fault of the job's, so it gets a second try, in a new process.
        for fresh in (False, True):
            if not (process := self._take(fresh)):
                break
            try:
                answer = process.call(work, timeout)
            except (EOFError, OSError) as error:
                self._discard(process)
                if isinstance(error, TimeoutError):
                    problem = str(error)
                    break
            else:
                self._keep(process)
                return answer
        return Parcel.of(Failure(problem))

    def close_idle(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop().close()

    def interrupt(self) -> None:
        """End the calls in progress, and start no more."""
        with self._lock:
            self._closed = True
            for process in self._busy:
                process.kill()

    def _take(self, fresh: bool) -> _Process | None:
        with self._lock:
            if self._closed:
                return None
            process = self._idle.pop() if self._idle and not fresh else _Process()
            self._busy.add(process)
            return process

    def _keep(self, process: _Process) -> None:
        with self._lock:
            self._busy.remove(process)
            self._idle.append(process)

    def _discard(self, process: _Process) -> None:
        with self._lock:
            self._busy.remove(process)
        process.close()
