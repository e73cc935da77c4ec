"""Sets a new file's outcomes against what the warehouse already knows."""

import dataclasses

import polars as pl

from cad_tasks.core.formats import counted
from cad_tasks.evaluate.gate.contradiction import find_contradiction
from cad_tasks.monitor.outcomes import correct_outcomes
from cad_tasks.pipeline.run import Run
from cad_tasks.pipeline.training_rows import today, training_visits
from cad_tasks.warehouse import definitions, files, monitoring, trainings
from cad_tasks.warehouse.definitions import Definition
from cad_tasks.warehouse.files import FileRecord


def contradiction_in(run: Run, definition: Definition, file: FileRecord) -> str | None:
    if file.role == "outcomes":
        return (
            _ambiguous_times(run, file)
            or _against_scores(run, file)
            or _against_training_rows(run, definition, file)
        )
    # The whole file is judged: its duplicates show that it agrees with what is known.
    new_rows = trainings.rows_of_file(run.db, definition, file.file_id)
    known_rows = trainings.current_visits(run.db, definition, without_file=file.file_id)
    return find_contradiction(definition.study, new_rows, known_rows)


def _ambiguous_times(run: Run, file: FileRecord) -> str | None:
    if not (rows := monitoring.ambiguous_times(run.db, file)):
        return None
    return (
        f"In {counted(len(rows), 'row')}, first in row {rows[0]}, the time of follow-up could "
        "count from more than one of the patient’s visits. Add the visit’s `examined_on`, or give "
        "`outcome_date`. As the file stands, it would count from each patient’s first visit."
    )


def _against_scores(run: Run, file: FileRecord) -> str | None:
    reported = monitoring.first_scored_rows(run.db, file.study, file.file_id)
    if reported.is_empty():
        return None
    # Outcomes come long after the scores, whose inputs may be of an earlier version.
    commonest = reported.select(pl.col("definition_id").mode().max()).item()
    definition = definitions.definition_by_id(run.db, commonest)
    new_rows = trainings.rows_with_outcomes(run.db, definition, reported)
    known_rows = trainings.current_visits(run.db, definition)
    return find_contradiction(definition.study, new_rows, known_rows)


def _against_training_rows(run: Run, definition: Definition, file: FileRecord) -> str | None:
    """It is judged as if it were a training file of its patients, with its corrections made."""
    # Its rows are reports only once it is on record. The caller then saves what became of it.
    files.save_file(run.db, dataclasses.replace(file, status="loaded"))
    reports = monitoring.reported_outcomes(run.db, file.study)
    new = reports.filter("outranks_training", sent_in=file.file_id, known_in=file.received_run_id)
    if new.is_empty():
        return None
    visits = training_visits(run, definition)
    corrected = correct_outcomes(definition.study, visits, reports, today(run))
    return find_contradiction(definition.study, corrected.join(new, "patient_id", "semi"), visits)
