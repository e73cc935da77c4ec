"""The program that a worker process runs: one job at a time, for as long as its parent lives."""

import os
import pickle
import sys
import threading
from functools import partial
from multiprocessing.connection import Connection

from cad_tasks.core.gc_tuning import raise_gc_threshold
from cad_tasks.core.workers.jobs import Failure, attempt


def serve(parent: Connection) -> None:
    while True:
        work = attempt(partial(pickle.loads, parent.recv_bytes()))
        # Unpickling imports the libraries, which a job's time limit should not pay for.
        parent.send_bytes(b"started")
        result = work if isinstance(work, Failure) else attempt(work)
        answer = attempt(partial(pickle.dumps, result))
        parent.send_bytes(pickle.dumps(answer) if isinstance(answer, Failure) else answer)


def exit_with_parent() -> None:
    """The parent holds the other end of standard input, which closes however the parent ends."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


if __name__ == "__main__":
    raise_gc_threshold()
    threading.Thread(target=exit_with_parent, daemon=True).start()
    serve(Connection(int(sys.argv[1])))
