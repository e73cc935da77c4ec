"""The part of a job that runs inside a Dask worker: it hands the job to a process of its own."""

from functools import cache
from importlib.metadata import version

from cad_tasks.core.workers.jobs import Failure, Parcel
from cad_tasks.core.workers.processes import Processes

# A model pickled under one version of these may give other risks under another, and not say so.
MUST_MATCH = ("cadrisk", "catboost", "imbalanced-learn", "numpy", "polars", "scikit-learn")

_PROCESSES = Processes()


@cache
def versions() -> dict[str, str]:
    return {name: version(name) for name in MUST_MATCH}


def cadrisk_job(work: Parcel, timeout: float | None, expected: dict[str, str]) -> Parcel:
    for name, found in versions().items():
        if found != expected[name]:
            problem = f"a Dask worker has {name} {found}: install {expected[name]} there"
            return Parcel.of(Failure(problem))
    return _PROCESSES.call(work, timeout)


def end_idle_processes() -> None:
    """Their memory held patient rows, which should not outlast the run."""
    _PROCESSES.close_idle()
