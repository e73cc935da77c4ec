"""Erases a patient from everything that cadrisk keeps, and names what it does not own."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from cad_tasks.admin.identities import as_stored
from cad_tasks.core.atomic import replacing
from cad_tasks.core.errors import CadriskError
from cad_tasks.core.workspace import ROLES, Role
from cad_tasks.ingest.formats.read import read_table
from cad_tasks.ingest.formats.table import cell_name
from cad_tasks.ingest.inbox import role_files
from cad_tasks.ingest.validation.identity import read_names
from cad_tasks.pipeline.reporting import write_worklist
from cad_tasks.pipeline.run import Run
from cad_tasks.study.catalogue import definition_paths, load_study
from cad_tasks.study.fields import Vocabulary
from cad_tasks.warehouse import cells, erasure, files, migrations, runs


@dataclass(frozen=True)
class Erasure:
    n_rows: int
    inbox_files: list[Path]
    # Inbox files that could not be read, and so may hold the patient too.
    unchecked_files: list[Path]
    backups: list[Path]


def forget_patient(run: Run, typed_id: str, reason: str) -> Erasure:
    """Files go before the rows that lead to them, so that after a crash it can be run again."""
    db, workspace, patient_id = run.db, run.workspace, as_stored(typed_id)
    erasure.Forgotten(workspace.forgotten).add(patient_id)
    shutil.rmtree(workspace.scratch, ignore_errors=True)
    rows = erasure.rows_of_patient(db, patient_id)
    _erase_from_private_files(run, rows)
    with db.transaction():
        erasure.erase_rows(db, rows)
        why = reason.replace(patient_id, "(the patient)")
        runs.audit(
            db, "forget", None, f"A patient's {rows.height} row(s) were erased. {why}".strip()
        )
    _remake_worklists(run, patient_id)
    migrations.rewrite(db)
    holds = dict(_search_inboxes(run, patient_id))
    return Erasure(
        n_rows=rows.height,
        inbox_files=[path for path, found in holds.items() if found],
        unchecked_files=[path for path, found in holds.items() if found is None],
        backups=sorted(workspace.backups.glob("*")),
    )


def _erase_from_private_files(run: Run, rows: pl.DataFrame) -> None:
    workspace = run.workspace
    for file in files.select_files(run.db, "file_id IN $ids", ids=rows["file_id"].to_list()):
        numbers = rows.filter(file_id=file.file_id)["row_number"].to_list()
        cells.erase_cells(workspace.cells / str(file.cells), numbers)
    for path in list(workspace.predictions.iterdir()):
        kept = pl.read_parquet(path, glob=False).join(rows, on=rows.columns, how="anti")
        with replacing(path) as partial:
            kept.write_parquet(partial)
    # If one of these is a champion, it is rebuilt without the patient before it next scores.
    for model_id in erasure.models_holding(run.db, rows):
        workspace.model_file(model_id).unlink(missing_ok=True)


def _remake_worklists(run: Run, patient_id: str) -> None:
    for path in sorted(run.workspace.worklists.glob("*/run-*.xlsx")):
        sheets = pl.read_excel(
            path.read_bytes(), sheet_id=0, has_header=False, infer_schema_length=0
        )
        if any(patient_id in column for sheet in sheets.values() for column in sheet):
            write_worklist(run, path.parent.name, int(path.stem.removeprefix("run-")))


def _search_inboxes(run: Run, patient_id: str) -> Iterator[tuple[Path, bool | None]]:
    for study in definition_paths(run.workspace.studies):
        for role in ROLES:
            for path in role_files(run.workspace.inbox / study, role):
                try:
                    yield path, _holds(run, study, role, path, patient_id)
                except (CadriskError, OSError):
                    yield path, None


def _holds(run: Run, name: str, role: Role, path: Path, patient_id: str) -> bool:
    study = load_study(name, run.workspace.studies)
    table = read_table(path, study, role)
    matches = map(Vocabulary(study, role).match, table.layout.labels)
    id_cells = [
        cell_name(position)
        for position, match in enumerate(matches)
        if match and match.field.name == "patient_id"
    ]
    return any(
        patient_id in read_names(batch[cell]) for batch in table.batches() for cell in id_cells
    )
