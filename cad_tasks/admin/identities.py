"""From an id as a person types it to the patient whom it means."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl

from cad_tasks.core.errors import CadriskError, UsageError
from cad_tasks.ingest.validation.identity import read_names
from cad_tasks.ingest.validation.names import other_id_cells, other_ids_in
from cad_tasks.pipeline.run import Run
from cad_tasks.warehouse import definitions, erasure, files, patients
from cad_tasks.warehouse.cells import kept_table
from cad_tasks.warehouse.database import Database

_ROWS = pl.Schema({"file_id": pl.Int32, "row_number": pl.Int64})


@dataclass(frozen=True)
class Patient:
    # The one that was typed, and any that a row gives beside it.
    ids: set[str]
    # None where the ids are theirs at every centre.
    centre: str | None
    # `file_id` and `row_number`, in every study.
    rows: pl.DataFrame


def as_stored(db: Database, typed: str) -> str:
    """As it is typed if anyone has that id, or else as a file's cell is read."""
    if patients.rows_with_id(db, typed.strip()):
        return typed.strip()
    patient_id: str | None = read_names(pl.Series([typed])).item()
    if patient_id is None:
        raise UsageError("That is blank, or a word for blank, and so nobody's id.")
    if patients.rows_with_id(db, patient_id):
        return patient_id
    # Version 0.1 may have stored `1002` as `1002.000`.
    stored = pl.Series(patients.ids_like_numbers(db), dtype=pl.String).sort()
    return next(iter(stored.filter(read_names(stored) == patient_id)), patient_id)


def find_patient(run: Run, patient_id: str, centre: str | None) -> Patient:
    by_other_id = pl.concat([_ROWS.to_frame(), *_rows_with_other_id(run, patient_id)])
    linked = erasure.patients_in_rows(run.db, by_other_id)
    ids = {patient_id, *(key.partition(patients.KEY_SEPARATOR)[0] for _, key, _ in linked)}
    centres = _centres_by_key(run, [*patients.rows_with_id(run.db, patient_id), *linked])
    centre = _the_centre(set().union(*centres.values()), centre)
    theirs = [key for key, own in centres.items() if not own or centre in own]
    rows = [erasure.rows_of_patient(run.db, study, key) for study, key in theirs]
    unnamed = by_other_id if len(theirs) == len(centres) else _ROWS.to_frame()
    return Patient(ids, centre, pl.concat([unnamed, *rows]).unique())


def _centres_by_key(
    run: Run, sent: list[tuple[str, str, str | None]]
) -> dict[tuple[str, str], set[str]]:
    """The centre that each study's patient belongs to. Empty where none does."""
    centres: dict[tuple[str, str], set[str]] = {}
    for study, key, centre in sent:
        definition = definitions.newest_definition(run.db, study)
        own = centres.setdefault((study, key), set())
        if centre and definition and not patients.ids_are_shared(run.db, definition.study):
            own.add(centre.lower())
    return centres


def _the_centre(centres: set[str], asked: str | None) -> str | None:
    if asked is None and len(centres) > 1:
        raise CadriskError(
            f"That id fits patients of {len(centres)} centres, so nothing was erased. Say which "
            "with --centre: `cadrisk explain` and the `latest_scores` view show them."
        )
    if asked is None:
        return next(iter(centres), None)
    if centres and asked.strip().lower() not in centres:
        raise UsageError("No patient of that centre has that id, so nothing was erased.")
    return asked.strip().lower() if centres else None


def _rows_with_other_id(run: Run, patient_id: str) -> Iterator[pl.DataFrame]:
    """Only the kept cells have an id that a row gave beside the one that was read."""
    studies = {
        each.definition_id: each.study
        for versions in definitions.all_definitions(run.db).values()
        for each in versions
    }
    for file in files.select_files(run.db, "cells IS NOT NULL"):
        study, table = (
            studies[file.definition_id],
            kept_table(run.workspace.cells / str(file.cells)),
        )
        for cells in table.batches() if other_id_cells(study, file.role, table.layout) else ():
            found = other_ids_in(study, file.role, table.layout, cells).filter(
                patient_id=patient_id
            )
            yield found.select(pl.lit(file.file_id, pl.Int32).alias("file_id"), "row_number")
