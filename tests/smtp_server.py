"""A real SMTP server on loopback, with a certificate from an authority made for the test."""

import contextlib
import email
import email.policy
import ssl
from dataclasses import dataclass, field

import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from cad_tasks.core.settings import Email
from cad_tasks.flows.server.local import free_port

HOST = "127.0.0.1"


@dataclass
class Mailbox:
    """`settings` reach the server. `messages` holds what it took, parsed."""

    settings: Email
    unknown_recipients: tuple = ()
    hangs_up: bool = False
    messages: list = field(default_factory=list)

    async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802
        if address in self.unknown_recipients:
            return "550 No such user"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_QUIT(self, server, session, envelope):  # noqa: N802
        return "421 Going down" if self.hangs_up else "221 Bye"

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        self.messages.append(
            email.message_from_bytes(envelope.content, policy=email.policy.default)
        )
        return "250 OK"


@contextlib.contextmanager
def smtp_server(
    folder, *, security="starttls", login=None, certified_name=HOST, authority=None, **more
):
    """Yield a Mailbox. `login` is a (username, password) to demand; `security=None` has no TLS."""
    authority, port = authority or trustme.CA(), more.pop("port", None)
    ca_file = folder / "authority.pem"
    authority.cert_pem.write_to_path(ca_file)
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert(certified_name).configure_cert(context)

    def authenticate(server, session, envelope, mechanism, given):
        is_right = (given.login.decode(), given.password.decode()) == login
        return AuthResult(success=is_right, handled=False)

    settings = Email(
        recipients=("analyst@hospital.example",),
        sender="cadrisk@hospital.example",
        host=HOST,
        port=port or free_port(),
        security=security or "starttls",
        ca_file=str(ca_file),
        username=login[0] if login else "",
    )
    options = {
        "starttls": {"tls_context": context, "require_starttls": True},
        # aiosmtpd counts only STARTTLS as TLS when it decides whether to offer a login.
        "tls": {"ssl_context": context, "auth_require_tls": False},
        None: {},
    }[security]
    mailbox = Mailbox(settings)
    controller = Controller(
        mailbox,
        hostname=HOST,
        port=settings.port,
        server_hostname="localhost",
        ready_timeout=60,
        authenticator=authenticate,
        auth_required=login is not None,
        **options | more,
    )
    controller.start()
    try:
        yield mailbox
    finally:
        controller.stop()
