"""Runs a `prefect` command that ends, with its children, when whoever started it ends.

The parent holds the other end of standard input, which closes even if the parent is killed.
"""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from pathlib import Path

from cad_tasks.core.gc_tuning import raise_gc_threshold

STOP_SECONDS = 20


@contextlib.contextmanager
def child_process(
    arguments: list[str], environment: Mapping[str, str], log: Path | None = None
) -> Iterator[subprocess.Popen[bytes]]:
    """`prefect ARGUMENTS`, for the length of the block. It prints to `log`, or standard error."""
    with log.open("wb") if log else contextlib.nullcontext(sys.stderr) as output:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, *arguments],
            env=environment,
            stdin=subprocess.PIPE,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        yield process
    finally:
        try:
            process.communicate(timeout=STOP_SECONDS)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()


def _stop_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.killpg(os.getpid(), signal.SIGTERM)
    time.sleep(STOP_SECONDS)
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    # Prefect stops by sending itself SIGINT, which a script's background jobs start by ignoring.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    raise_gc_threshold()
    from prefect.cli import app

    app()
