"""Scores one file on demand."""

from dataclasses import asdict
from pathlib import Path

from prefect import flow

from cad_tasks.admin.snapshot import catch_up
from cad_tasks.core.errors import UsageError, redacted_errors
from cad_tasks.core.workspace import Workspace
from cad_tasks.pipeline.on_demand import Scored, export_results, score_file
from cad_tasks.pipeline.trial import try_model
from cad_tasks.report.export import check_destination
from cad_tasks.study.catalogue import definition_path

from .steps import as_task, current_run, flow_progress, open_flow_run, summarise, workspace_of


@flow(name="cad-score", persist_result=False)
def score(
    study: str,
    path: str,
    out: str | None = None,
    workspace: str | None = None,
    model: int | None = None,
) -> None:
    """Load, score and record one file now.

    Args:
        study: The study whose champion scores it.
        path: The file, on the worker's machine. A relative path starts at the workspace.
        out: Where to write the results too, as .csv, .xlsx, .parquet or .ndjson.
        workspace: The workspace's folder. By default, the worker's CADRISK_WORKSPACE.
        model: The id of a model to try in the champion's place. Only `out` is then written.
    """
    with redacted_errors():
        place = workspace_of(workspace)
        definition_path(study, place.studies)
        if out:
            check_destination(place.root / out, source=place.root / path)
        if model is not None:
            if not out:
                raise UsageError("A trial of a `model` stores nothing, so it needs `out`.")
            score_as_trial(place, study, model, place.root / path, place.root / out)
            return
        with open_flow_run(place, "score"):
            scored = load_and_score(study, place.root / path)
        if out:
            as_task(export_results)(scored, place, explain=False, out=place.root / out)
        summarise("score", [asdict(scored)])


@as_task
def load_and_score(study: str, path: Path) -> Scored:
    return score_file(current_run(), study, path)


@as_task
def score_as_trial(workspace: Workspace, study: str, model_id: int, path: Path, out: Path) -> None:
    catch_up(workspace)
    try_model(workspace, study, model_id, path, out, explain=False, progress=flow_progress())
