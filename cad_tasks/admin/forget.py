"""Erases a patient from everything that cadrisk keeps, and names what it does not own."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from cad_tasks.admin.identities import as_stored, find_patient
from cad_tasks.admin.leftovers import search_inboxes, search_worklists
from cad_tasks.core.formats import counted
from cad_tasks.ingest.file_names import TELLING_LENGTH, possible_ids
from cad_tasks.models.store import UnusableModelError, holds_extremes, load_model, save_model
from cad_tasks.pipeline.reporting import write_worklist
from cad_tasks.pipeline.run import Run
from cad_tasks.pipeline.writer import NEXT, sweep
from cad_tasks.report.write import rename_in_documents
from cad_tasks.warehouse import cells, erasure, files, migrations, models, runs
from cad_tasks.warehouse.files import FileRecord
from cad_tasks.warehouse.models import ModelRecord
from cad_tasks.warehouse.views import refresh_views

_OUR_WORKLIST = re.compile(r"run-([0-9]+)\.xlsx")
_IN_THEIR_PLACE = "(the patient)"


@dataclass(frozen=True)
class Erasure:
    n_rows: int
    # Linked to the patient, but perhaps another's, so their rows were left.
    doubtful_ids: list[str]
    inbox_files: list[Path]
    worklist_copies: list[Path]
    # Files that could not be read, and so may hold the patient too.
    unchecked_files: list[Path]
    backups: list[Path]


def forget_patient(run: Run, typed_id: str, centre: str | None, reason: str) -> Erasure:
    """Files go before the rows that lead to them, so that after a crash it can be run again."""
    db, workspace, patient_id = run.db, run.workspace, as_stored(run.db, typed_id)
    patient = find_patient(run, patient_id, centre)
    for each, header in patient.names:
        erasure.Forgotten(workspace.forgotten).add(each, patient.centre, header)
        reason = reason.replace(each, _IN_THEIR_PLACE)
    shutil.rmtree(workspace.scratch, ignore_errors=True)
    n_rows = patient.further_rows.height + patient.rows.height
    # Their own rows go last, as it is those that lead to the further ones.
    if patient.further_rows.height:
        _erase(run, patient.ids, patient.further_rows)
    _erase(run, patient.ids, patient.rows)
    with db.transaction():
        # A shorter id could not be told from a count, or from a file's number.
        for each in (each for each in patient.ids if len(each) >= TELLING_LENGTH):
            erasure.erase_from_reasons(db, each, _IN_THEIR_PLACE)
        account = f"A patient was erased from {counted(n_rows, 'row')}. {reason}"
        runs.audit(db, "forget", None, account.strip())
    worklists = _remake_worklists(run, patient.ids)
    migrations.rewrite(db)
    refresh_views(db)
    inboxes = search_inboxes(workspace, patient.ids, patient.centre)
    return Erasure(
        n_rows=n_rows,
        doubtful_ids=sorted(patient.doubtful_ids),
        inbox_files=[path for path, found in inboxes.items() if found],
        worklist_copies=[path for path, found in worklists.items() if found],
        unchecked_files=[path for path, found in (inboxes | worklists).items() if found is None],
        backups=sorted(workspace.backups.glob("*")),
    )


def _erase(run: Run, ids: set[str], rows: pl.DataFrame) -> None:
    named_for_them = _files_named_for(run, ids, rows)
    _erase_from_private_files(run, rows)
    rename_in_documents(run.workspace.reports, erasure.stand_in_names(run.db, named_for_them))
    with run.db.transaction():
        erasure.erase_rows(run.db, rows)
        erasure.erase_file_names(run.db, named_for_them)


def _files_named_for(run: Run, ids: set[str], rows: pl.DataFrame) -> list[FileRecord]:
    """Those of theirs whose name may not travel, and any refused file named with their id."""
    theirs, lowered = set(rows["file_id"]), {each.lower() for each in ids}
    suspects = "file_id IN $ids OR problem IS NOT NULL"
    return [
        file
        for file in files.select_files(run.db, suspects, ids=list(theirs))
        if lowered & set(possible_ids(file.file_name.lower()))
        or (file.file_id in theirs and not file.name_may_travel)
    ]


def _erase_from_private_files(run: Run, rows: pl.DataFrame) -> None:
    workspace = run.workspace
    for file in files.select_files(run.db, "file_id IN $ids", ids=rows["file_id"].to_list()):
        numbers = rows.filter(file_id=file.file_id)["row_number"].to_list()
        cells.erase_cells(workspace.cells / str(file.cells), numbers)
    for model in erasure.models_fitted_on(run.db, rows):
        _erase_from_model(run, model)
    sweep(run)


def _erase_from_model(run: Run, record: ModelRecord) -> None:
    """If a champion's file is deleted, it is rebuilt without the patient before it next scores."""
    path = run.workspace.model_file(record.model_id)
    try:
        model = None if record.holds_patients else load_model(path, record.sha256)
    except UnusableModelError:
        model = None
    if model is None:
        path.unlink(missing_ok=True)
    elif holds_extremes(path):
        # The old file stays in force until the new one's digest is on record. `sweep` swaps them.
        sha256 = save_model(model, path.with_suffix(NEXT))
        with run.db.transaction():
            models.record_sha256(run.db, record.model_id, sha256)


def _remake_worklists(run: Run, ids: set[str]) -> dict[Path, bool | None]:
    """Returns whether each of the other workbooks there, which are an analyst's, holds an id."""
    others = {}
    for path, found in search_worklists(run.workspace, ids).items():
        ours = _OUR_WORKLIST.fullmatch(path.name)
        if not ours or path != run.workspace.worklist_file(path.parent.name, int(ours[1])):
            others[path] = found
        elif found is not False:
            write_worklist(run, path.parent.name, int(ours[1]))
    return others
