"""A table's cells become typed rows, or problems. No row is in both, and none is in neither."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from cad_tasks.core.errors import RefusalError
from cad_tasks.core.workspace import Role
from cad_tasks.ingest.formats.lines import TOO_MANY
from cad_tasks.ingest.formats.table import Table
from cad_tasks.ingest.validation import identity, judge
from cad_tasks.ingest.validation.columns import Source, match_columns, refuse_another_header
from cad_tasks.ingest.validation.conventions import Conventions
from cad_tasks.ingest.validation.file_checks import Tally
from cad_tasks.ingest.validation.problems import Problems
from cad_tasks.ingest.validation.readings import Reading, read_columns
from cad_tasks.study.definition import Study
from cad_tasks.study.digest import digest_terms
from cad_tasks.study.expressions import columns_in, evaluate
from cad_tasks.study.fields import Claim, Vocabulary, column_field
from cad_tasks.study.frames import ROW_SCHEMA, input_schema
from cad_tasks.study.spelling import header_key

# How many batches may be read while Great Expectations is still being imported.
_READ_AHEAD = 8
_NAMES = ("patient_id", "centre")


@dataclass(frozen=True)
class Batch:
    cells: pl.DataFrame
    rows: pl.DataFrame
    problems: pl.DataFrame


@dataclass(frozen=True)
class _Read:
    """A batch that is read and not yet judged. Faulty lines have no part in it but `cells`."""

    cells: pl.DataFrame
    names: pl.DataFrame
    readings: list[Reading]


class Validation:
    """Iterate for the batches. A refusal may come at once or after any of them, and voids all."""

    def __init__(self, study: Study, role: Role, table: Table, file_name: str) -> None:
        self._study = study
        self._role = role
        self._table = table
        self._file_name = file_name
        self._columns = {} if role == "outcomes" else study.columns
        self._schema = dict(ROW_SCHEMA) | (dict(input_schema(study)) if self._columns else {})
        self._vocabulary = Vocabulary(study, role)
        self._sources, extra = match_columns(self._vocabulary, role, table.layout.labels)
        judge.warm_up()
        self._conventions = Conventions(study, table, self._sources)
        self.extra_columns = extra
        self.notes = [*table.layout.notes] + [
            f"`{source.label.strip()}` was converted to {source.field.column.unit}."
            for source in self._sources.values()
            if source.claim.factor != 1
        ]
        if self._id_only_counts_rows():
            self._set_id_aside()

    def __iter__(self) -> Iterator[Batch]:
        tally = Tally(self._sources.values())
        for read in self._read_ahead():
            batch = self._judge(read)
            tally.add_readings(read.readings)
            tally.add_rows(batch.cells.height, batch.rows.height, batch.problems)
            yield batch
        tally.refuse_if_unusable()

    def _set_id_aside(self) -> None:
        advice = "If these are the patients' own ids, head the column `patient_id`."
        if self._role == "outcomes":
            raise RefusalError(f"`id` only counts the rows, so no outcome can be matched. {advice}")
        self.extra_columns.append(self._sources.pop("patient_id").label.strip())
        self.notes.append(f"`id` only counts the rows, so the patients have no ids. {advice}")

    def _id_only_counts_rows(self) -> bool:
        """A study that names `id` and nothing else is taken at its word."""
        source = self._sources.get("patient_id")
        if not source or header_key(source.label) != "id" or len(source.field.headers) == 1:
            return False
        return self._conventions.counts_the_rows(source)

    def _read_ahead(self) -> Iterator[_Read]:
        waiting: deque[_Read] = deque()
        for cells in self._table.batches():
            if cells.height:
                waiting.append(self._read(cells))
            while waiting and (judge.is_warm() or len(waiting) > _READ_AHEAD):
                yield waiting.popleft()
        while waiting:
            yield waiting.popleft()

    def _read(self, cells: pl.DataFrame) -> _Read:
        names = cells.select(
            "row_number",
            *(
                identity.read_names(_unshifted(cells, source)).alias(name)
                for name, source in self._sources.items()
                if name in _NAMES
            ),
        )
        whole = cells.filter(pl.col("fault").is_null())
        columns = [
            (source.claim, whole[source.cell])
            for name, source in self._sources.items()
            if name not in _NAMES
        ]
        return _Read(cells, names, read_columns(columns, self._conventions))

    def _judge(self, read: _Read) -> Batch:
        is_whole = read.cells["fault"].is_null()
        rows = read.names.filter(is_whole)
        problems = Problems(rows["row_number"])
        problems.add_faults(read.cells.filter(~is_whole))
        rows = rows.with_columns(*problems.check(read.readings), _digests(read.readings))
        rows = self._with_every_column(rows)
        if "patient_id" in self._sources:
            problems.check_ids(rows["patient_id"], self._role == "outcomes")
        if self._columns:
            rows = self._derive(rows, problems)
            for rule in self._study.rules:
                operands = rows.select(columns_in(rule.check))
                problems.check_rule(evaluate(rule.check, rows), operands, rule.message)
        found = problems.frame(read.names, rows)
        if found.height:
            bad_rows = read.cells.filter(pl.col("row_number").is_in(found["row_number"].implode()))
            refuse_another_header(self._vocabulary, self._sources, bad_rows)
        return Batch(read.cells, self._finish(problems.without_broken(rows)), found)

    def _with_every_column(self, rows: pl.DataFrame) -> pl.DataFrame:
        absent = {name: dtype for name, dtype in self._schema.items() if name not in rows.columns}
        return rows.with_columns(pl.lit(None, dtype).alias(name) for name, dtype in absent.items())

    def _derive(self, rows: pl.DataFrame, problems: Problems) -> pl.DataFrame:
        """A derived value is read and judged as a cell is, so it meets the same rules."""
        for name, column in self._columns.items():
            if column.derive:
                cells = evaluate(column.derive, rows).cast(pl.String)
                readings = read_columns([(Claim(column_field(name, column)), cells)], None)
                rows = rows.with_columns(problems.check(readings, is_derived=True))
        return rows

    def _finish(self, rows: pl.DataFrame) -> pl.DataFrame:
        if self._study.identity.centre_from_file_name:
            centre = identity.centre_of(self._file_name)
            rows = rows.with_columns(pl.col("centre").fill_null(pl.lit(centre)))
        return rows.select(list(self._schema))


def _digests(readings: list[Reading]) -> pl.Series:
    """Of the inputs and the outcome. The date of the examination says which visit, not what."""
    total = np.zeros(len(readings[0].places), np.uint64)
    for reading in readings:
        if reading.field.name != "examined_on":
            total += digest_terms(reading.values).take(reading.places.to_numpy())
    return pl.Series("digest", total)


def _unshifted(cells: pl.DataFrame, source: Source) -> pl.Series:
    """After a stray separator, as in `Smith, John`, the id's place may hold half a name."""
    column = cells[source.cell]
    if source.position == 0:
        return column
    return column.clone().scatter((cells["fault"] == TOO_MANY).arg_true(), None)
