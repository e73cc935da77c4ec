"""Loads a file into a sandbox, for the commands that must keep nothing of it."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from cad_tasks.core.errors import RefusalError
from cad_tasks.core.progress import Progress
from cad_tasks.core.settings import Settings
from cad_tasks.core.workers.pool import open_workers
from cad_tasks.core.workspace import Role, Workspace
from cad_tasks.ingest.formats.read import read_table
from cad_tasks.ingest.validation.names import NAMES_SCHEMA, names_in
from cad_tasks.pipeline.run import Run
from cad_tasks.study.definition import Study
from cad_tasks.warehouse import runs
from cad_tasks.warehouse.sandbox import open_sandbox


@contextlib.contextmanager
def rehearse(
    workspace: Workspace,
    study: Study,
    role: Role,
    path: Path,
    progress: Progress,
    will_score: bool = False,
) -> Iterator[Run]:
    """A run over the snapshot that is ready to load this file. Load it with `keeps_cells=False`."""
    settings = Settings()
    with (
        open_sandbox(workspace, study.name, _ids_in(study, role, path), will_score) as db,
        open_workers(settings.compute) as workers,
    ):
        yield Run(workspace, settings, db, workers, runs.next_run_id(db), "check", progress)


def _ids_in(study: Study, role: Role, path: Path) -> pl.DataFrame:
    """As many as can be read. The load itself will say why the rest cannot."""
    ids = [NAMES_SCHEMA.to_frame()]
    with contextlib.suppress(RefusalError):
        ids.extend(names_in(study, role, read_table(path, study, role)))
    return pl.concat(ids).select("patient_id")
