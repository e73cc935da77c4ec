"""One writer's turn at a workspace: the lock, the record of the run, its findings, publishing."""

import contextlib
import re
import shutil
from collections.abc import Container, Iterator
from pathlib import Path
from uuid import UUID

import polars as pl

from cad_tasks.core.errors import CadriskError, describe
from cad_tasks.core.progress import Progress, silent
from cad_tasks.core.settings import Settings, read_settings
from cad_tasks.core.workers.pool import open_workers
from cad_tasks.core.workspace import Workspace
from cad_tasks.models.store import sha256_of
from cad_tasks.monitor.night_findings import Failure
from cad_tasks.pipeline import findings
from cad_tasks.pipeline.run import PENDING, Ledger, Run
from cad_tasks.warehouse import files, models, runs, snapshot, trainings
from cad_tasks.warehouse.database import Database
from cad_tasks.warehouse.lock import writer_lock
from cad_tasks.warehouse.migrations import open_migrated
from cad_tasks.warehouse.views import refresh_views

# The suffix of a model's new file, which takes the old one's place if its digest is on record.
NEXT = ".next"


@contextlib.contextmanager
def open_run(
    workspace: Workspace,
    command: str,
    progress: Progress = silent,
    flow_run_id: UUID | None = None,
    settings: Settings | None = None,
) -> Iterator[Run]:
    """Wait for the lock, and publish on the way out, however the block ends."""
    settings = settings or read_settings(workspace.settings)
    schedule = settings.schedule
    if workspace.snapshot.exists() and not workspace.database.exists():
        # Starting afresh would sweep the models away, and publish over the last copy.
        raise CadriskError(
            f"{workspace.database} is missing. Restore it from a backup, or copy "
            f"{workspace.snapshot.name} there and make the copy writable."
        )
    workspace.make_folders()
    with (
        writer_lock(workspace, command, schedule.lock_wait_seconds, progress),
        contextlib.closing(open_migrated(workspace.database, workspace.backups)) as db,
        open_workers(settings.compute) as workers,
    ):
        _adopt_old_predictions(workspace, db)
        with db.transaction():
            refresh_views(db)
            ledger = Ledger(dead_flow_runs=runs.fail_dead_runs(db))
            run_id = runs.start_run(db, command, flow_run_id, schedule.overdue_after_days)
        run = Run(workspace, settings, db, workers, run_id, command, progress, ledger=ledger)
        _mark_night(run)
        was_stopped = False
        try:
            sweep(run)
            yield run
        except BaseException as error:
            was_stopped = run.is_night
            problem = describe(error) if isinstance(error, Exception) else "It was interrupted."
            run.ledger.problems.append(problem)
            run.ledger.failures.append((None, Failure("run", problem)))
            raise
        finally:
            try:
                _conclude(run, was_stopped)
            finally:
                _finish(run)


def _mark_night(run: Run) -> None:
    """A mark that is there already was left by a night that was killed."""
    if run.workspace.night_marker.exists():
        for study in sorted({*files.studies_with_files(run.db)} - {*runs.retired_studies(run.db)}):
            findings.note_killed_night(run, study)
    if run.is_night:
        run.workspace.night_marker.touch()


def _conclude(run: Run, was_stopped: bool) -> None:
    """Whatever the run did, and however it ended, the findings and the pages must say so."""
    try:
        studies = sorted({*run.ledger.studies, *files.studies_with_files(run.db)})
        for study in studies:
            findings.update_findings(run, study)
        changed = [study for study in studies if findings.has_verdict_changed(run, study)]
        stopped = run.ledger.studies if was_stopped else []
        if changed or stopped:
            # Imported late, as they bring all that drawing a page or reaching a database needs.
            from cad_tasks.pipeline.reporting import report_again
            from cad_tasks.pipeline.systems import update_destinations

            report_again(run, changed, stopped)
            for behind in update_destinations(run):
                run.progress(behind)
    except Exception as error:
        run.add_problem(None, f"could not bring the verdict up to date: {describe(error)}")


def _finish(run: Run) -> None:
    published = run.workspace.snapshot
    try:
        runs.finish_run(run.db, run.run_id, run.ledger.problems)
        sweep(run)
        with run.db.transaction():
            refresh_views(run.db)
        if run.is_night or run.ledger.problems or not snapshot.is_current(run.db, published):
            snapshot.publish(run.db, published)
        run.workspace.night_marker.unlink(missing_ok=True)
    except Exception as error:
        problem = f"The snapshot could not be published, and is as it was: {describe(error)}"
        with contextlib.suppress(Exception):
            runs.finish_run(run.db, run.run_id, [*run.ledger.problems, problem])
        raise CadriskError(problem) from None


def sweep(run: Run) -> None:
    """Delete what cadrisk wrote and no row refers to: the outdated, and what a crash left.

    Whatever someone else has put in these folders stays.
    """
    workspace, db = run.workspace, run.db
    for path in list(workspace.models.glob(f"[0-9]*{NEXT}")):
        model = models.model_by_id(db, int(path.stem))
        if model and model.sha256 == sha256_of(path):
            path.replace(workspace.model_file(model.model_id))
    for mark in list(workspace.models.glob(f"[0-9]*{PENDING}")):
        if models.model_by_id(db, int(mark.stem)) is None:
            workspace.model_file(int(mark.stem)).unlink(missing_ok=True)
    _delete(workspace.models, rf"\d+({NEXT}|{PENDING})", but=())
    _delete(workspace.cells, "[0-9a-f]{32}", but=files.cells_in_use(db))


def _adopt_old_predictions(workspace: Workspace, db: Database) -> None:
    """The first release kept them in files, which erasure does not visit."""
    folder = workspace.private / "predictions"
    if folder.is_dir():
        for path in folder.glob("*.parquet"):
            if path.stem.isdecimal():
                trainings.adopt_predictions(db, int(path.stem), pl.read_parquet(path, glob=False))
        _delete(folder, r"\d+\.parquet", but=())


def _delete(folder: Path, pattern: str, but: Container[str]) -> None:
    for path in list(folder.iterdir()):
        if re.fullmatch(rf"{pattern}|\.partial-.*", path.name) and path.name not in but:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
