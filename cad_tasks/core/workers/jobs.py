"""A job on its way to another process, and what comes back when it fails."""

import pickle
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import cloudpickle

from cad_tasks.core.errors import describe, panics_as_errors

Job = TypeVar("Job")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Failure:
    """Why a job has no result, in words that hold no patient value."""

    problem: str


class Pickled:
    """Bytes that only a job's two ends load. Dask logs its tasks' arguments: this shows none."""

    def __init__(self, thing: object) -> None:
        self._content: bytes = cloudpickle.dumps(thing)

    def load(self) -> Any:
        return pickle.loads(self._content)


def attempt(work: Callable[[], Result]) -> Result | Failure:
    try:
        with panics_as_errors():
            return work()
    except Exception as error:
        return Failure(describe(error))
