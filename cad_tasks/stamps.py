"""Tells, without reading a file, that it is as it was."""

from pathlib import Path

from cad_tasks.load.inbox import _states


def stamp_of(path: Path) -> str:
    """The change time is in it since, unlike the modification time, no copy can set it back."""
    stat = path.stat()
    return f"{stat.st_ino}:{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}"


def inbox_files(folder: Path) -> list[Path]:
    return sorted(_states(folder))


def definition_path(name: str, own_folder: Path) -> Path:
    from cad_tasks.errors import UsageError, nearest
    from cad_tasks.study.catalogue import definition_paths

    paths = definition_paths(own_folder)
    if name not in paths:
        raise UsageError(f"There is no study `{name}`: {nearest(name, list(paths))}")
    return paths[name]
