"""Replaces a file so that readers, and a crash, see either the old one or the new one."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a path to write. It then takes the place, and the permissions, of `path`."""
    partial = path.with_name(f".partial-{path.name}")
    partial.unlink(missing_ok=True)
    try:
        yield partial
        flush_to_disk(partial)
        if path.exists():
            _copy_permissions(path, partial)
        partial.replace(path)
        flush_to_disk(path.parent)
    finally:
        partial.unlink(missing_ok=True)


def flush_to_disk(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _copy_permissions(old: Path, new: Path) -> None:
    # An administrator may have given the file a group that this account is not in.
    with contextlib.suppress(PermissionError):
        os.chown(new, -1, old.stat().st_gid)
    # Unlike `copymode`, this carries access control lists too, but also the old times.
    shutil.copystat(old, new)
    os.utime(new)
