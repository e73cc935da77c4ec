"""One writer's turn at a workspace: the lock, the record of the run, and publishing."""

import contextlib
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING
from uuid import UUID

from cad_tasks.core.errors import CadriskError, describe
from cad_tasks.core.progress import Progress, silent
from cad_tasks.core.settings import Settings, read_settings
from cad_tasks.core.workers.pool import Workers, open_workers
from cad_tasks.core.workspace import Workspace
from cad_tasks.models.store import sha256_of
from cad_tasks.report.facts import Failure, Stage
from cad_tasks.warehouse import files, models, runs, snapshot, suites
from cad_tasks.warehouse.database import Database, now
from cad_tasks.warehouse.lock import writer_lock
from cad_tasks.warehouse.migrations import open_migrated
from cad_tasks.warehouse.views import refresh_views

if TYPE_CHECKING:
    from cad_tasks.monitor.records import Observed

# The suffix of a model's new file, which takes the old one's place if its digest is on record.
NEXT = ".next"


@dataclass
class Ledger:
    """What a run has met so far, for its report and its exit status."""

    # Those that it reports on, if it is a night.
    studies: list[str] = field(default_factory=list)
    # How each study's scores have turned out, once that is measured.
    observed: dict[str, "Observed | None"] = field(default_factory=dict)
    # Every failure and refusal, in words that hold no patient value.
    problems: list[str] = field(default_factory=list)
    # The failures alone, by study. None stands for all of them.
    failures: list[tuple[str | None, Failure]] = field(default_factory=list)
    # The flow runs of earlier runs that were found dead.
    dead_flow_runs: list[UUID] = field(default_factory=list)


@dataclass
class Run:
    workspace: Workspace
    settings: Settings
    db: Database
    workers: Workers
    run_id: int
    progress: Progress
    started_at: datetime = field(default_factory=now)
    ledger: Ledger = field(default_factory=Ledger)

    def add_problem(self, study: str | None, problem: str) -> None:
        self.ledger.problems.append(f"{study}: {problem}" if study else problem)
        self.progress(self.ledger.problems[-1])

    def fail(self, study: str | None, stage: Stage, problem: str, doing: str) -> None:
        self.ledger.failures.append((study, Failure(stage, problem)))
        self.add_problem(study, f"could not {doing}: {problem}")

    def publish(self) -> None:
        with self.db.transaction():
            refresh_views(self.db)
        snapshot.publish(self.db, self.workspace.snapshot)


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
        with db.transaction():
            dead_flow_runs = runs.fail_dead_runs(db)
            run_id = runs.start_run(db, command, flow_run_id, schedule.overdue_after_days)
        run = Run(workspace, settings, db, workers, run_id, progress)
        run.ledger.dead_flow_runs += dead_flow_runs
        try:
            sweep(run)
            yield run
        except BaseException as error:
            stopped = not isinstance(error, Exception)
            run.ledger.problems.append("It was interrupted." if stopped else describe(error))
            raise
        finally:
            _finish(run)


def _finish(run: Run) -> None:
    try:
        runs.finish_run(run.db, run.run_id, run.ledger.problems)
        sweep(run)
        run.publish()
    except Exception as error:
        problem = f"The snapshot could not be published, and is as it was: {describe(error)}"
        with contextlib.suppress(Exception):
            runs.finish_run(run.db, run.run_id, [*run.ledger.problems, problem])
        raise CadriskError(problem) from None


def sweep(run: Run) -> None:
    """Delete the private files that no row refers to: those outdated, and those a crash left."""
    workspace, db = run.workspace, run.db
    _keep_only(workspace.cells, {workspace.cells / name for name in files.cells_in_use(db)})
    for path in list(workspace.models.glob(f"[0-9]*{NEXT}")):
        model = models.model_by_id(db, int(path.stem))
        if model and model.sha256 == sha256_of(path):
            path.replace(workspace.model_file(model.model_id))
    _keep_only(workspace.models, set(map(workspace.model_file, models.model_ids(db))))
    _keep_only(
        workspace.predictions, set(map(workspace.predictions_file, suites.suites_in_use(db)))
    )


def _keep_only(folder: Path, wanted: set[Path]) -> None:
    for path in set(folder.iterdir()) - wanted:
        shutil.rmtree(path) if path.is_dir() else path.unlink()
