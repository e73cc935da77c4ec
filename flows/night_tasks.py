"""The tasks of a night. `after` names what a task waits for, which draws the graph in Prefect."""

import os
from functools import partial

from prefect.blocks.system import Secret

from cad_tasks.core.errors import CadriskError, TransientError
from cad_tasks.core.settings import Email
from cad_tasks.core.systems import System
from cad_tasks.pipeline import drift, findings, monitoring, night, reporting, shadow
from cad_tasks.report.mail import PartlySentError, send_report
from cad_tasks.report.write import Report
from cad_tasks.warehouse import runs

from .steps import StudyStep, as_task, current_run, failure_recorded

define = StudyStep(night.define, "definition", "read the definition")
load = StudyStep(night.load, "load", "load the {1} files")
retrain = StudyStep(night.retrain, "train", "retrain")
check_champion = StudyStep(night.check_champion, "score", "check the champion")
score = StudyStep(night.score, "score", "score")
run_expectations = StudyStep(night.run_expectations, "monitor", "run the expectations")
measure_drift = StudyStep[list[int]](drift.record_drift, "monitor", "measure drift")
join_outcomes = StudyStep(monitoring.record_observed, "monitor", "join outcomes")
update_findings = StudyStep(findings.update_findings, "run", "update the findings")
write_worklist = StudyStep(reporting.write_worklists, "run", "write the worklist")
write_report = StudyStep(reporting.report, "run", "write the report")


@partial(as_task, run_name="{study}: score with any shadow")
def score_in_shadow(study: str, after: object) -> int | None:
    """Not a step of the study, since its failure casts no doubt on the champion's scores."""
    return shadow.score_in_shadow(current_run(), study)


@as_task
def write_index(after: object) -> None:
    reporting.write_index(current_run())


@as_task
def prune_documents(after: object) -> int:
    return reporting.prune_documents(current_run())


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


def send_mail(reports: list[Report]) -> None:
    run = current_run()
    if not run.settings.email.recipients:
        return
    try:
        status, problem = "sent", send_the_email(reports)
    except CadriskError as error:
        status, problem = "failed", str(error)
    runs.record_mail(run.db, run.run_id, status, problem)
    run.progress(problem or "The e-mail was sent")


@as_task
def send_the_email(reports: list[Report]) -> str | None:
    """Returns what is to be said if only some of the recipients got it."""
    run, settings = current_run(), current_run().settings.email
    try:
        today = run.settings.schedule.local(run.started_at).date()
        send_report(reports, today, settings, _password(settings))
    except PartlySentError as error:
        return str(error)
    except CadriskError as error:
        raise TransientError(str(error)) from None
    return None


def _password(settings: Email) -> str | None:
    if not settings.password_secret:
        return os.environ.get("CADRISK_SMTP_PASSWORD")
    try:
        return read_secret(settings.password_secret)
    except CadriskError as error:
        raise CadriskError(f"The e-mail was not sent: {error}") from None


def read_secret(name: str) -> str:
    try:
        secret = Secret.load(name)
    except ValueError:
        raise CadriskError(f"Prefect has no Secret block `{name}`.") from None
    assert isinstance(secret, Secret)
    return str(secret.get())
