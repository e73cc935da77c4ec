"""Which of the files that cadrisk does not own hold a patient. None means that it cannot tell."""

from pathlib import Path

import polars as pl
from fastexcel import FastExcelError

from cad_tasks.core.errors import CadriskError
from cad_tasks.core.workspace import ROLES, Role, Workspace
from cad_tasks.ingest.formats.read import read_table
from cad_tasks.ingest.inbox import role_files
from cad_tasks.ingest.validation.names import ids_beside, names_in
from cad_tasks.study.catalogue import definition_paths, load_study
from cad_tasks.study.definition import Study


def search_inboxes(
    workspace: Workspace, ids: set[str], centre: str | None
) -> dict[Path, bool | None]:
    found: dict[Path, bool | None] = {}
    for name in definition_paths(workspace.studies):
        for role in ROLES:
            for path in role_files(workspace.inbox / name, role):
                try:
                    study = load_study(name, workspace.studies)
                    found[path] = _file_holds(study, role, path, ids, centre)
                except (CadriskError, OSError):
                    found[path] = None
    return found


def search_worklists(workspace: Workspace, ids: set[str]) -> dict[Path, bool | None]:
    paths = sorted(path for path in workspace.worklists.rglob("[!~.]*") if path.is_file())
    return {path: _workbook_holds(path, ids) for path in paths}


def _file_holds(study: Study, role: Role, path: Path, ids: set[str], centre: str | None) -> bool:
    table = read_table(path, study, role)
    has_id = pl.col("patient_id").is_in(ids)
    is_elsewhere = (
        pl.col("centre").str.to_lowercase() != pl.lit(centre).cast(str).str.to_lowercase()
    )
    return any(
        names.filter(has_id, ~is_elsewhere.fill_null(False)).height
        for names in names_in(study, role, table, lambda typed: typed.is_in(list(ids)))
    ) or any(
        ids_beside(study, role, table.layout, cells).filter(has_id).height
        for cells in table.batches()
    )


def _workbook_holds(path: Path, ids: set[str]) -> bool | None:
    try:
        sheets = pl.read_excel(
            path.read_bytes(),
            sheet_id=0,
            has_header=False,
            infer_schema_length=0,
            raise_if_empty=False,
        )
    except (FastExcelError, OSError):
        return None
    return any(column.is_in(ids).any() for sheet in sheets.values() for column in sheet)
