"""An analyst's say over files: withdrawing one, restoring it, or overruling its refusal."""

import dataclasses

from cad_tasks.core.errors import CadriskError, UsageError
from cad_tasks.pipeline.drift import record_drift
from cad_tasks.pipeline.run import Run
from cad_tasks.warehouse import files, runs
from cad_tasks.warehouse.files import FileRecord


def withdraw(run: Run, file_id: int, reason: str) -> str:
    file = _file(run, file_id)
    if file.status == "withdrawn":
        return f"{file.title} is already withdrawn."
    withdrawn = dataclasses.replace(file, status="withdrawn", withdrawn_run_id=run.run_id)
    account = _change(run, withdrawn, "withdraw", reason)
    if file.role == "scoring":
        # It may have been the baseline that later files were set against.
        record_drift(run, file.study, leave_small_files=True)
    return account


def accept(run: Run, file_id: int, reason: str) -> str:
    file = _file(run, file_id)
    if file.status == "loaded":
        return f"{file.title} is already loaded."
    if file.problem and not file.is_contradictory:
        raise CadriskError(
            f"{file.refusal} Only a refusal for implausible outcomes or a critical expectation can "
            "be overruled: correct the file or the study's definition."
        )
    accepted = dataclasses.replace(
        file,
        status="loaded",
        withdrawn_run_id=None,
        problem=None,
        is_contradictory=False,
        is_overruled=file.is_overruled or file.is_contradictory,
    )
    overruled = f"It had been refused: {file.problem}" if file.problem else ""
    return _change(run, accepted, "accept", f"{reason} {overruled}")


def _file(run: Run, file_id: int) -> FileRecord:
    file = files.file_by_id(run.db, file_id)
    if file is None:
        raise UsageError(f"There is no file {file_id}. The `files` view has each one's id.")
    return file


def _change(run: Run, file: FileRecord, action: str, reason: str) -> str:
    account = f"{file.title} is now {file.status}."
    with run.db.transaction():
        files.save_file(run.db, file)
        runs.audit(run.db, action, file.study, f"{account} {reason.strip()}".strip())
    return account if file.role == "scoring" else f"{account} The next run trains accordingly."
