import json
import logging
import ssl
from base64 import b64encode
from urllib.parse import parse_qsl

import pytest
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from dashboard_monitor.errors import InputError
from dashboard_monitor.project.channels import MailOAuth
from dashboard_monitor_tests.alerts.conftest import SECRET, alert
from dashboard_monitor_tests.alerts.servers import Endpoint, free_port

TOKEN = "eyJ0" + "dummy-token." * 45 + "end"
"""Longer than an SMTP command may be, as Microsoft's are."""
PROOF = f"user=monitor@example.com\x01auth=Bearer {TOKEN}\x01\x01".encode()
CLIENT = {"client_id": "dummy-client", "client_secret_env": "MAIL_SECRET"}
PEOPLE = {"host": "127.0.0.1", "from": "monitor@example.com", "to": "a@example.com"}


class Mailbox:
    def __init__(self):
        self.mail, self.refusal = [], None

    async def auth_XOAUTH2(self, server, arguments):
        proof = await server.challenge_auth("")
        if proof == PROOF and not self.refusal:
            return AuthResult(success=True)
        await server.challenge_auth('{"status":"401"}')
        return AuthResult(success=False, handled=False, message=self.refusal)

    async def handle_DATA(self, server, session, envelope):
        self.mail.append(envelope.content)
        return "250 OK"


@pytest.fixture
def issuer(monkeypatch):
    monkeypatch.setenv("MAIL_SECRET", SECRET)
    with Endpoint() as endpoint:
        endpoint.answer = lambda request: (200, json.dumps({"token_type": "Bearer", "access_token": TOKEN}))
        yield endpoint


@pytest.fixture
def mailbox(request, desk, issuer):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(desk.folder.root / "ca.pem")
    options = {"tls_context": context, "auth_required": True, "auth_exclude_mechanism": getattr(request, "param", ())}
    server = Controller(Mailbox(), "127.0.0.1", free_port(), server_hostname="localhost", **options)
    server.start()
    oauth = CLIENT | {"token_url": f"{issuer.url}/token"}
    desk.route({"mail": {"email": PEOPLE | {"port": server.port, "ca_file": "ca.pem", "oauth": oauth}}})
    yield server.handler
    server.stop()


def test_mail_is_sent_with_a_token_from_client_credentials(desk, issuer, mailbox):
    assert [each.result for each in desk.tell(alert())] == ["sent"] and len(mailbox.mail) == 1
    assert dict(parse_qsl(issuer.requests[0].text)) == {
        "grant_type": "client_credentials",
        "client_id": "dummy-client",
        "client_secret": SECRET,
        "scope": "https://outlook.office365.com/.default",
    }


def test_a_tenant_means_microsofts_endpoint():
    endpoint = MailOAuth(tenant_id="example.com", **CLIENT).endpoint
    assert endpoint == "https://login.microsoftonline.com/example.com/oauth2/v2.0/token"


@pytest.mark.parametrize(
    ("answer", "is_final", "reason"),
    [
        ((401, f"invalid_client {SECRET}"), True, "HTTP 401 invalid_client ***"),
        ((503, "later"), False, "HTTP 503 later"),
        ((200, json.dumps({"id_token": TOKEN})), False, "the answer has no usable access_token"),
        ((200, json.dumps({"access_token": "two\r\nlines"})), False, "the answer has no usable access_token"),
    ],
)
def test_without_a_token_nothing_is_sent(desk, issuer, mailbox, answer, is_final, reason):
    issuer.answer = lambda request: answer
    (attempt,) = desk.tell(alert())
    assert (attempt.result == "refused", attempt.reason) == (is_final, f"no OAuth token was issued: {reason}")
    assert attempt.result != "sent" and not mailbox.mail


def test_a_refused_token_is_not_written_down_though_the_server_echoes_it(desk, mailbox, caplog):
    caplog.set_level(logging.DEBUG)
    encoded = b64encode(PROOF).decode()
    mailbox.refusal = f"535 5.7.3 Authentication unsuccessful: {encoded[:90]}... token={TOKEN[:60]} {SECRET}"
    told = [(each.result, each.reason) for each in desk.tell(alert())]
    assert told == [("refused", "SMTP 535 5.7.3 Authentication unsuccessful: *** *** ***")]
    logged = "".join(record.getMessage() for record in caplog.records if record.name != "mail.log")  # the server's own
    stored = b"".join(file.read_bytes() for file in desk.folder.root.rglob("*") if file.is_file())
    assert not [each for each in (SECRET, TOKEN[:20], encoded[:20]) if each in logged or each.encode() in stored]


@pytest.mark.parametrize("mailbox", [["XOAUTH2"]], indirect=True)
def test_a_server_without_xoauth2_is_a_refusal(desk, mailbox):
    told = [(each.result, each.reason) for each in desk.tell(alert())]
    assert told == [("refused", "the mail server does not offer XOAUTH2")]


@pytest.mark.parametrize(
    ("oauth", "settings", "complaint"),
    [
        ({}, {}, "exactly one of tenant_id and token_url"),
        ({"token_url": "http://localhost.example.com/token"}, {}, "must use https"),
        ({"tenant_id": "t"}, {"tls": "none"}, "never sent without TLS"),
        ({"tenant_id": "t"}, {"username": "u", "password_env": "P"}, "either password_env or oauth"),
    ],
)
def test_unsafe_settings_are_refused(desk, oauth, settings, complaint):
    desk.route({"mail": {"email": PEOPLE | settings | {"oauth": CLIENT | oauth}}})
    with pytest.raises(InputError, match=complaint):
        _ = desk.folder.project
