import ssl
from datetime import date

import pytest
import trustme

from cad_tasks.core.errors import CadriskError
from cad_tasks.monitor.verdict import Finding, Verdict
from cad_tasks.report.facts import Counts
from cad_tasks.report.mail import PartlySentError, send_report
from cad_tasks.report.write import Report
from tests.smtp_server import smtp_server

NIGHT = date(2026, 3, 9)
LOGIN = ("nightly", "correct horse")


def report_of(study, level, reason, pdf):
    verdict = Verdict.of([Finding("any", level, reason, "")] if reason else [])
    return Report(study, verdict, Counts(), pdf.with_suffix(".html"), pdf)


@pytest.fixture
def reports(tmp_path):
    (tmp_path / "report.pdf").write_bytes(b"%PDF-1.7 \x00\xff")
    return [report_of("framingham", "caution", "The feed is overdue.", tmp_path / "report.pdf")]


def changed(mailbox, **changes):
    return mailbox.settings.model_copy(update=changes)


@pytest.mark.filterwarnings("ignore:Requiring AUTH while not requiring TLS")
@pytest.mark.parametrize("security", ["starttls", "tls"])
@pytest.mark.parametrize("login", [None, LOGIN])
def test_the_verdict_is_in_the_subject_and_the_pdf_is_attached(tmp_path, reports, security, login):
    with smtp_server(tmp_path, security=security, login=login) as mailbox:
        send_report(reports, NIGHT, mailbox.settings, LOGIN[1] if login else None)

    (message,) = mailbox.messages
    assert message["Subject"] == "cadrisk, 9 March 2026: Use with caution (framingham)"
    assert "The feed is overdue." in message.get_body().get_content()
    (attachment,) = message.iter_attachments()
    assert attachment.get_filename() == "framingham-2026-03-09.pdf"
    assert attachment.get_content() == b"%PDF-1.7 \x00\xff"


def test_one_message_covers_every_study_with_the_gravest_first(tmp_path, reports):
    others = [
        report_of("alizadeh", "use", "", reports[0].pdf),
        report_of("uci", "do_not_use", "Scoring failed.", tmp_path / "never-made.pdf"),
    ]
    with smtp_server(tmp_path) as mailbox:
        send_report(reports + others, NIGHT, mailbox.settings, None)

    (message,) = mailbox.messages
    assert message["Subject"].endswith(
        ": Do not use (uci); Use with caution (framingham); Use (alizadeh)"
    )
    assert len(list(message.iter_attachments())) == 2
    assert "no PDF. Open reports/uci/latest.html" in message.get_body().get_content()


def test_a_file_name_with_line_breaks_stays_in_the_body(tmp_path, reports):
    reasons = "1 file could not be used: größe\r\nBcc: other@hospital.example\r\n.\r\nrest.csv"
    with smtp_server(tmp_path) as mailbox:
        report = report_of("framingham", "caution", reasons, reports[0].pdf)
        send_report([report], NIGHT, mailbox.settings, None)

    (message,) = mailbox.messages
    assert message["Bcc"] is None
    assert reasons in message.get_body().get_content()


@pytest.mark.parametrize("security", ["starttls", "tls"])
def test_an_unknown_authority_gets_no_message(tmp_path, reports, security):
    with (
        smtp_server(tmp_path, security=security) as mailbox,
        pytest.raises(CadriskError, match="certificate could not be verified"),
    ):
        send_report(reports, NIGHT, changed(mailbox, ca_file=""), None)
    assert not mailbox.messages


@pytest.mark.parametrize(
    ("server", "password", "cause"),
    [
        ({"certified_name": "elsewhere.example"}, None, "certificate could not be verified"),
        ({"security": None}, None, "does not offer TLS, and no setting"),
        ({"login": LOGIN}, "wrong horse", "refused the login"),
        ({"login": LOGIN}, "wröng horse", "cannot carry"),
        ({"login": LOGIN}, None, "CADRISK_SMTP_PASSWORD"),
    ],
)
def test_a_failure_names_its_cause_and_not_the_password(tmp_path, reports, server, password, cause):
    with smtp_server(tmp_path, **server) as mailbox, pytest.raises(CadriskError) as raised:
        send_report(reports, NIGHT, mailbox.settings, password)
    assert cause in str(raised.value)
    assert "horse" not in str(raised.value)
    assert not mailbox.messages


def test_a_server_that_is_down_is_named(tmp_path, reports):
    with smtp_server(tmp_path) as mailbox:
        settings = mailbox.settings
    with pytest.raises(CadriskError, match=f"127.0.0.1:{settings.port}: Connection refused"):
        send_report(reports, NIGHT, settings, None)


def test_a_missing_authority_file_is_named(tmp_path, reports):
    with smtp_server(tmp_path) as mailbox, pytest.raises(CadriskError, match=r"email\.ca_file"):
        send_report(reports, NIGHT, changed(mailbox, ca_file=str(tmp_path / "absent.pem")), None)


def test_one_unknown_recipient_is_reported_while_the_others_get_it(tmp_path, reports):
    with smtp_server(tmp_path) as mailbox:
        mailbox.unknown_recipients = ("left@hospital.example",)
        settings = changed(
            mailbox, recipients=("analyst@hospital.example", "left@hospital.example")
        )
        with pytest.raises(PartlySentError, match=r"refused left@hospital\.example"):
            send_report(reports, NIGHT, settings, None)
    assert len(mailbox.messages) == 1


@pytest.mark.parametrize("form", [bytes, lambda pem: ssl.PEM_cert_to_DER_cert(pem.decode())])
def test_the_authority_may_be_an_intermediate_in_pem_or_der(tmp_path, reports, form):
    root = trustme.CA()
    issuing, sibling = root.create_child_ca(), root.create_child_ca()
    with smtp_server(tmp_path, authority=issuing) as mailbox:
        settings = changed(mailbox, ca_file=str(given := tmp_path / "given.cer"))
        given.write_bytes(form(issuing.cert_pem.bytes()))
        send_report(reports, NIGHT, settings, None)
        given.write_bytes(form(sibling.cert_pem.bytes()))
        with pytest.raises(CadriskError, match="could not be verified"):
            send_report(reports, NIGHT, settings, None)
    assert len(mailbox.messages) == 1


def test_a_message_that_is_too_large_goes_without_its_pdfs(tmp_path, reports):
    reports[0].pdf.write_bytes(bytes(50_000))
    with smtp_server(tmp_path, data_size_limit=20_000) as mailbox:
        send_report(reports, NIGHT, mailbox.settings, None)

    (message,) = mailbox.messages
    assert "Use with caution" in message["Subject"]
    assert "too large to send. Open reports/framingham" in message.get_body().get_content()
    assert not list(message.iter_attachments())


def test_a_message_that_was_taken_is_sent_though_the_goodbye_fails(tmp_path, reports):
    with smtp_server(tmp_path) as mailbox:
        mailbox.hangs_up = True
        send_report(reports, NIGHT, mailbox.settings, None)
    assert len(mailbox.messages) == 1
