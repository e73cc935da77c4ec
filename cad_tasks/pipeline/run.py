"""What every step of a run is handed: the open workspace, and what has gone wrong so far."""

import itertools
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING
from uuid import UUID

from cad_tasks.core.progress import Progress
from cad_tasks.core.settings import Settings
from cad_tasks.core.workers.pool import Workers
from cad_tasks.core.workspace import Workspace
from cad_tasks.monitor.night_findings import Failure, Stage
from cad_tasks.warehouse import models
from cad_tasks.warehouse.database import Database, now

if TYPE_CHECKING:
    from cad_tasks.monitor.records import Observed

# The suffix of the mark that a model's file has, until it is known whether its row has committed.
PENDING = ".pending"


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
    command: str
    progress: Progress
    started_at: datetime = field(default_factory=now)
    ledger: Ledger = field(default_factory=Ledger)

    @property
    def is_night(self) -> bool:
        return self.command == "run"

    def failures_of(self, study: str) -> tuple[Failure, ...]:
        return tuple(failure for of, failure in self.ledger.failures if of in (study, None))

    def add_problem(self, study: str | None, problem: str) -> None:
        self.ledger.problems.append(f"{study}: {problem}" if study else problem)
        self.progress(self.ledger.problems[-1])

    def fail(self, study: str | None, stage: Stage, problem: str, doing: str) -> None:
        self.ledger.failures.append((study, Failure(stage, problem)))
        self.add_problem(study, f"could not {doing}: {problem}")

    def new_model_id(self) -> int:
        """An id that no file has taken. Its file is swept away if no row comes to refer to it."""
        ids = itertools.count(models.next_model_id(self.db))
        model_id = next(each for each in ids if not self.workspace.model_file(each).exists())
        self.workspace.model_file(model_id).with_suffix(PENDING).touch()
        return model_id
