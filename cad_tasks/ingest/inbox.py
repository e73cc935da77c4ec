"""Which files of an inbox folder are whole and can be loaded."""

import hashlib
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

# A file that nobody holds open, and that has not changed for this long, is whole.
QUIET_SECONDS = 1.0

_PASSED_OVER_PREFIXES = (".", "~", "__macosx")
_PASSED_OVER_SUFFIXES = (
    *(".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload", ".download", ".uploading"),
    *(".lock", ".lck", ".swp", "~", "thumbs.db", "desktop.ini", ":zone.identifier"),
)


@dataclass(frozen=True)
class Inbox:
    ready: list[Path]  # oldest first
    still_being_written: list[Path]


class _State(NamedTuple):
    modified: int
    # Unlike the modification time, this is not set back by a copy that preserves times.
    changed: int
    size: int
    inode: int

    @classmethod
    def of(cls, path: Path) -> "_State":
        stat = path.stat()
        return cls(stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size, stat.st_ino)


def stamp_of(path: Path) -> str:
    """Changes whenever the file's content may have, and costs no reading."""
    return ":".join(map(str, _State.of(path)))


def sha256_of(path: Path) -> str:
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def inbox_files(folder: Path) -> list[Path]:
    """Every file that is not passed over, whole or not."""
    return sorted(_states(folder))


def waiting_files(folder: Path) -> Inbox:
    """Watch the whole folder at once, for a second at most, and only if something is that new."""
    before = _states(folder)
    if not before:
        return Inbox([], [])
    age = time.time() - max(state.changed for state in before.values()) / 1e9
    time.sleep(min(max(QUIET_SECONDS - age, 0), QUIET_SECONDS))
    held_open = _open_for_writing()
    after = _states(folder)
    paths = sorted(after, key=lambda path: (after[path].modified, path))
    busy = {p for p in paths if after[p] != before.get(p) or str(p.resolve()) in held_open}
    return Inbox([p for p in paths if p not in busy], [p for p in paths if p in busy])


def _states(folder: Path) -> dict[Path, _State]:
    """Subfolders count too, since a file put in one would otherwise never be heard of."""
    states: dict[Path, _State] = {}
    for path in folder.iterdir() if folder.is_dir() else []:
        name = path.name.casefold()
        if name.startswith(_PASSED_OVER_PREFIXES) or name.endswith(_PASSED_OVER_SUFFIXES):
            continue
        if path.is_file():
            with suppress(FileNotFoundError):  # renamed by its sender since it was listed
                states[path] = _State.of(path)
        elif not path.is_symlink():
            states |= _states(path)
    return states


def _open_for_writing() -> set[str]:
    """A stalled copy stands still but stays open. Only Linux tells how a file was opened."""
    import psutil  # Late, as `status` lists the inboxes and must be quick.

    return {
        file.path
        for process in psutil.process_iter(["open_files"])
        for file in process.info["open_files"] or []
        if getattr(file, "mode", "r") != "r"
    }
