"""Jobs that misbehave, in a module that worker processes can import."""

import os
import signal
import sys
import time
from multiprocessing.connection import Connection
from pathlib import Path

MARKER = "patient-marker-7Q"


def act(job):
    """Does what the job says, or else returns it."""
    if job == "hang":
        time.sleep(3600)
    if job == "die":
        os.kill(os.getpid(), signal.SIGKILL)
    if job == MARKER:
        print(job, flush=True)
        print(job, file=sys.stderr, flush=True)
        raise ValueError(f"could not convert {job}")
    return job


def process_id(_):
    return os.getpid()


def thread_counts(_):
    import polars as pl
    import sklearn  # noqa: F401  Loads OpenMP and BLAS.
    from threadpoolctl import threadpool_info

    return {pl.thread_pool_size(), *(pool["num_threads"] for pool in threadpool_info())}


def sign_and_hang(path):
    Path(path).write_text(str(os.getpid()))
    act("hang")


def die_once(path):
    if not path.exists():
        path.touch()
        act("die")
    return "survived"


def interrupt_the_answer(how):
    """Halfway through sending a large answer, the process is killed, or outstays its time limit."""

    def send_in_halves(pipe, data):
        if len(data) > 1_000_000:
            send(pipe, data[:500_000])
            act("die") if how == "die" else time.sleep(how)
            data = data[500_000:]
        send(pipe, data)

    send, Connection._send = Connection._send, send_in_halves
    return bytes(2_000_000)


def hang_once(path):
    """The first try says which Dask worker it is under, and waits to be killed with it."""
    if not path.exists():
        path.write_text(str(os.getppid()))
        act("hang")
    return "survived"


def meet(job):
    """Ends only once the other job has begun, and so only if the two run side by side."""
    mine, other = job
    mine.touch()
    while not other.exists():
        time.sleep(0.01)
    return mine.name
