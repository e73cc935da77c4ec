"""Under which header each id came. Only the kept cells tell, and only they have other ids."""

import polars as pl

from cad_tasks.ingest.validation.names import BESIDE_SCHEMA, id_header, ids_beside, other_id_cells
from cad_tasks.pipeline.run import Run
from cad_tasks.warehouse import definitions, erasure, files
from cad_tasks.warehouse.cells import kept_table

ROW = ["file_id", "row_number"]


class SentIds:
    """Its frames have each row's `file_id` and `row_number`, and the id's `header`."""

    def __init__(self, run: Run) -> None:
        self._db = run.db
        studies = {
            each.definition_id: each.study
            for versions in definitions.all_definitions(run.db).values()
            for each in versions
        }
        self._files = [
            (file, studies[file.definition_id], kept_table(run.workspace.cells / str(file.cells)))
            for file in files.select_files(run.db, "cells IS NOT NULL")
        ]

    def read_as(self, patient_id: str) -> pl.DataFrame:
        """The rows that have this as their own id. An unknown header is empty."""
        rows = erasure.rows_read_with_id(self._db, patient_id)
        headers = {
            file.file_id: id_header(study, file.role, table.layout) or ""
            for file, study, table in self._files
            if file.file_id in rows["file_id"]
        }
        return rows.with_columns(
            header=pl.Series([headers.get(each, "") for each in rows["file_id"]], dtype=pl.String)
        )

    def beside(self, is_wanted: pl.Expr) -> pl.DataFrame:
        """The ids that rows give beside their own, as `patient_id`."""
        found = [BESIDE_SCHEMA.to_frame().with_columns(file_id=pl.lit(None, pl.Int32))]
        for file, study, table in self._files:
            for cells in table.batches() if other_id_cells(study, file.role, table.layout) else ():
                ids = ids_beside(study, file.role, table.layout, cells)
                ids = ids.with_columns(file_id=pl.lit(file.file_id, pl.Int32))
                found.append(ids.filter(is_wanted))
        return pl.concat(found)
