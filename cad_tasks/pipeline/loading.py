"""Loads one file in one transaction: read, validate, sort its rows, and weigh its outcomes."""

import dataclasses
from contextlib import nullcontext
from functools import partial
from typing import TYPE_CHECKING

import polars as pl

from cad_tasks.core.errors import RefusalError, TransientError
from cad_tasks.core.workers.overlap import meanwhile
from cad_tasks.core.workspace import Role
from cad_tasks.ingest.formats.read import read_table
from cad_tasks.ingest.formats.table import Table
from cad_tasks.ingest.inbox import stamp_of
from cad_tasks.ingest.validation.rows import Batch, Validation
from cad_tasks.pipeline import identities
from cad_tasks.pipeline.file_names import with_name_judged
from cad_tasks.pipeline.inboxes import Arrival
from cad_tasks.pipeline.run import Run
from cad_tasks.warehouse import definitions, expectations, files, runs
from cad_tasks.warehouse.cells import CellWriter, kept_table
from cad_tasks.warehouse.database import now
from cad_tasks.warehouse.definitions import Definition
from cad_tasks.warehouse.files import FileRecord
from cad_tasks.warehouse.rows import Staging, add_inputs, add_later_exclusions, drop_rows

if TYPE_CHECKING:
    from cad_tasks.ingest.expectations import Result

# A file smaller than this is over before its progress could be read.
ROWS_WORTH_PROGRESS = 100_000


def receive(run: Run, definition: Definition, role: Role, arrival: Arrival) -> FileRecord | None:
    """Load a file that has just been sent. None if it says nothing that is not known."""
    known = files.file_by_content(run.db, definition.study.name, role, arrival.sha256)
    if known is None or (known.status == "loaded" and files.has_been_superseded(run.db, known)):
        return load_arrival(run, definition, role, arrival)
    # `score` has its own way, as it answers for every row under today's version.
    if arrival.place and known.may_admit_more(definition.definition_id):
        return load_arrival(run, definition, role, arrival)
    if not arrival.is_retried:
        known = dataclasses.replace(
            known,
            delivery_id=files.next_delivery_id(run.db),
            is_from_inbox=known.is_from_inbox or arrival.place is not None,
        )
    if known.status != "refused":
        files.save_file(run.db, known)
        return None
    held = {file.file_id for file in expectations.held_files_to_judge(run.db, definition, role)}
    if known.definition_id != definition.definition_id or known.file_id in held:
        if known.cells:
            return retype(run, definition, known)
        return load_arrival(run, definition, role, arrival, before=known)
    refused_again = dataclasses.replace(known, run_id=run.run_id)
    files.save_file(run.db, refused_again)
    return refused_again


def load_arrival(
    run: Run,
    definition: Definition,
    role: Role,
    arrival: Arrival,
    before: FileRecord | None = None,
    keeps_cells: bool = True,
) -> FileRecord:
    """Load a file from disk, or record why it is refused. `before` is its record, if it has one."""
    study = definition.study
    file = before or FileRecord(
        file_id=files.next_file_id(run.db),
        study=study.name,
        role=role,
        file_name=arrival.name,
        sha256=arrival.sha256,
        received_at=now(),
        run_id=run.run_id,
        definition_id=definition.definition_id,
        received_run_id=run.run_id,
        delivery_id=files.next_delivery_id(run.db),
        is_from_inbox=arrival.place is not None,
    )

    def require_unchanged() -> None:
        if stamp_of(arrival.path) != arrival.stamp:
            raise TransientError(f"A {role} file changed while it was read, so it was not loaded.")

    table = None
    try:
        table = read_table(arrival.path, study, role, files.expects_line_end(run.db, file))
        file = dataclasses.replace(file, ends_with_line_end=table.layout.ends_with_line_end)
        with run.db.transaction():
            writer = CellWriter(run.workspace.cells, table.layout) if keeps_cells else None
            file = dataclasses.replace(file, cells=writer.folder.name if writer else None)
            loaded = _load(run, definition, file, table, writer, is_new=before is None)
            require_unchanged()
            return _record(run, definition, before, loaded, table)
    except RefusalError as refusal:
        require_unchanged()
        file = dataclasses.replace(file, cells=None)
        with run.db.transaction():
            if table:
                _keep_names(run, definition, file, table)
            return _record(run, definition, before, _refused(definition, file, refusal), table)
    except OSError as error:
        # Its name may be a patient's.
        raise OSError(error.errno, error.strerror) from None


def load_again(run: Run, definition: Definition, file: FileRecord) -> FileRecord:
    """Type a file's kept cells under `definition`. A refusal is raised, and changes nothing."""
    assert file.cells is not None
    table = kept_table(run.workspace.cells / file.cells)
    with run.db.transaction():
        return _record(run, definition, file, _load(run, definition, file, table, writer=None))


def retype(run: Run, definition: Definition, file: FileRecord) -> FileRecord:
    """Load a file again under a new version of its study, or record why it is now refused."""
    try:
        return load_again(run, definition, file)
    except RefusalError as refusal:
        with run.db.transaction():
            return _record(run, definition, file, _refused(definition, file, refusal))


