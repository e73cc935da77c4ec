"""Sends the morning e-mail, with retries. Its failure is recorded, and costs nothing else."""

import os

from cad_tasks.core.errors import CadriskError, TransientError
from cad_tasks.core.settings import Email
from cad_tasks.report.mail import PartlySentError, send_report
from cad_tasks.report.write import Report
from cad_tasks.warehouse import runs

from .secrets import read_secret
from .steps import as_task, current_run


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
