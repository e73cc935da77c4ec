"""A study's expectations, and what Great Expectations finds of one file by them.

Importing this module imports Great Expectations, which takes seconds.
"""

import json
import logging
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Literal

import great_expectations as gx
import numpy as np
import pandas as pd
import polars as pl
from great_expectations.data_context.types.base import (
    DataContextConfig,
    InMemoryStoreBackendDefaults,
    ProgressBarsConfig,
)
from great_expectations.expectations.registry import (
    get_expectation_impl,
    list_registered_expectation_implementations,
)
from pydantic.v1 import ValidationError

from cad_tasks.core.errors import CadriskError, nearest
from cad_tasks.core.workspace import Role
from cad_tasks.ingest.tolerances import Bounds
from cad_tasks.study.definition import Expectation, Severity, Study
from cad_tasks.study.frames import ROW_SCHEMA

# What an expectation is asked of: the typed rows, which of the new rows' cells are filled and
# good (a quarantined row has no typed form), or only the rows received, and which are covered.
Subject = Literal["rows", "cells", "received"]

ROW_COUNT = "expect_table_row_count_to_be_between"
FILLED_SHARE = "expect_column_proportion_of_non_null_values_to_be_between"
MEAN = "expect_column_mean_to_be_between"
# No study's column can start with an underscore.
COVERED = "_is_covered"
# The columns of every typed row that an expectation may name.
ROW_COLUMNS = tuple(name for name in ROW_SCHEMA if name not in ("at_limit", "digest"))


@dataclass(frozen=True)
class Batch:
    """One file as it is judged. A generated expectation with no bounds does not apply."""

    role: Role
    n_rows: int
    rows: pl.DataFrame
    cells: pl.DataFrame
    # By column, and under None for the number of rows.
    bounds: Mapping[str | None, Bounds]
    # The two frames hold one in this many of the file's rows.
    sampling: int = 1
    # The rows that are excluded because the study's starting score does not cover them.
    n_uncovered: int = 0


@dataclass(frozen=True)
class Result:
    """A row of `store.expectation_results`, where the columns are explained."""

    expectation: str
    column_name: str | None
    success: bool
    severity: Severity
    message: str

    @property
    def holds_back(self) -> bool:
        return self.severity == "critical" and not self.success


class Expectations:
    def __init__(self, study: Study) -> None:
        self._study = study
        self._declared = [*_generated(study), *study.expectations]
        self._n_generated = len(self._declared) - len(study.expectations)
        self._built = [_build(each, number) for number, each in enumerate(self._declared)]
        self._answers: dict[Hashable, Result] = {}

    def to_json(self) -> str:
        return json.dumps(self._suite_of(self._built).to_json_dict(), indent=2)

    def validate(self, batch: Batch) -> list[Result]:
        results: dict[int, Result] = {}
        asked: dict[Subject, list[int]] = defaultdict(list)
        for number in range(len(self._declared)):
            if subject := self._subject(number, batch):
                if known := self._answers.get(self._question(number, batch, subject)):
                    results[number] = known
                else:
                    asked[subject].append(number)
        for subject, numbers in asked.items():
            for number, result in self._ask(numbers, batch, subject):
                results[number] = result
                if question := self._question(number, batch, subject):
                    self._answers[question] = result
        return [results[number] for number in sorted(results)]

    def _ask(
        self, numbers: list[int], batch: Batch, subject: Subject
    ) -> Iterator[tuple[int, Result]]:
        parameters = {
            _parameter(end, column): value
            for column, bounds in batch.bounds.items()
            for end, value in (("min", bounds.low), ("max", bounds.high))
        }
        data = _batch_definition().get_batch({"dataframe": _frame(batch, subject)})
        suite = self._suite_of([self._built[number] for number in numbers])
        for found in data.validate(suite, expectation_parameters=parameters).results:
            number = found.expectation_config.meta["number"]
            yield number, self._result(number, found, batch, subject)

    def _question(self, number: int, batch: Batch, subject: Subject) -> Hashable:
        """All that an answer depends on, where that is a few counts, and otherwise None.

        Each answer takes milliseconds, and a night's many small files mostly ask the same.
        """
        if subject == "rows":
            return None
        column = self._declared[number].column
        counts = batch.n_rows, batch.n_uncovered
        if column and subject == "cells":
            counts = batch.cells.height, batch.cells[column].count()
        return number, batch.bounds[column], counts, batch.sampling

    def _suite_of(self, expectations: list[Any]) -> Any:
        return gx.ExpectationSuite(self._study.name, expectations)

    def _subject(self, number: int, batch: Batch) -> Subject | None:
        """None if the expectation does not apply to this file."""
        declared = self._declared[number]
        if number < self._n_generated:
            if declared.column not in batch.bounds:
                return None
            if declared.type == FILLED_SHARE:
                return "cells"
            if declared.column == COVERED:
                return "received"
        elif batch.role not in declared.roles or not {*declared.columns} <= {*batch.rows.columns}:
            return None
        if declared.type.startswith("expect_table_row_count"):
            return "rows" if "row_condition" in declared.kwargs else "received"
        return "rows" if batch.rows.height else None

    def _result(self, number: int, found: Any, batch: Batch, subject: Subject) -> Result:
        declared = self._declared[number]
        if number < self._n_generated:
            message = _generated_message(declared, found, batch.bounds[declared.column])
        else:
            message = _own_message(declared, found)
        if batch.sampling > 1 and subject != "received":
            message += f" That is of a sample of one row in {batch.sampling:,}."
        success = bool(found.success)
        column = None if declared.column == COVERED else declared.column
        return Result(declared.type, column, success, declared.severity, message)


