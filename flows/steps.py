"""Runs the work as Prefect tasks, and tells Prefect of it without a patient value."""

import contextlib
import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, ParamSpec, TypeVar
from uuid import UUID

from prefect import get_client, get_run_logger, task
from prefect.artifacts import create_table_artifact
from prefect.cache_policies import NO_CACHE
from prefect.exceptions import ObjectNotFound
from prefect.runtime import flow_run
from prefect.states import Crashed

from cad_tasks.core.errors import CadriskError, UsageError, redacted_errors
from cad_tasks.core.progress import Progress, to_standard_error
from cad_tasks.core.settings import Settings
from cad_tasks.core.workspace import Workspace
from cad_tasks.pipeline.run import Run, open_run
from cad_tasks.report.facts import Stage

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def workspace_of(parameter: str | None) -> Workspace:
    """A deployment's run starts in a temporary folder, so the current one is no default."""
    folder = parameter or os.environ.get("CADRISK_WORKSPACE")
    if not folder:
        raise UsageError("Give the `workspace` parameter, or the worker a CADRISK_WORKSPACE.")
    return Workspace.existing(Path(folder))


def as_task(title: str, work: Callable[[], Result], **options: Any) -> Result:
    """Prefect looks into a task's arguments, results and errors, so it is shown no patient's."""

    @task(name=title, cache_policy=NO_CACHE, persist_result=False, **options)
    def step() -> None:
        with redacted_errors():
            results.append(work())

    results: list[Result] = []
    step()
    return results[-1]


class Steps:
    """The tasks of one study, or of the whole run. A failure is recorded, and the rest go on."""

    def __init__(self, run: Run, study: str | None) -> None:
        self.run, self.study = run, study

    def attempt(
        self,
        stage: Stage,
        title: str,
        work: Callable[Arguments, Result],
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result | None:
        name = f"{self.study}: {title}" if self.study else title
        try:
            return as_task(name, partial(work, *args, **kwargs))
        except CadriskError as error:
            self.run.fail(self.study, stage, str(error), doing=title)
            return None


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
        yield run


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
