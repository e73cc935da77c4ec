"""Great Expectations judges distinct values, and what it has passed is not put to it again."""

import sys
import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cad_tasks.core.arrays import Flags
from cad_tasks.core.errors import CadriskError


@dataclass(frozen=True)
class Between:
    low: float
    high: float


@dataclass(frozen=True)
class OneOf:
    values: tuple[str | bool, ...]


@dataclass(frozen=True)
class NotNull:
    """The only expectation that a null breaks."""


Expectation = Between | OneOf | NotNull

# Numbers with NaN for null where the expectation is a range, and else objects with None.
Values = NDArray[Any]

# For a range only its least and greatest passes are kept, since all between them pass too.
_passed: dict[Expectation, set[Any]] = {}
_lock = threading.Lock()


def warm_up() -> None:
    """Start the slow import in the background."""
    _batch_definition()


def is_warm() -> bool:
    return _batch_definition().done()


def find_failures(questions: Sequence[tuple[Expectation, Values]]) -> list[Flags]:
    """For each question, which of its values break its expectation."""
    with _lock:
        cases: dict[Expectation, set[Any]] = {}
        for expectation, values in questions:
            if doubtful := values[_has_not_passed(expectation, values)].tolist():
                cases.setdefault(expectation, set()).update(doubtful)
        if cases:
            _judge({expectation: list(values) for expectation, values in cases.items()})
        return [_has_not_passed(expectation, values) for expectation, values in questions]


def _has_not_passed(expectation: Expectation, values: Values) -> Flags:
    passed = _passed.get(expectation, set())
    if isinstance(expectation, Between):
        return (values < min(passed, default=np.inf)) | (values > max(passed, default=-np.inf))
    return np.array([value not in passed for value in values.tolist()], bool)


def _judge(cases: dict[Expectation, list[Any]]) -> None:
    """Record the values that pass. It takes one call, however many expectations there are."""
    for (expectation, values), failures in zip(cases.items(), _validate(cases), strict=True):
        passed = _passed.get(expectation, set()) | set(values) - {values[i] for i in failures}
        is_range = passed and isinstance(expectation, Between)
        _passed[expectation] = {min(passed), max(passed)} if is_range else passed


def _validate(cases: dict[Expectation, list[Any]]) -> list[list[int]]:
    """For each expectation, the positions of its failing values."""
    batch_definition = _batch_definition().result()
    import great_expectations as gx
    import pandas as pd

    # The columns must be of one length, and a blank as padding would be judged too.
    height = max(len(values) for values in cases.values())
    frame = pd.DataFrame(
        {
            str(place): values + values[:1] * (height - len(values))
            for place, values in enumerate(cases.values())
        }
    )
    suite = gx.ExpectationSuite(
        "cadrisk", [_in_their_terms(case, str(place)) for place, case in enumerate(cases)]
    )
    validation = batch_definition.get_batch({"dataframe": frame}).validate(
        suite, result_format={"result_format": "COMPLETE", "return_unexpected_index_query": False}
    )
    # Results come back in any order, and an expectation that could not run has an empty one.
    results = {r.expectation_config.kwargs["column"]: r.result for r in validation.results}
    verdicts = []
    for column, values in zip(frame.columns, cases.values(), strict=True):
        result = results.get(column, {})
        failures = result.get("unexpected_index_list", [])
        if result.get("unexpected_count") != len(failures):
            raise CadriskError("Great Expectations gave no full verdict, so no row was accepted.")
        verdicts.append([place for place in failures if place < len(values)])
    return verdicts


def _in_their_terms(expectation: Expectation, column: str) -> Any:
    import great_expectations as gx

    gxe: Any = gx.expectations  # which does not declare its exports

    match expectation:
        case Between(low, high):
            return gxe.ExpectColumnValuesToBeBetween(column=column, min_value=low, max_value=high)
        case OneOf(values):
            return gxe.ExpectColumnValuesToBeInSet(column=column, value_set=list(values))
        case NotNull():
            return gxe.ExpectColumnValuesToNotBeNull(column=column)


@cache
def _batch_definition() -> Future[Any]:
    # The import holds the GIL, and a reader would wait 5 ms for it after every block of its file.
    sys.setswitchinterval(0.0005)
    starter = ThreadPoolExecutor(1, "great-expectations")
    started = starter.submit(_start)
    starter.shutdown(wait=False)
    return started


def _start() -> Any:
    import great_expectations as gx
    from great_expectations.data_context.types import base

    config = base.DataContextConfig(
        store_backend_defaults=base.InMemoryStoreBackendDefaults(init_temp_docs_sites=False),
        progress_bars=base.ProgressBarsConfig(globally=False),
        analytics_enabled=False,
    )
    context = gx.get_context(project_config=config, mode="ephemeral")
    asset = context.data_sources.add_pandas("cadrisk").add_dataframe_asset("distinct values")
    return asset.add_batch_definition_whole_dataframe("all")
