"""The one lock that every writer takes. The operating system frees it when its holder dies."""

import contextlib
import os
from collections.abc import Iterator

from filelock import FileLock, Timeout

from cad_tasks.core.errors import CadriskError
from cad_tasks.core.progress import Progress
from cad_tasks.core.workspace import Workspace
from cad_tasks.warehouse.database import now


def is_locked(workspace: Workspace) -> bool:
    try:
        with FileLock(workspace.writer_lock, timeout=0):
            return False
    except Timeout:
        return True


@contextlib.contextmanager
def writer_lock(
    workspace: Workspace, command: str, wait_seconds: float, progress: Progress
) -> Iterator[None]:
    lock = FileLock(workspace.writer_lock)
    holder_note = workspace.private / "writer.txt"
    try:
        lock.acquire(timeout=0)
    except Timeout:
        holder = (holder_note.read_text() if holder_note.exists() else "") or "another writer"
        progress(f"Waiting up to {wait_seconds:g} s for {holder}")
        try:
            lock.acquire(timeout=wait_seconds)
        except Timeout:
            raise CadriskError(
                f"Gave up after waiting {wait_seconds:g} s for {holder}. Try again when it has "
                "finished, or raise `schedule.lock_wait_seconds`."
            ) from None
    try:
        holder_note.write_text(
            f"`cadrisk {command}` (process {os.getpid()}, since {now():%Y-%m-%d %H:%M} UTC)"
        )
        yield
    finally:
        lock.release()
