"""Keeps each job's figures as it ends, so that an interrupted run goes on where it stopped."""

import contextlib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

import joblib
from pydantic import TypeAdapter, ValidationError

from cad_tasks.core.atomic import replacing
from cad_tasks.core.progress import Progress
from cad_tasks.core.workers.pool import Failure, Workers
from cad_tasks.models.store import library_versions

Name = TypeVar("Name")
Result = TypeVar("Result")

JOB_TIMEOUT_SECONDS = 3600


def run_once(
    jobs: Mapping[Name, Callable[[], Result]],
    result_type: type[Result],
    folder: Path,
    workers: Workers,
    progress: Progress,
) -> dict[Name, Result | Failure]:
    """Each job's result, computed unless `folder` holds it. Equal jobs share one.

    A job is known by all that it carries (rows, settings and seed) and by the libraries' versions.
    """
    folder.mkdir(parents=True, exist_ok=True)
    json, versions = TypeAdapter(result_type), library_versions()
    paths = {name: folder / f"{joblib.hash((job, versions))}.json" for name, job in jobs.items()}
    names = {path: name for name, path in reversed(paths.items())}

    results: dict[Path, Result | Failure] = {}
    for path in names:
        with contextlib.suppress(FileNotFoundError, ValidationError):
            results[path] = json.validate_json(path.read_bytes())
    if results:
        progress(f"{len(results)} of {len(names)} were kept from an earlier run")

    waiting = [(path, jobs[names[path]]) for path in reversed(names) if path not in results]
    for (path, _), result in workers.as_finished(_do, waiting, JOB_TIMEOUT_SECONDS):
        if not isinstance(result, Failure):
            with replacing(path) as partial:
                partial.write_bytes(json.dump_json(result))
        results[path] = result
        progress(f"{len(results)} of {len(names)}: {names[path]}")
    return {name: results[path] for name, path in paths.items()}


def _do(entry: tuple[Path, Callable[[], Result]]) -> Result:
    return entry[1]()