def require_no_mistakes(study: Study) -> None:
    """Left to itself, Great Expectations drops an expectation that it cannot build."""
    mistakes = [
        f"`expectations.{place}.{key}`: {what}"
        for place, expectation in enumerate(study.expectations)
        for key, what in _mistakes(expectation, [*study.columns, *ROW_COLUMNS])
    ]
    if mistakes:
        raise CadriskError(f"{study.name}.toml: {' '.join(mistakes)}")


def _mistakes(expectation: Expectation, columns: list[str]) -> Iterator[tuple[str, str]]:
    known = list_registered_expectation_implementations()
    if expectation.type not in known:
        yield "type", f"there is no `{expectation.type}`: {nearest(expectation.type, known)}"
        return
    for name in expectation.columns:
        if name not in columns:
            yield "kwargs", f"there is no column `{name}`: {nearest(name, columns)}"
    keys = sorted(get_expectation_impl(expectation.type).__fields__.keys() - {"severity", "meta"})
    if unknown := [key for key in expectation.kwargs if key not in keys]:
        yield from ((f"kwargs.{key}", f"unknown key: {nearest(key, keys)}") for key in unknown)
        return
    try:
        _build(expectation, 0)
    except ValidationError as error:
        yield "kwargs", "{loc[0]}: {msg}.".format(**error.errors()[0]).removeprefix("__root__: ")


def _generated(study: Study) -> Iterator[Expectation]:
    """Their bounds depend on the file and on what came before it, so they are parameters."""

    def between(kind: str, column: str | None, severity: Severity, about: str) -> Expectation:
        kwargs: dict[str, Any] = {"column": column} if column else {}
        ends = {f"{end}_value": {"$PARAMETER": _parameter(end, column)} for end in ("min", "max")}
        kwargs |= ends | {"description": about}
        return Expectation(type=kind, kwargs=kwargs, severity=severity)

    yield between(ROW_COUNT, None, "warning", "It has about as many rows as its feed usually does.")
    yield between(MEAN, "outcome", "critical", "Both outcomes are present.")
    if study.starts_from_score:
        yield between(MEAN, COVERED, "warning", "The starting score covers about the usual share.")
    for name, column in study.columns.items():
        about = f"`{name}` is not bad or blank much more often than in training."
        yield between(FILLED_SHARE, name, "warning" if column.predictor else "info", about)


def _parameter(end: str, column: str | None) -> str:
    return f"{end}_share_{column}" if column else f"{end}_rows"


def _build(expectation: Expectation, number: int) -> Any:
    """Results come back in another order, so each expectation carries its number."""
    kind: Any = get_expectation_impl(expectation.type)
    return kind(**expectation.kwargs, severity=expectation.severity, meta={"number": number})


@cache
def _batch_definition() -> Any:
    # Its log would quote the cells that it could not compare.
    logging.getLogger("great_expectations").setLevel(logging.CRITICAL + 1)
    config = DataContextConfig(
        store_backend_defaults=InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        analytics_enabled=False,
        progress_bars=ProgressBarsConfig(globally=False),
    )
    source = gx.get_context(project_config=config, mode="ephemeral").data_sources.add_pandas(
        "files"
    )
    return source.add_dataframe_asset("file").add_batch_definition_whole_dataframe("rows")


def _frame(batch: Batch, subject: Subject) -> Any:
    if subject == "received":
        return pd.DataFrame({COVERED: np.arange(batch.n_rows) >= batch.n_uncovered})
    rows = batch.rows if subject == "rows" else batch.cells
    # pandas cannot order a category, and would make a date a timestamp that no TOML date equals.
    return rows.cast({pl.Enum: pl.String}).to_pandas(date_as_object=True)


def _generated_message(declared: Expectation, found: Any, bounds: Bounds) -> str:
    observed = found.result["observed_value"]
    if declared.type == ROW_COUNT:
        return f"It has {observed:,} {'row' if observed == 1 else 'rows'}{bounds.basis}."
    if declared.type == FILLED_SHARE:
        share = f"{1 - observed:.0%} of its new rows"
        return f"`{declared.column}` is bad or blank in {share}{bounds.basis}."
    if declared.column == COVERED:
        return (
            f"{1 - observed:.0%} of its rows are not covered by the starting score{bounds.basis}."
        )
    if found.success:
        return "Its mix of outcomes is plausible."
    return (
        f"{'All or nearly all' if observed > 0.5 else 'None or hardly any'} of its patients have "
        f"the outcome{bounds.basis}. Check how the outcome was exported and coded."
    )


def _own_message(declared: Expectation, found: Any) -> str:
    """Only counts are told, since an observed value, such as a maximum, may be a patient's."""
    settings = ", ".join(f"{key} = {value}" for key, value in declared.kwargs.items())
    expected = declared.kwargs.get("description") or f"{declared.type}({settings})"
    if found.success:
        return f"It meets `{expected}`."
    if not found.result:
        return f"`{expected}` could not be evaluated. Check that it suits the column's type."
    if n_unexpected := found.result.get("unexpected_count"):
        return (
            f"It fails `{expected}` in {n_unexpected:,} of {found.result['element_count']:,} rows."
        )
    return f"It fails `{expected}`."