def type_also(run: Run, definition: Definition, file: FileRecord) -> None:
    """Rows that were scored under one version of a study may train, or be scored, under another."""
    assert file.cells is not None
    table = kept_table(run.workspace.cells / file.cells)
    tried = dataclasses.replace(
        file, also_typed_under=[*file.also_typed_under, definition.definition_id]
    )
    try:
        with run.db.transaction():
            for batch in Validation(definition.study, file.role, table, file.file_name):
                add_inputs(run.db, definition, file.file_id, batch.rows)
                add_later_exclusions(run.db, definition, file.file_id, batch.exclusions)
            files.save_file(run.db, tried)
    except RefusalError as refusal:
        run.progress(f"{file.study}: {file.label} is of no use under this version: {refusal}")


def _load(
    run: Run,
    definition: Definition,
    file: FileRecord,
    table: Table,
    writer: CellWriter | None,
    is_new: bool = False,
) -> FileRecord:
    """With no `writer`, the cells are kept already, or are not to be."""
    named_for = identities.name_as_centre(run.db, definition.study, file)
    is_known = identities.known_spellings(run, definition.study, file)
    validation = Validation(definition.study, file.role, table, named_for, is_known)
    if not is_new:
        drop_rows(run.db, file.file_id, from_cells=writer is None)
    staging = Staging(run.db, definition, file)
    n_read = 0
    for batch in validation:
        batch = identities.without_forgotten(run, definition.study, file, table, batch)
        _keep(batch, staging, writer)
        if (n_read := n_read + batch.cells.height) >= ROWS_WORTH_PROGRESS:
            run.progress(f"{file.study}: {file.label}: {n_read:,} rows read")
    stored = staging.store()
    results = _judge_if_decisive(run, definition, stored)
    objections = [each.message for each in results if each.holds_back and not file.is_overruled]
    contradiction = " ".join(objections) or _contradiction(run, definition, stored)
    is_withdrawn = file.status == "withdrawn"
    return dataclasses.replace(
        stored,
        definition_id=definition.definition_id,
        status="refused" if contradiction else "withdrawn" if is_withdrawn else "loaded",
        problem=contradiction,
        is_contradictory=contradiction is not None,
        is_scored=False,
        is_judged=bool(results),
        extra_columns=validation.extra_columns,
        notes=validation.notes + stored.notes,
    )


def _keep(batch: Batch, staging: Staging, writer: CellWriter | None) -> None:
    # Nobody can tell whose a ragged line is, so `forget` could not find it again.
    cells = batch.cells.filter(pl.col("fault").is_null())
    has_cells = pl.col("row_number").is_in(cells["row_number"].implode())
    with meanwhile(partial(writer.add, cells)) if writer else nullcontext():
        staging.add(batch.rows, batch.problems.with_columns(has_cells=has_cells), batch.exclusions)


def _keep_names(run: Run, definition: Definition, file: FileRecord, table: Table) -> None:
    """So that it can be told when a refused file's patients have come again."""
    names = identities.names_of_refused(run, definition.study, file, table)
    drop_rows(run.db, file.file_id, from_cells=False)
    Staging(run.db, definition, file).store_refused(names)


def _judge_if_decisive(run: Run, definition: Definition, file: FileRecord) -> "list[Result]":
    """A file that no expectation could hold back is left for the night to judge with the rest."""
    own = (definitions.newest_definition(run.db, file.study) or definition).study.expectations
    if not (own or file.is_contradictory or expectations.has_one_outcome(run.db, file)):
        return []
    from cad_tasks.pipeline.expectations import judge

    return judge(run, definition, own, [file])


def _contradiction(run: Run, definition: Definition, file: FileRecord) -> str | None:
    if file.role == "scoring" or file.is_overruled:
        return None
    # Imported late, as scoring a file has no use for SciPy and should not wait for it.
    from cad_tasks.pipeline.contradictions import contradiction_in

    return contradiction_in(run, definition, file)


def _refused(definition: Definition, file: FileRecord, refusal: RefusalError) -> FileRecord:
    return dataclasses.replace(
        file,
        definition_id=definition.definition_id,
        status="refused",
        problem=str(refusal),
        is_contradictory=False,
    )


def _record(
    run: Run,
    definition: Definition,
    before: FileRecord | None,
    file: FileRecord,
    sent: Table | None = None,
) -> FileRecord:
    """A change of status is news: it is audited, and belongs in this run's report."""
    file = with_name_judged(run, definition.study, file, sent)
    if before is None or before.status != file.status:
        file = dataclasses.replace(file, run_id=run.run_id)
        if file.status == "refused":
            runs.audit(run.db, "refuse", file.study, file.refusal)
        elif before:
            runs.audit(run.db, "load", file.study, f"{file.title} loads under the new definition.")
    files.save_file(run.db, file)
    return file


def announce(run: Run, file: FileRecord) -> None:
    """Say how a load went. A refusal counts against the run on its first night only."""
    if file.status != "refused":
        run.progress(f"{file.study}: {file.label} ({file.role}): {file.counts}")
    elif file.run_id == run.run_id:
        run.add_problem(file.study, file.refusal)
    else:
        run.progress(f"{file.study}: {file.refusal}")
