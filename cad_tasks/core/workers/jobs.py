"""A job on its way to another process, and what comes back when it fails."""

import pickle
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import cloudpickle

from cad_tasks.core.errors import describe

Job = TypeVar("Job")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Failure:
    """Why a job has no result, in words that hold no patient value."""

    problem: str


class Parcel:
    """A pickle, which only its two ends open. Dask logs its tasks' arguments: this shows none."""

    def __init__(self, content: bytes) -> None:
        self.content = content

    @classmethod
    def of(cls, thing: object) -> Self:
        return cls(cloudpickle.dumps(thing))

    def open(self) -> Any:
        return pickle.loads(self.content)


def attempt(work: Callable[[], Result]) -> Result | Failure:
    try:
        return work()
    except Exception as error:
        return Failure(describe(error))
