"""The morning e-mail, from a whole night to a real SMTP server."""

import pytest
from prefect.blocks.system import Secret

from cad_tasks.flows import night_tasks
from tests.hospital import patients
from tests.smtp_server import smtp_server


@pytest.fixture(autouse=True)
def _short_retries(monkeypatch):
    monkeypatch.setattr(night_tasks.send_the_email, "retry_delay_seconds", [0.01, 0.01])


def test_one_message_has_the_verdict_and_the_pdf_and_logs_in_with_a_secret(trained, tmp_path):
    Secret(value="open sesame").save("smtp", overwrite=True)
    trained.send("scoring", "a.csv", patients(200, seed=1))
    with smtp_server(tmp_path, login=("cadrisk", "open sesame")) as mailbox:
        trained.mail_through(mailbox.settings.model_copy(update={"password_secret": "smtp"}))
        trained.night(documents=True)

    (message,) = mailbox.messages
    (attachment,) = message.iter_attachments()
    assert message["Subject"].endswith("Use (heart)")
    assert attachment.get_content() == (trained.workspace.reports / "heart/latest.pdf").read_bytes()


def test_a_server_that_is_down_is_retried_shown_and_costs_nothing_else(
    trained, tmp_path, monkeypatch
):
    attempts, send = [], night_tasks.send_report
    monkeypatch.setattr(night_tasks, "send_report", lambda *args: attempts.append(1) or send(*args))
    with smtp_server(tmp_path) as mailbox:
        trained.mail_through(mailbox.settings)
    trained.send("scoring", "a.csv", patients(20, seed=1))
    trained.night()

    assert len(attempts) == 3
    assert trained.one("SELECT status, mail_status FROM runs WHERE run_id = 2") == (
        "completed",
        "failed",
    )
    assert trained.one("SELECT count(*) FROM scores") == 20
    assert "E-mail failed" in trained.cadrisk("status").out
