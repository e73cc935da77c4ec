"""Scores one file on demand."""

from prefect import flow

from cad_tasks.core.errors import redacted_errors
from cad_tasks.pipeline.on_demand import results_of, score_file
from cad_tasks.report.export import check_destination, export
from cad_tasks.study.catalogue import definition_path

from .steps import as_task, open_flow_run, summarise, workspace_of


@flow(name="cad-score", persist_result=False)
def score(study: str, path: str, out: str | None = None, workspace: str | None = None) -> None:
    """Load, score and record one file now.

    Args:
        study: The study whose champion scores it.
        path: The file, on the worker's machine. A relative path starts at the workspace.
        out: Where to write the results too, as .csv, .xlsx or .parquet.
        workspace: The workspace's folder. By default, the worker's CADRISK_WORKSPACE.
    """
    with redacted_errors():
        place = workspace_of(workspace)
        definition_path(study, place.studies)
        if out:
            check_destination(place.root / out, source=place.root / path)
        with open_flow_run(place, "score") as run:
            title = f"{study}: load, validate and score the file"
            scored = as_task(title, lambda: score_file(run, study, place.root / path))
        if out:
            results = results_of(scored, place.snapshot, explain=False)
            as_task("write the results", lambda: export(results, place.root / out))
        file, model = scored.file, scored.champion.record
        summary = {"file_id": file.file_id, "file": file.file_name, "counts": file.counts}
        summarise("score", [summary | {"model_id": model.model_id}])
