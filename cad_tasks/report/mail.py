"""The morning e-mail: one message for a run, over SMTP with a verified certificate."""

import contextlib
import smtplib
import ssl
from collections.abc import Callable, Sequence
from datetime import date
from email.message import EmailMessage
from email.utils import formatdate, make_msgid, parseaddr
from functools import partial
from pathlib import Path

from cad_tasks.core.errors import CadriskError, describe
from cad_tasks.core.formats import day, listed
from cad_tasks.core.settings import Email
from cad_tasks.monitor.verdict import WORDS, Level
from cad_tasks.report.write import Report

TIMEOUT_SECONDS = 30
# How servers say that a message is too large: the reply's code, or its enhanced status code.
TOO_LARGE, TOO_LARGE_STATUSES = 552, (b"5.3.4", b"5.2.3")
CANNOT_CARRY = "an address or the login holds a character that SMTP cannot carry"
# By the extension that a server lacks.
NOT_OFFERED = {
    "STARTTLS": "it does not offer TLS, and no setting makes cadrisk send a report unencrypted. "
    "Ask for STARTTLS on this relay, or for one that has it",
    "AUTH": "it offers no login. If it needs none, empty `email.username`",
    "SMTPUTF8": CANNOT_CARRY,
}


class PartlySentError(CadriskError):
    """Some recipients got the message, so sending it again would give them two."""


def send_report(
    reports: Sequence[Report], night: date, settings: Email, password: str | None
) -> None:
    """Send one message, or raise a CadriskError that says what to check."""
    if settings.username and not password:
        raise CadriskError(
            "The e-mail was not sent: `email.username` is set, but there is no password. "
            "Set CADRISK_SMTP_PASSWORD or `email.password_secret`."
        )
    try:
        refused = _deliver(partial(_compose, reports, night, settings), settings, password or "")
    except (OSError, ValueError) as error:
        raise CadriskError(
            f"The e-mail was not sent through {settings.host}:{settings.port}: {_cause(error)}."
        ) from None
    if refused:
        raise PartlySentError(f"The e-mail was sent, but the server refused {listed(refused)}.")


def _compose(
    reports: Sequence[Report], night: date, settings: Email, with_pdfs: bool
) -> EmailMessage:
    gravest_first = sorted(reports, key=lambda report: -list(WORDS).index(report.verdict.level))
    message = EmailMessage()
    message["Subject"] = f"cadrisk, {day(night)}: {_verdicts(gravest_first)}"
    message["From"] = settings.sender
    message["To"] = ", ".join(settings.recipients)
    message["Date"] = formatdate(localtime=True)
    message["Message-ID"] = make_msgid(domain=parseaddr(settings.sender)[1].rpartition("@")[2])
    message["Auto-Submitted"] = "auto-generated"
    notice = "cadrisk supports research and service planning. It is not a certified medical device."
    paragraphs = [_paragraph(report, with_pdfs) for report in gravest_first]
    message.set_content("\n\n".join([*paragraphs, notice]), cte="quoted-printable")
    for report in gravest_first:
        if with_pdfs and report.pdf.exists():
            message.add_attachment(
                report.pdf.read_bytes(),
                maintype="application",
                subtype="pdf",
                filename=f"{report.study}-{night:%Y-%m-%d}.pdf",
            )
    return message


def _verdicts(reports: Sequence[Report]) -> str:
    studies: dict[Level, list[str]] = {}
    for report in reports:
        studies.setdefault(report.verdict.level, []).append(report.study)
    return "; ".join(f"{WORDS[level]} ({', '.join(names)})" for level, names in studies.items())


def _paragraph(report: Report, with_pdfs: bool) -> str:
    lines = [f"{report.study}: {report.verdict.words}", report.verdict.summary]
    if not report.pdf.exists():
        lines.append(f"There is no PDF. Open reports/{report.study}/latest.html in the workspace.")
    elif not with_pdfs:
        lines.append(f"The PDF is too large to send. Open reports/{report.study}/latest.pdf.")
    return "\n".join(filter(None, lines))


def _deliver(compose: Callable[..., EmailMessage], settings: Email, password: str) -> list[str]:
    """Returns the recipients that the server refused while it took the others."""
    context = _tls_context(settings)
    server = (
        smtplib.SMTP_SSL(settings.host, settings.port, timeout=TIMEOUT_SECONDS, context=context)
        if settings.security == "tls"
        else smtplib.SMTP(settings.host, settings.port, timeout=TIMEOUT_SECONDS)
    )
    with contextlib.closing(server):
        if settings.security == "starttls":
            server.starttls(context=context)
        if settings.username:
            server.login(settings.username, password)
        try:
            refused = server.send_message(compose(with_pdfs=True))
        except smtplib.SMTPException as error:
            if not _is_too_large(error):
                raise
            refused = server.send_message(compose(with_pdfs=False))
        # The server has taken the message, however the goodbye goes.
        with contextlib.suppress(OSError):
            server.quit()
        return list(refused)


def _is_too_large(error: smtplib.SMTPException) -> bool:
    match error:
        case smtplib.SMTPRecipientsRefused(recipients=replies):
            code, text = next(iter(replies.values()))
        case smtplib.SMTPResponseException(smtp_code=code, smtp_error=bytes(text)):
            pass
        case _:
            return False
    return code == TOO_LARGE or text.startswith(TOO_LARGE_STATUSES)


def _tls_context(settings: Email) -> ssl.SSLContext:
    if not settings.ca_file:
        return ssl.create_default_context()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # A hospital often hands out its issuing authority, which is an intermediate and not a root.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    try:
        content = Path(settings.ca_file).read_bytes()
        is_pem = b"-----BEGIN" in content
        context.load_verify_locations(
            cadata=content.decode("ascii", "ignore") if is_pem else content
        )
    except (OSError, ValueError):
        raise CadriskError(
            f"The e-mail was not sent: no certificate could be read from `email.ca_file`, "
            f"{settings.ca_file}."
        ) from None
    return context


def _cause(error: Exception) -> str:
    """In our words, since a server's reply may quote what it was sent."""
    match error:
        case ssl.SSLCertVerificationError():
            return (
                f"its certificate could not be verified ({error.verify_message.rstrip('.')}). "
                "Check `email.host`, or name the hospital's authority in `email.ca_file`"
            )
        case smtplib.SMTPNotSupportedError():
            return next(words for what, words in NOT_OFFERED.items() if what in str(error))
        case smtplib.SMTPAuthenticationError():
            return "it refused the login. Check `email.username` and the password"
        case smtplib.SMTPRecipientsRefused():
            return "it refused every recipient. Check `email.recipients`"
        case smtplib.SMTPResponseException():
            return f"it answered with code {error.smtp_code}. Check `email.sender` and the login"
        case ssl.SSLError() | TimeoutError() | smtplib.SMTPServerDisconnected():
            return "it did not answer as expected. Check `email.security` and the port"
        case ValueError():
            return CANNOT_CARRY
        case OSError(strerror=str(reason)):
            return reason
    return describe(error)
