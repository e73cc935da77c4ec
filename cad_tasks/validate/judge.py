"""Great Expectations judges distinct values, and what it has passed is not put to it again."""

import os
import threading
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from typing import Any

import polars as pl

from cad_tasks.errors import CadriskError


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

# For a range, its least and greatest passes, since all between them pass too.
_passed: dict[Expectation, list[Any]] = {}
_lock = threading.Lock()


def warm_up() -> None:
    """Start the slow import in the background."""
    _batch_definition()


def is_warm() -> bool:
    return _batch_definition().done()


def find_failures(questions: Sequence[tuple[Expectation, pl.Series]]) -> list[pl.Series]:
    """For each question, the positions of the values that break its expectation."""
    with _lock:
        doubtful = [_in_doubt(expectation, values) for expectation, values in questions]
        cases: dict[Expectation, pl.Series] = {}
        for (expectation, values), places in zip(questions, doubtful, strict=True):
            if len(places):
                new = values.gather(places)
                cases[expectation] = pl.concat([cases.get(expectation, new), new]).unique()
        failed = _judge(cases) if cases else {}
    return [
        places.filter(values.gather(places).is_in(failed[expectation].implode(), nulls_equal=True))
        if len(places)
        else places
        for (expectation, values), places in zip(questions, doubtful, strict=True)
    ]


def _in_doubt(expectation: Expectation, values: pl.Series) -> pl.Series:
    passed = _passed.get(expectation)
    if not passed:
        has_passed = pl.repeat(False, len(values), eager=True)
    elif isinstance(expectation, Between):
        has_passed = (values >= passed[0]) & (values <= passed[-1])
    else:
        has_passed = values.is_in(passed)
    if isinstance(expectation, NotNull):
        return (~has_passed | values.is_null()).arg_true()
    return (~has_passed & values.is_not_null()).arg_true()


def _judge(cases: dict[Expectation, pl.Series]) -> dict[Expectation, pl.Series]:
    """The values that fail, from one call however many expectations there are."""
    verdicts = _validate(cases)
    failed = {}
    for (expectation, values), failures in zip(cases.items(), verdicts, strict=True):
        has_failed = pl.int_range(len(values), eager=True).is_in(failures)
        failed[expectation] = values.filter(has_failed)
        passed = [*_passed.get(expectation, []), *values.filter(~has_failed)]
        is_range = passed and isinstance(expectation, Between)
        _passed[expectation] = [min(passed), max(passed)] if is_range else passed
    return failed


def _validate(cases: dict[Expectation, pl.Series]) -> list[list[int]]:
    batch_definition = _batch_definition().result()
    import great_expectations as gx

    # The columns must be of one length. Nulls pass as padding, but for NotNull, whose verdicts
    # on the padding match no value.
    height = max(len(values) for values in cases.values())
    frame = pl.DataFrame(
        values.extend_constant(None, height - len(values)).alias(str(place))
        for place, values in enumerate(cases.values())
    )
    suite = gx.ExpectationSuite(
        "cadrisk", [_in_their_terms(case, str(place)) for place, case in enumerate(cases)]
    )
    validation = batch_definition.get_batch({"dataframe": frame.to_pandas()}).validate(
        suite, result_format={"result_format": "COMPLETE", "return_unexpected_index_query": False}
    )
    # Results come back in any order, and an expectation that could not run has an empty one.
    results = {r.expectation_config.kwargs["column"]: r.result for r in validation.results}
    verdicts = []
    for column in frame.columns:
        result = results.get(column, {})
        failures = result.get("unexpected_index_list", [])
        if result.get("unexpected_count") != len(failures):
            raise CadriskError("Great Expectations gave no full verdict, so no row was accepted.")
        verdicts.append(failures)
    return verdicts


def _in_their_terms(expectation: Expectation, column: str) -> Any:
    from great_expectations import expectations as gxe

    match expectation:
        case Between(low, high):
            return gxe.ExpectColumnValuesToBeBetween(column=column, min_value=low, max_value=high)
        case OneOf(values):
            return gxe.ExpectColumnValuesToBeInSet(column=column, value_set=list(values))
        case NotNull():
            return gxe.ExpectColumnValuesToNotBeNull(column=column)


@cache
def _batch_definition() -> Future[Any]:
    os.environ["GX_ANALYTICS_ENABLED"] = "false"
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
