"""A table's cells become typed rows, problems or exclusions. Each row is in just one of them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import polars as pl

from cad_tasks.core.errors import RefusalError
from cad_tasks.core.workers.overlap import prefetched
from cad_tasks.core.workspace import Role
from cad_tasks.ingest.formats.lines import TOO_MANY
from cad_tasks.ingest.formats.table import Table
from cad_tasks.ingest.validation import identity
from cad_tasks.ingest.validation.columns import FileColumn, match_columns, refuse_another_header
from cad_tasks.ingest.validation.conventions import Conventions
from cad_tasks.ingest.validation.exclusions import Exclusions
from cad_tasks.ingest.validation.file_checks import FileChecks
from cad_tasks.ingest.validation.follow_up import StartCheck, with_days
from cad_tasks.ingest.validation.parsing import ParsedColumn, columns_at_limit, parse_column
from cad_tasks.ingest.validation.problems import Problems
from cad_tasks.study.definition import Study
from cad_tasks.study.digest import digest_terms
from cad_tasks.study.equations import estimated, why_not_covered
from cad_tasks.study.expressions import columns_in, evaluate
from cad_tasks.study.fields import HeaderMatch, column_field, vocabulary_of
from cad_tasks.study.frames import ROW_SCHEMA, input_schema
from cad_tasks.study.spelling import header_key

_NAMES = ("patient_id", "centre")


@dataclass(frozen=True)
class Batch:
    cells: pl.DataFrame
    rows: pl.DataFrame
    problems: pl.DataFrame
    exclusions: pl.DataFrame


class Validation:
    """Iterate for the batches. A refusal may come at once or after any of them, and voids all."""

    def __init__(
        self,
        study: Study,
        role: Role,
        table: Table,
        file_name: str,
        is_known: identity.IsKnown | None = None,
    ) -> None:
        self._is_known = is_known
        self._study = study
        self._role = role
        self._table = table
        self._file_name = file_name
        self._inputs = {} if role == "outcomes" else study.columns
        self._schema = dict(ROW_SCHEMA) | (dict(input_schema(study)) if self._inputs else {})
        self._vocabulary = vocabulary_of(study, role)
        self._found, extra = match_columns(self._vocabulary, role, table.layout.labels)
        self._conventions = Conventions(study, table, self._found)
        self.extra_columns = extra
        self.notes = [*table.layout.notes] + [
            f"`{column.label.strip()}` was converted to {column.field.column.unit}."
            for column in self._found.values()
            if column.match.factor != 1
        ]
        if self._id_only_counts_rows():
            self._set_id_aside()

    def __iter__(self) -> Iterator[Batch]:
        file_checks, start_check = FileChecks(self._found.values()), StartCheck()
        for cells in prefetched(self._table.batches()):
            if cells.height:
                batch = self._validate(cells, file_checks)
                start_check.add(batch.rows)
                yield batch
        file_checks.refuse_if_unusable()
        if self._role == "training" and self._study.outcome.horizon_years:
            start_check.refuse_if_unusable(self.extra_columns)
        self.notes += file_checks.notes

    def _set_id_aside(self) -> None:
        advice = "If these are the patients' own ids, head the column `patient_id`."
        if self._role == "outcomes":
            raise RefusalError(f"`id` only counts the rows, so no outcome can be matched. {advice}")
        self.extra_columns.append(self._found.pop("patient_id").label.strip())
        self.notes.append(f"`id` only counts the rows, so the patients have no ids. {advice}")

    def _id_only_counts_rows(self) -> bool:
        """A study that names `id` and nothing else is taken at its word."""
        column = self._found.get("patient_id")
        if not column or header_key(column.label) != "id" or len(column.field.headers) == 1:
            return False
        return self._conventions.counts_the_rows(column)

    def _parse(self, cells: pl.DataFrame) -> list[ParsedColumn]:
        value_labels = self._table.layout.value_labels
        return [
            parse_column(column.match, column.read(cells, value_labels), self._conventions)
            for name, column in self._found.items()
            if name not in _NAMES
        ]

    def _names(self, cells: pl.DataFrame) -> pl.DataFrame:
        """Whose each line is, even one that could not be split."""
        names: dict[str, pl.Expr | pl.Series] = dict.fromkeys(_NAMES, pl.lit(None, pl.String))
        if column := self._found.get("patient_id"):
            names["patient_id"] = identity.read_ids(
                _unshifted(cells, column), self._table.layout, column.position, self._is_known
            )
        if column := self._found.get("centre"):
            names["centre"] = identity.read_centres(_unshifted(cells, column))
        return cells.select("row_number", **names)

    def _validate(self, cells: pl.DataFrame, file_checks: FileChecks) -> Batch:
        names, is_whole = self._names(cells), cells["fault"].is_null()
        whole = cells.filter(is_whole)
        parsed = self._parse(whole)
        problems = Problems(whole["row_number"])
        problems.add_faults(cells.filter(~is_whole))
        rows = names.filter(is_whole).with_columns(
            *map(problems.check, parsed), _digests(parsed), at_limit=columns_at_limit(parsed)
        )
        rows = self._check_rows(with_days(self._study, self._with_every_column(rows)), problems)

        exclusions = Exclusions(whole.height)
        exclusions.add_other_instruments(self._table.layout.labels, whole, parsed)
        for criterion in self._study.eligibility if self._inputs else ():
            exclusions.add_ineligible(criterion, rows, problems.is_broken())
        if self._inputs and self._study.starts_from_score:
            reasons = why_not_covered(self._study, rows)
            exclusions.add(reasons.scatter(problems.is_broken().arg_true(), None))
        problems.dismiss(exclusions.is_excluded)

        found = problems.frame(names, rows)
        if found.height:
            bad_rows = cells.filter(pl.col("row_number").is_in(found["row_number"].implode()))
            refuse_another_header(self._vocabulary, self._found, bad_rows)
        file_checks.add_columns(parsed, exclusions.is_excluded)
        file_checks.add_rows(cells.height, found)
        accepted = rows.filter(~problems.is_broken() & ~exclusions.is_excluded)
        centres = self._with_centre(names).select("row_number", "centre")
        found, excluded = (
            each.join(centres, "row_number", "left", maintain_order="left")
            for each in (found, exclusions.frame(rows))
        )
        return Batch(cells, self._with_centre(accepted).select(list(self._schema)), found, excluded)

    def _check_rows(self, rows: pl.DataFrame, problems: Problems) -> pl.DataFrame:
        """The rules that no single cell breaks. The rows come back with their derived columns."""
        if "patient_id" in self._found:
            problems.check_ids(rows["patient_id"], self._role == "outcomes")
        if self._inputs:
            rows = self._derive(rows, problems)
            for rule in self._study.rules:
                operands = rows.select(columns_in(rule.check))
                problems.check_rule(evaluate(rule.check, rows), operands, rule.message)
        return rows

    def _with_every_column(self, rows: pl.DataFrame) -> pl.DataFrame:
        absent = {name: dtype for name, dtype in self._schema.items() if name not in rows.columns}
        return rows.with_columns(pl.lit(None, dtype).alias(name) for name, dtype in absent.items())

    def _derive(self, rows: pl.DataFrame, problems: Problems) -> pl.DataFrame:
        """A derived value is parsed and checked as a cell is, so it meets the same rules."""
        for name, column in self._inputs.items():
            if column.derive:
                cells = evaluate(column.derive, rows).cast(pl.String)
                parsed = parse_column(HeaderMatch(column_field(name, column)), cells, None)
                rows = rows.with_columns(problems.check(parsed, is_derived=True))
            elif column.estimate:
                rows = rows.with_columns(pl.col(name).fill_null(estimated(column, rows)))
        return rows

    def _with_centre(self, rows: pl.DataFrame) -> pl.DataFrame:
        return identity.with_centre(self._study, rows, self._file_name)


def _digests(columns: list[ParsedColumn]) -> pl.Series:
    """Of the inputs and the outcome. The date of the examination says which visit, not what."""
    total = np.zeros(len(columns[0].places), np.uint64)
    for parsed in columns:
        if parsed.field.name != "examined_on":
            total += digest_terms(parsed.values).take(parsed.places.to_numpy())
    return pl.Series("digest", total)


def _unshifted(cells: pl.DataFrame, column: FileColumn) -> pl.Series:
    """After a stray separator, as in `Smith, John`, the id's place may hold half a name."""
    names = cells[column.cell]
    if column.position == 0:
        return names
    return names.clone().scatter((cells["fault"] == TOO_MANY).arg_true(), None)
