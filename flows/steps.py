"""Runs the work as Prefect tasks, and tells Prefect of it without a patient value."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, ParamSpec, TypeVar, TypeVarTuple, cast
from uuid import UUID

from prefect import Task, get_client, get_run_logger, task
from prefect.artifacts import create_table_artifact
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State, TaskRun
from prefect.exceptions import ObjectNotFound
from prefect.runtime import flow_run
from prefect.states import Crashed

from cad_tasks.core.errors import CadriskError, TransientError, UsageError, redacted_errors
from cad_tasks.core.progress import Progress, to_standard_error
from cad_tasks.core.settings import Settings
from cad_tasks.core.workspace import Workspace
from cad_tasks.monitor.night_findings import Stage
from cad_tasks.pipeline.run import Run
from cad_tasks.pipeline.writer import open_run

Ids = ParamSpec("Ids")
Given = TypeVarTuple("Given")
Result = TypeVar("Result")

RETRY_DELAYS_SECONDS = [2, 15]

# The run holds the open warehouse, so it reaches tasks from here and not through Prefect.
_current_run: ContextVar[Run] = ContextVar("current_run")
current_run = _current_run.get


def workspace_of(parameter: str | None) -> Workspace:
    """A deployment's run starts in a temporary folder, so the current one is no default."""
    folder = parameter or os.environ.get("CADRISK_WORKSPACE")
    if not folder:
        raise UsageError("Give the `workspace` parameter, or the worker a CADRISK_WORKSPACE.")
    return Workspace.existing(Path(folder))


def as_task(work: Callable[Ids, Result], run_name: str | None = None) -> Callable[Ids, Result]:
    """A task whose errors are redacted, and which is retried after a fault that may pass."""

    @functools.wraps(work)
    def redacted(*args: Ids.args, **kwargs: Ids.kwargs) -> Result:
        with redacted_errors():
            return work(*args, **kwargs)

    options: dict[str, Any] = {
        "task_run_name": run_name,
        "cache_policy": NO_CACHE,
        "persist_result": False,
        "retries": len(RETRY_DELAYS_SECONDS),
        "retry_delay_seconds": RETRY_DELAYS_SECONDS,
        "retry_condition_fn": _may_pass,
    }
    return cast(Callable[Ids, Result], task(**options)(redacted))


def _may_pass(task: Task[..., Any], task_run: TaskRun, state: State[Any]) -> bool:
    return isinstance(state.data, TransientError)


@dataclass(frozen=True)
class StudyStep(Generic[*Given, Result]):
    """A task of one study. If it fails, that is recorded, it gives None, and the night goes on."""

    work: Callable[[Run, str, *Given], Result]
    stage: Stage
    doing: str

    def __call__(self, study: str, *given: *Given, after: object = None) -> Result | None:
        def step(given: tuple[*Given], after: object) -> Result:
            return self.work(current_run(), study, *given)

        step.__name__, doing = self.work.__name__, self.doing.format(*given)
        with failure_recorded(study, self.stage, doing):
            return as_task(step, f"{study}: {doing}")(given, after)
        return None


@contextlib.contextmanager
def failure_recorded(study: str | None, stage: Stage, doing: str) -> Iterator[None]:
    try:
        yield
    except CadriskError as error:
        current_run().fail(study, stage, str(error), doing)


def flow_progress() -> Progress:
    logger = get_run_logger()

    def progress(message: str) -> None:
        to_standard_error(message)
        logger.info("%s", message)

    return progress


@contextlib.contextmanager
def open_flow_run(
    workspace: Workspace, command: str, settings: Settings | None = None
) -> Iterator[Run]:
    with open_run(workspace, command, flow_progress(), UUID(flow_run.id), settings) as run:
        _mark_crashed(run.ledger.dead_flow_runs)
        token = _current_run.set(run)
        try:
            yield run
        finally:
            _current_run.reset(token)


def _mark_crashed(flow_run_ids: list[UUID]) -> None:
    """Prefect leaves a run that died with its machine as running, for ever."""
    with get_client(sync_client=True) as client:
        for dead in flow_run_ids:
            with contextlib.suppress(ObjectNotFound):
                if client.read_flow_run(dead).state_name == "Running":
                    why = "The next run found it dead."
                    client.set_flow_run_state(dead, Crashed(message=why), force=True)


def summarise(key: str, rows: list[dict[str, Any]]) -> None:
    """A table, since Markdown would let a file's name be more than text."""
    create_table_artifact(rows, key=key)
