"""Which files an inbox holds for each role, and which of them are whole."""

import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from cad_tasks.core.workspace import ROLES, Role
from cad_tasks.ingest.formats import limits

# A file that nobody holds open, and that has not changed for this long, is whole.
QUIET_SECONDS = 1.0

_ROLE_OF_FOLDER: dict[str, Role] = {role: role for role in ROLES} | {
    "train": "training",
    "score": "scoring",
    "outcome": "outcomes",
}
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
    """A file past the size limit is refused unread, so its stamp stands in for its content."""
    if path.stat().st_size > limits.MAX_BYTES:
        return hashlib.sha256(stamp_of(path).encode()).hexdigest()
    with path.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


def role_of_folder(name: str) -> Role | None:
    """People make these folders by hand, so `Scoring` and `outcome` count too."""
    return _ROLE_OF_FOLDER.get(name.strip().casefold())


def role_files(study_inbox: Path, role: Role) -> list[Path]:
    """Every file that `role` reads, whole or not, in subfolders and linked ones too."""
    folders = [path for path in _entries(study_inbox) if role_of_folder(path.name) == role]
    return [
        path
        for folder in folders
        if _can_list(folder)
        for path in _walk(folder, set())
        if _is_file(path)
    ]


def stray_files(inbox: Path) -> list[Path]:
    """What no role will read: misplaced files, broken links and folders that cannot be opened."""
    strays = []
    for study_inbox in _entries(inbox):
        for entry in _entries(study_inbox) if _can_list(study_inbox) else [study_inbox]:
            is_read = entry != study_inbox and role_of_folder(entry.name) and _can_list(entry)
            strays += [p for p in _walk(entry, set()) if not (is_read and _is_file(p))]
    return strays


def waiting_files(study_inbox: Path, role: Role) -> Inbox:
    """Watch all the files at once, for a second at most, and only if something is that new."""
    before = _states(study_inbox, role)
    if not before:
        return Inbox([], [])
    age = time.time() - max(state.changed for state in before.values()) / 1e9
    time.sleep(min(max(QUIET_SECONDS - age, 0), QUIET_SECONDS))
    held_open = _open_for_writing()
    after = _states(study_inbox, role)
    paths = sorted(after, key=lambda path: (after[path].modified, path))
    busy = {p for p in paths if after[p] != before.get(p) or str(p.resolve()) in held_open}
    return Inbox([p for p in paths if p not in busy], [p for p in paths if p in busy])


def _states(study_inbox: Path, role: Role) -> dict[Path, _State]:
    states = {}
    for path in role_files(study_inbox, role):
        with suppress(FileNotFoundError):  # renamed by its sender since it was listed
            states[path] = _State.of(path)
    return states


def _walk(path: Path, visited: set[Path]) -> Iterator[Path]:
    """All under `path` that is not a folder that can be listed."""
    if not _can_list(path):
        yield path
        return
    # A link to a folder above it would loop, and take in other roles' files on the way.
    target = path.resolve()
    leads_back = any(above.resolve().is_relative_to(target) for above in path.parents)
    if not leads_back and target not in visited:
        visited.add(target)
        for entry in _entries(path):
            yield from _walk(entry, visited)


def _entries(folder: Path) -> list[Path]:
    paths = sorted(folder.iterdir()) if _can_list(folder) else []
    return [path for path in paths if not _is_passed_over(path.name.casefold())]


def _is_passed_over(name: str) -> bool:
    return name.startswith(_PASSED_OVER_PREFIXES) or name.endswith(_PASSED_OVER_SUFFIXES)


def _can_list(path: Path) -> bool:
    return os.access(path, os.R_OK | os.X_OK) and path.is_dir()


def _is_file(path: Path) -> bool:
    """Unlike `is_file` alone, this does not raise for a link into a closed folder."""
    return os.access(path, os.F_OK) and path.is_file()


def _open_for_writing() -> set[str]:
    """A stalled copy stands still but stays open. Only Linux tells how a file was opened."""
    import psutil  # Late, as `status` lists the inboxes and must be quick.

    return {
        file.path
        for process in psutil.process_iter(["open_files"])
        for file in process.info["open_files"] or []
        if getattr(file, "mode", "r") != "r"
    }
