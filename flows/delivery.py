"""Sends the morning e-mail, with retries. Its failure is recorded, and costs nothing else."""

import os

from prefect.blocks.system import Secret

from cad_tasks.core.errors import CadriskError
from cad_tasks.core.settings import Email
from cad_tasks.pipeline.run import Run
from cad_tasks.report.mail import PartlySentError, StudyReport, send_report
from cad_tasks.warehouse import runs, summaries

from .steps import as_task

RETRY_DELAYS_SECONDS = [2, 15]


def send_mail(run: Run, reports: list[StudyReport]) -> None:
    settings = run.settings.email
    if not settings.recipients:
        return

    def send() -> str | None:
        try:
            night = summaries.local(run.started_at).date()
            send_report(reports, night, settings, _password(settings))
        except PartlySentError as error:
            return str(error)
        return None

    delays = RETRY_DELAYS_SECONDS
    try:
        status = "sent"
        problem = as_task("send the e-mail", send, retries=len(delays), retry_delay_seconds=delays)
    except CadriskError as error:
        status, problem = "failed", str(error)
    runs.record_mail(run.db, run.run_id, status, problem)
    run.progress(problem or "The e-mail was sent")


def _password(settings: Email) -> str | None:
    if not settings.password_secret:
        return os.environ.get("CADRISK_SMTP_PASSWORD")
    try:
        secret = Secret.load(settings.password_secret)
    except ValueError:
        raise CadriskError(
            f"The e-mail was not sent: Prefect has no Secret block `{settings.password_secret}`."
        ) from None
    assert isinstance(secret, Secret)
    return str(secret.get())
