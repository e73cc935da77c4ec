"""Whether a file's name may leave the workspace, and whether it may be kept at all."""

import contextlib
import dataclasses
from collections.abc import Iterator

import polars as pl

from cad_tasks.core.errors import RefusalError
from cad_tasks.core.small_groups import SMALL_GROUP
from cad_tasks.ingest.file_names import TELLING_LENGTH, possible_ids
from cad_tasks.ingest.formats.table import Table
from cad_tasks.ingest.validation.identity import read_names
from cad_tasks.ingest.validation.names import id_cells
from cad_tasks.pipeline.identities import MAX_REFUSED_ROWS, erased_among
from cad_tasks.pipeline.run import Run
from cad_tasks.study.definition import Study
from cad_tasks.warehouse import patients
from cad_tasks.warehouse.cells import kept_table
from cad_tasks.warehouse.files import FileRecord


def with_name_judged(run: Run, study: Study, file: FileRecord, sent: Table | None) -> FileRecord:
    """A file about a few patients is often named for them. `sent` is it, if it was just read."""
    is_small = patients.count_patients(run.db, file.file_id) <= SMALL_GROUP
    erased_ids = _erased_ids_in_name(run, file.file_name)
    if any(len(each) >= TELLING_LENGTH for each in erased_ids) or (
        (is_small or erased_ids) and sent and _holds_an_erased_patient(run, study, file, sent)
    ):
        return dataclasses.replace(file, file_name=f"file {file.file_id}", name_may_travel=False)
    is_private = is_small or erased_ids or _is_named_for_an_id(run, study, file, sent)
    return dataclasses.replace(file, name_may_travel=not is_private)


def _erased_ids_in_name(run: Run, name: str) -> list[str]:
    """Such a patient's rows are not stored, so their file cannot show that it is named for them."""
    if not run.workspace.forgotten.exists():
        return []
    parts = pl.Series(
        [p for case in (name, name.lower(), name.upper()) for p in possible_ids(case)]
    )
    return parts.filter(erased_among(run, parts)).to_list()


def _holds_an_erased_patient(run: Run, study: Study, file: FileRecord, sent: Table) -> bool:
    if not run.workspace.forgotten.exists():
        return False
    read, others = id_cells(study, file.role, sent.layout)
    return any(erased_among(run, ids).any() for ids in _ids_in(file, sent, read + others))


def _is_named_for_an_id(run: Run, study: Study, file: FileRecord, sent: Table | None) -> bool:
    parts = possible_ids(file.file_name.lower())
    if patients.has_id_among(run.db, file.file_id, parts):
        return True
    # Only the cells have the ids that rows give beside the one that is read.
    table = kept_table(run.workspace.cells / file.cells) if file.cells else sent
    if table is None:
        return False
    _, others = id_cells(study, file.role, table.layout)
    return any(ids.str.to_lowercase().is_in(parts).any() for ids in _ids_in(file, table, others))


def _ids_in(file: FileRecord, table: Table, cells: list[str]) -> Iterator[pl.Series]:
    """Of a refused file, as many as can be read quickly."""
    with contextlib.suppress(RefusalError):
        for batch in table.batches() if cells else ():
            yield from (read_names(batch[cell]) for cell in cells)
            if file.status == "refused" and (batch["row_number"] > MAX_REFUSED_ROWS).any():
                return
