"""Email, as plain text over SMTP."""

import smtplib
import ssl
from contextlib import closing, suppress
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import formatdate
from typing import Self

from dashboard_monitor.alerts.channels.base import Channel
from dashboard_monitor.alerts.channels.mail_oauth import access_token, sign_in
from dashboard_monitor.alerts.digest import Digest
from dashboard_monitor.alerts.secrets import secret
from dashboard_monitor.alerts.transport import RejectedError, SendError, exchange, quoted
from dashboard_monitor.project.channels import Email
from dashboard_monitor.project.folder import Project

_PORTS = {"starttls": 587, "implicit": 465, "none": 25}
_MOST_CHARACTERS = 50_000


class EmailChannel(Email, Channel):
    def in_project(self, project: Project) -> Self:
        return self.model_copy(update={"ca_file": self.ca_file and project.path(self.ca_file)})

    def send(self, digest: Digest) -> None:
        message = EmailMessage(SMTP.clone(cte_type="7bit"))
        message["Subject"] = digest.headline
        message["From"] = self.sender
        message["To"] = ", ".join(self.to)
        message["Date"] = formatdate(usegmt=True)
        message["Message-ID"] = f"<{digest.id}@{self.sender.partition('@')[2]}>"
        message["Auto-Submitted"] = "auto-generated"
        message.set_content(digest.as_text(_MOST_CHARACTERS))
        if refusal := exchange(self, lambda: _submit(self, message)):
            code, said = refusal
            kind = RejectedError if code >= 500 else SendError
            text = said if isinstance(said, str) else said.decode(errors="replace")
            raise kind(f"SMTP {code} {quoted(self, text)}")


def _submit(settings: Email, message: EmailMessage) -> tuple[int, bytes | str] | None:
    """The server's refusal, if any. Every recipient is agreed first, so that a retry reaches nobody twice."""
    token = settings.oauth and access_token(settings, settings.oauth)
    try:
        with closing(_connect(settings, ssl.create_default_context(cafile=settings.ca_file))) as server:
            server.ehlo_or_helo_if_needed()
            if token:
                sign_in(server, settings.username or settings.sender, token)
            elif settings.username and settings.password_env:
                server.login(settings.username, secret(settings.password_env))
            _require_success(server.mail(settings.sender))
            for recipient in settings.to:
                code, said = server.rcpt(recipient)
                _require_success((code, f"{recipient}: ".encode() + said))
            _require_success(server.data(message.as_bytes()))
            with suppress(OSError):  # it has been accepted, however the goodbye goes
                server.putcmd("QUIT")
    except smtplib.SMTPResponseException as error:
        return error.smtp_code, error.smtp_error
    except smtplib.SMTPNotSupportedError as error:
        raise RejectedError(str(error)) from None
    return None


def _connect(settings: Email, trust: ssl.SSLContext) -> smtplib.SMTP:
    # Naming ourselves saves a look-up of this host's name, which can take longer than the whole exchange may.
    place = settings.host, settings.port or _PORTS[settings.tls], settings.sender.partition("@")[2]
    if settings.tls == "implicit":
        return smtplib.SMTP_SSL(*place, timeout=settings.timeout_seconds, context=trust)
    server = smtplib.SMTP(*place, timeout=settings.timeout_seconds)
    if settings.tls == "starttls":
        try:
            server.starttls(context=trust)
        except OSError:
            server.close()
            raise
    return server


def _require_success(reply: tuple[int, bytes]) -> None:
    if not 200 <= reply[0] < 300:
        raise smtplib.SMTPResponseException(*reply)
