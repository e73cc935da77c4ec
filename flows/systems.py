"""The tasks that read the hospital's sources and write to its destinations, with retries."""

from cad_tasks.core.errors import CadriskError
from cad_tasks.core.systems import System

from .secrets import read_secret
from .steps import as_task, current_run, failure_recorded


def read_sources(studies: list[str]) -> None:
    """A source that fails costs its own study's new rows, and nothing else."""
    for place, source in enumerate(current_run().settings.sources):
        if source.study in studies:
            with failure_recorded(source.study, "source", f"read `{source.name}`"):
                read_source(place)


def write_destinations(after: object) -> bool:
    """Whether all were written."""
    run, n_failures = current_run(), len(current_run().ledger.failures)
    for place, destination in enumerate(run.settings.destinations):
        try:
            write_destination(place, after)
        except CadriskError as error:
            problem = f"`{destination.table}` keeps its old scores: {error}"
            run.fail(destination.study, "destination", problem, doing="send the scores")
    return len(run.ledger.failures) == n_failures


# Each is given its place in the settings, since Prefect keeps what a task is given.
@as_task
def read_source(place: int) -> int:
    # Imported late, as a night with no source should not wait for SQLAlchemy.
    from cad_tasks.pipeline.systems import extract

    source = current_run().settings.sources[place]
    return extract(current_run(), source, _secret_of(source))


@as_task
def write_destination(place: int, after: object) -> int:
    from cad_tasks.pipeline.systems import send_scores

    destination = current_run().settings.destinations[place]
    return send_scores(current_run(), destination, _secret_of(destination))


def _secret_of(system: System) -> str | None:
    return read_secret(system.password_secret) if system.password_secret else None
