"""Sets a new file's outcomes against what the warehouse already knows."""

import polars as pl

from cad_tasks.evaluate.gate.contradiction import find_contradiction
from cad_tasks.pipeline.run import Run
from cad_tasks.warehouse import definitions, monitoring, trainings
from cad_tasks.warehouse.definitions import Definition
from cad_tasks.warehouse.files import FileRecord


def contradiction_in(run: Run, definition: Definition, file: FileRecord) -> str | None:
    db = run.db
    if file.role == "training":
        # The whole file is judged: its duplicates show that it agrees with what is known.
        new_rows = trainings.rows_of_file(db, definition, file.file_id)
    else:
        reported = monitoring.first_scored_rows(db, file.study, file.file_id)
        if reported.is_empty():
            return None
        # Outcomes come long after the scores, whose inputs may be of an earlier version.
        commonest = reported.select(pl.col("definition_id").mode().max()).item()
        definition = definitions.definition_by_id(db, commonest)
        new_rows = trainings.rows_with_outcomes(db, definition, reported)
    known_rows = trainings.current_visits(db, definition, without_file=file.file_id)
    return find_contradiction(definition.study, new_rows, known_rows)
