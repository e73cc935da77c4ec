"""What loading must know of whose a file's rows are: erasures, centres, and spellings."""

import contextlib
from functools import cache, partial

import polars as pl

from cad_tasks.core.errors import RefusalError
from cad_tasks.ingest.formats.table import Table
from cad_tasks.ingest.validation.identity import (
    MAY_BE_HEXADECIMAL,
    IsKnown,
    centre_of,
    with_centre,
)
from cad_tasks.ingest.validation.names import NAMES_SCHEMA, id_header, ids_beside, names_in
from cad_tasks.ingest.validation.rows import Batch
from cad_tasks.pipeline.run import Run
from cad_tasks.study.definition import Study
from cad_tasks.warehouse import patients
from cad_tasks.warehouse.database import Database
from cad_tasks.warehouse.erasure import ERASED, Forgotten
from cad_tasks.warehouse.files import FileRecord

# A refusal must be quick, and this many patients tell well enough whether a file came again.
MAX_REFUSED_ROWS = 200_000


def erased_among(run: Run, ids: pl.Series) -> pl.Series:
    """Whether each is the id of a patient who was erased, at any centre."""
    forgotten = Forgotten(run.workspace.forgotten)
    names = pl.DataFrame({"patient_id": ids}).with_row_index("row_number")
    names = names.with_columns(centre=pl.lit(None, pl.String), header=pl.lit(None, pl.String))
    erased = forgotten.among(run.db, names) if forgotten and len(ids) else []
    return names["row_number"].is_in(erased)


def known_spellings(run: Run, study: Study, file: FileRecord) -> IsKnown:
    """Stored or erased. Few files need to ask, and the answer takes a look at every stored id."""
    stored = cache(partial(patients.ids_like_numbers, run.db, study.name))
    if file.rows_received:
        stored()  # Staging is about to drop the file's own rows, which count too.

    def is_known(ids: pl.Series) -> pl.Series:
        # A file of one patient cannot show whether `12e3` is 12000, but the study's other ids can.
        is_like = ids.str.contains(MAY_BE_HEXADECIMAL)
        lengths = patients.lengths_of_hexadecimal_ids(run.db, study.name) if is_like.any() else []
        is_like &= ids.str.len_chars().is_in(lengths)
        return ids.is_in(stored()) | erased_among(run, ids) | is_like

    return is_known


def name_as_centre(db: Database, study: Study, file: FileRecord) -> str:
    """Training files name the centres. Or Tuesday's patients would be strangers to Monday's."""
    if not study.identity.centre_from_file_name or file.role == "training":
        return file.file_name
    return file.file_name * (centre_of(file.file_name) in patients.centres_of(db, study.name))


def names_of_refused(run: Run, study: Study, file: FileRecord, table: Table) -> pl.DataFrame:
    """As many of its rows' ids and centres as can be read, but for erased patients'."""
    names = NAMES_SCHEMA.to_frame()
    with contextlib.suppress(RefusalError):
        for batch in names_in(study, file.role, table, known_spellings(run, study, file)):
            if (names := pl.concat([names, batch])).height >= MAX_REFUSED_ROWS:
                break
    names = with_centre(study, names, name_as_centre(run.db, study, file))
    forgotten = Forgotten(run.workspace.forgotten)
    erased = forgotten.among(run.db, _headed(names, study, file, table)) if forgotten else []
    return names.filter(~pl.col("row_number").is_in(erased))


def _headed(names: pl.DataFrame, study: Study, file: FileRecord, table: Table) -> pl.DataFrame:
    return names.with_columns(header=pl.lit(id_header(study, file.role, table.layout), pl.String))


def without_forgotten(
    run: Run, study: Study, file: FileRecord, table: Table, batch: Batch
) -> Batch:
    """An erased patient's row is counted as quarantined, and nothing else of it is kept."""
    if not (forgotten := Forgotten(run.workspace.forgotten)):
        return batch
    parts = batch.rows, batch.problems, batch.exclusions
    names = pl.concat(part.select(NAMES_SCHEMA.names()) for part in parts)
    other_ids = ids_beside(study, file.role, table.layout, batch.cells)
    with_centres = other_ids.join(names.drop("patient_id"), "row_number")
    every_id = pl.concat([_headed(names, study, file, table), with_centres], how="diagonal")
    if not (erased := forgotten.among(run.db, every_id)):
        return batch
    kept = ~pl.col("row_number").is_in(erased)
    blanks = pl.DataFrame({"row_number": sorted(erased)}).with_columns(message=pl.lit(ERASED))
    problems = pl.concat([batch.problems.filter(kept), blanks], how="diagonal_relaxed")
    return Batch(
        batch.cells.filter(kept), batch.rows.filter(kept), problems, batch.exclusions.filter(kept)
    )
