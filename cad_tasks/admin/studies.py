"""Retires a study, which stops its nights and keeps its data, or takes it up again."""

from cad_tasks.core.errors import UsageError, nearest
from cad_tasks.monitor.night_findings import STRAYS
from cad_tasks.pipeline.reporting import write_index
from cad_tasks.pipeline.run import Run
from cad_tasks.study.catalogue import definition_path, definition_paths
from cad_tasks.warehouse import files, findings, runs

# These ask for something that a retired study no longer needs. Doubts about its scores stay.
_STAGES = ("definition", "load", "source", "train", "destination")
_NO_LONGER_ASKED = (*(f"{stage}_failed" for stage in _STAGES), STRAYS)


def retire(run: Run, study: str, reason: str) -> str:
    inboxes = (inbox.name for inbox in run.workspace.inbox.iterdir())
    known = {*definition_paths(run.workspace.studies), *files.studies_with_files(run.db), *inboxes}
    if study not in known:
        raise UsageError(f"There is no study `{study}`: {nearest(study, sorted(known))}")
    if study in runs.retired_studies(run.db):
        return f"`{study}` is already retired."
    runs.audit(run.db, "retire", study, f"The study was retired. {reason}".strip())
    findings.reconcile(run.db, study, run.run_id, [], lambda kind: kind in _NO_LONGER_ASKED)
    write_index(run)
    return f"`{study}` is retired, and its data is kept. `cadrisk study resume {study}` undoes it."


def resume(run: Run, study: str, reason: str) -> str:
    definition_path(study, run.workspace.studies)
    if study not in runs.retired_studies(run.db):
        return f"`{study}` is not retired."
    runs.audit(run.db, "resume", study, f"The study was taken up again. {reason}".strip())
    write_index(run)
    return f"The next night takes up `{study}` again."
