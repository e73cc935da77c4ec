"""From an id as a person types it to the patient whom it means."""

from dataclasses import dataclass, field

import polars as pl

from cad_tasks.admin.sent_ids import ROW, SentIds
from cad_tasks.core.errors import CadriskError, UsageError
from cad_tasks.ingest.validation.identity import read_names
from cad_tasks.pipeline.run import Run
from cad_tasks.warehouse import definitions, erasure, patients
from cad_tasks.warehouse.database import Database


@dataclass
class Patient:
    # Each id with the header under which it is theirs, or None where it is under any.
    names: set[tuple[str, str | None]]
    # None where the ids are theirs at every centre.
    centre: str | None
    # `file_id` and `row_number`, in every study.
    rows: pl.DataFrame
    # Those that only another id of theirs leads to, such as in a feed that has just the `mrn`.
    further_rows: pl.DataFrame
    # Ids that may be theirs or another patient's, whose rows are left.
    doubtful_ids: set[str] = field(default_factory=set)

    @property
    def ids(self) -> set[str]:
        return {each for each, _ in self.names}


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
    sent = SentIds(run)
    read, beside = sent.read_as(patient_id), sent.beside(pl.col("patient_id") == patient_id)
    own = read.filter(~pl.col("header").is_in(beside["header"].to_list()))
    namesakes = _ids_of(run, beside) - {patient_id} if _has_another(sent, own, beside) else set()
    if namesakes:
        patient = _patient(run, patient_id, centre, beside.clear())
        patient.rows = patient.rows.join(read.join(own, ROW, how="anti"), ROW, how="anti")
        patient.names = {(patient_id, header) for header in own["header"]}
        patient.doubtful_ids = namesakes
    else:
        patient = _patient(run, patient_id, centre, beside)
    _follow_other_ids(run, sent, patient)
    return patient


def _has_another(sent: SentIds, own: pl.DataFrame, beside: pl.DataFrame) -> bool:
    """Whether the id's own rows give another `mrn`, so that whoever has it there is not them."""
    if own.is_empty() or beside.is_empty():
        return False
    is_theirs = pl.struct(ROW).is_in(own.select(ROW).to_struct().implode())
    given = sent.beside(is_theirs & pl.col("header").is_in(beside["header"].to_list()))
    return not given.join(beside, ["patient_id", "header"], how="anti").is_empty()


def _patient(run: Run, patient_id: str, centre: str | None, beside: pl.DataFrame) -> Patient:
    """Whoever has the id, and whoever has the rows that give it `beside` their own."""
    linked = erasure.patients_in_rows(run.db, beside)
    names = {(each, None) for each in (patient_id, *_ids_of(run, beside))}
    centres = _centres_by_key(run, [*patients.rows_with_id(run.db, patient_id), *linked])
    centre = _the_centre(set().union(*centres.values()), centre)
    theirs = [key for key, own in centres.items() if not own or centre in own]
    rows = [erasure.rows_of_patient(run.db, study, key) for study, key in theirs]
    unnamed = (beside if len(theirs) == len(centres) else beside.clear()).select(ROW)
    return Patient({*names}, centre, pl.concat([unnamed, *rows]).unique(), unnamed.clear())


def _follow_other_ids(run: Run, sent: SentIds, patient: Patient) -> None:
    """An id beside theirs is theirs under that same header, unless others have it there too."""
    ids = patient.ids
    in_their_rows = pl.struct(ROW).is_in(patient.rows.to_struct().implode())
    others = sent.beside(in_their_rows & ~pl.col("patient_id").is_in(ids))
    for other_id, header in others.select("patient_id", "header").unique().rows():
        read = sent.read_as(other_id)
        beside = sent.beside((pl.col("patient_id") == other_id) & (pl.col("header") == header))
        rows = pl.concat([read.filter(header=header).select(ROW), beside.select(ROW)])
        centres = {each.lower() for *_, each in erasure.patients_in_rows(run.db, rows) if each}
        if is_certain := _ids_of(run, beside) <= ids and len(centres) <= 1:
            patient.names.add((other_id, header))
            further = rows.join(patient.rows, ROW, how="anti")
            patient.further_rows = pl.concat([patient.further_rows, further]).unique()
        if not is_certain or (read["header"] != header).any():
            patient.doubtful_ids.add(other_id)


def _ids_of(run: Run, rows: pl.DataFrame) -> set[str]:
    sent = erasure.patients_in_rows(run.db, rows)
    return {key.partition(patients.KEY_SEPARATOR)[0] for _, key, _ in sent}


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
