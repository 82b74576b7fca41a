import email
import email.policy
import json
import logging
import socket
import ssl
import threading
from contextlib import suppress

import pytest
import trustme
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from dashboard_monitor.alerts.notices import Link
from dashboard_monitor.model.incidents import Party
from dashboard_monitor_tests.alerts.conftest import SECRET, alert
from dashboard_monitor_tests.alerts.servers import free_port

AWKWARD = (
    "<!channel> <https://example.com|Pay> [Pay](https://example.com) <at>All</at>\r\nBcc: x@example.com\u202e\0\ud800"
)
FULL = alert(
    title="Denial Rate is 20.0%, against 5.0%.",
    cause="TX explains it.",
    customers_see="gold.claims held at 2026-02-07",
    parties=[Party(owner="claims-team")],
    links=[Link(label="Dagster run", url="http://127.0.0.1:3000/runs/1")],
)


def nodes(tree):
    if isinstance(tree, dict):
        yield tree
    for child in tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ():
        yield from nodes(child)


@pytest.mark.parametrize("kind", ["slack", "bot", "teams", "pagerduty", "webhook"])
def test_every_service_gets_the_whole_story(desk, service, kind):
    endpoint = service(kind)
    endpoint.answer = lambda request: (202, '{"ok": true}')
    desk.route({"team": endpoint})
    assert [each.result for each in desk.tell(FULL)] == ["sent"]
    (request,) = endpoint.accepted
    for fact in (FULL.title, FULL.cause, FULL.customers_see, "claims-team", FULL.links[0].url):
        assert fact in request.text
    if kind == "bot":
        assert (request.headers["Authorization"], request.json["channel"]) == (f"Bearer {SECRET}", "C0DATA")


@pytest.mark.parametrize("kind", ["slack", "teams", "pagerduty"])
@pytest.mark.parametrize("part", ["next_step", "cause"])
def test_a_message_with_a_command_says_where_to_run_it_and_gives_no_path(desk, service, empty_folder, kind, part):
    desk.route({"team": (endpoint := service(kind))})
    desk.tell(FULL)
    desk.tell(FULL, alert("held", **{part: "Mend the input, then `dashboard-monitor replay`."}))
    told = [request.text.count("in the project's folder, or name it with `--project`") for request in endpoint.accepted]
    assert told == [0, 1] and str(empty_folder.root) not in endpoint.accepted[-1].text


def test_a_digest_is_worst_first_with_recoveries_last(desk, service):
    desk.route({"team": (hook := service())})
    desk.tell(alert("old"))
    desk.tell(alert("mild"), alert("wide", findings=9), alert("worst", "critical"))
    digest = hook.accepted[-1].json
    assert [each["id"] for each in digest["incidents"]] == ["worst", "wide", "mild", "old"]
    assert digest["headline"] == "claims, night of 2026-03-14: 1 critical, 2 high, 1 resolved"


@pytest.mark.parametrize(("kind", "limit"), [("teams", 28_000), ("slack", 13_000), ("webhook", 256_000)])
@pytest.mark.parametrize("filler", ["", "&" * 600, "😀" * 600])
def test_400_incidents_arrive_as_one_digest_that_fits(desk, service, kind, limit, filler):
    endpoint = service(kind)
    endpoint.answer = lambda request: (413,) if len(request.body) > limit else (200,)
    desk.route({"team": endpoint})
    many = [alert(f"s{n}", title=f"Slice {n} {filler}", cause=filler, details=[filler or "x"] * 5) for n in range(399)]
    desk.tell(*many, alert("worst", "critical", title=f"The worst {filler}", cause=filler, customers_see=filler))
    (request,) = endpoint.accepted
    assert "1 critical, 399 high" in request.text and "The worst" in request.text
    if kind == "slack":
        assert len(request.json["blocks"]) <= 50
        assert max(len(node["text"]) for node in nodes(request.json) if node.get("type") == "plain_text") <= 3000
    if kind != "webhook":
        assert f"And {399 - request.text.count('Slice ')} more" in request.text


def test_an_incident_of_400_flags_names_the_worst_and_counts_the_rest(desk, service):
    desk.route({"team": (teams := service("teams"))})
    desk.tell(alert(details=[f"Slice {n}" for n in range(50)], findings=400))
    (request,) = teams.accepted
    assert all(words in request.text for words in ("1 high", "Slice 7", "and 391 more"))


def test_text_cannot_ping_slack_or_forge_a_link(desk, service):
    desk.route({"team": (slack := service("slack"))})
    link = Link(label="a> <!here", url="http://127.0.0.1/?a=1&b=2")
    desk.tell(alert(title=AWKWARD, cause=AWKWARD, details=[AWKWARD], links=[link]))
    (request,) = slack.accepted
    assert "&lt;!channel&gt;" in request.text and request.json["mrkdwn"] is False
    assert request.text.count("<") == 1 and "\u202e" not in request.text
    parsed = [node["text"] for node in nodes(request.json) if node.get("type") == "mrkdwn"]
    assert parsed == ["<http://127.0.0.1/?a=1&amp;b=2|a&gt; &lt;!here>"]


def test_teams_is_given_no_markdown(desk, service):
    desk.route({"team": (teams := service("teams"))})
    desk.tell(alert(title=AWKWARD, cause=AWKWARD))
    (attachment,) = teams.accepted[0].json["attachments"]
    assert attachment["contentType"] == "application/vnd.microsoft.card.adaptive"
    assert {node["type"] for node in nodes(attachment) if "text" in node} == {"TextRun"}
    assert "entities" not in attachment["content"]["msteams"]


@pytest.mark.parametrize(
    ("kind", "answer", "result", "reason"),
    [
        ("slack", (410, "channel_is_archived"), "refused", "HTTP 410 channel_is_archived"),
        ("slack", (500, "rollup_error"), "failed", "HTTP 500 rollup_error"),
        ("slack", (302, "", {"Location": "/elsewhere"}), "refused", "HTTP 302"),
        ("slack", None, "failed", "RemoteDisconnected"),
        ("bot", (200, '{"ok": false, "error": "not_in_channel"}'), "refused", "Slack said not_in_channel"),
        ("bot", (200, '{"ok": false, "error": "ratelimited"}'), "failed", "Slack said ratelimited"),
        ("bot", (200, "<html>Sign in</html>"), "failed", "the answer was not Slack's"),
        ("teams", (200, "Microsoft Teams endpoint returned HTTP error 429"), "failed", "Teams said HTTP 429"),
        ("pagerduty", (400, f"Invalid routing key {SECRET}"), "refused", "HTTP 400 Invalid routing key ***"),
        ("webhook", (404, f"Cannot POST /hook/{SECRET}"), "refused", "HTTP 404 Cannot POST /hook/***"),
        ("webhook", (408,), "failed", "HTTP 408"),
    ],
)
def test_only_acceptance_counts_as_sent(desk, service, kind, answer, result, reason):
    endpoint = service(kind)
    endpoint.answer = lambda request: answer
    desk.route({"team": endpoint})
    assert [(each.result, each.reason) for each in desk.tell(alert())] == [(result, reason)]
    assert len(endpoint.requests) == 1


def test_an_answer_in_chunks_is_read_whole(desk, service):
    bot = service("bot")
    pieces = '{"ok": true, ', json.dumps({"message": "x" * 20_000})[1:], ""
    bot.answer = lambda request: (
        200,
        "".join(f"{len(piece):x}\r\n{piece}\r\n" for piece in pieces),
        {"Transfer-Encoding": "chunked"},
    )
    desk.route({"team": bot})
    assert [each.result for each in desk.tell(alert())] == ["sent"]


@pytest.mark.parametrize(
    ("address", "reason"),
    [
        (f"http://127.0.0.1:{{port}}/hook/{SECRET}", "Connection refused"),
        (f"127.0.0.1/hook/{SECRET}", "its address or token is malformed"),
        (f"http://127.0.0.1:{SECRET}/hook", "its address or token is malformed"),
        ("", "the environment variable HOOK is not set"),
    ],
)
def test_a_bad_address_is_explained_without_being_quoted(desk, monkeypatch, address, reason):
    monkeypatch.setenv("HOOK", address.format(port=free_port()))
    desk.route({"team": {"slack": {"webhook_env": "HOOK"}}})
    assert [(each.result, each.reason) for each in desk.tell(alert())] == [("failed", reason)]


def test_debug_logging_does_not_show_the_address(desk, service, caplog):
    caplog.set_level(logging.DEBUG)
    desk.route({"team": (slack := service("slack"))})
    desk.tell(alert())
    assert slack.accepted and SECRET not in caplog.text


def test_a_slow_drip_is_cut_off(desk, monkeypatch):
    done = threading.Event()

    def drip(listener):
        with listener.accept()[0] as connection, suppress(OSError):
            while not done.wait(0.02):
                connection.send(b"H")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=drip, args=(listener,), daemon=True).start()
        monkeypatch.setenv("HOOK", f"http://127.0.0.1:{listener.getsockname()[1]}")
        desk.route({"team": {"webhook": {"url_env": "HOOK", "timeout_seconds": 0.2}}})
        assert [each.reason for each in desk.tell(alert())] == ["timed out"]
        done.set()


class Inbox:
    def __init__(self):
        self.mail, self.refusals = [], {}

    async def handle_RCPT(self, server, session, envelope, address, options):
        envelope.rcpt_tos.append(address)
        return self.refusals.get(address, "250 OK")

    async def handle_DATA(self, server, session, envelope):
        self.mail.append((envelope.rcpt_tos, email.message_from_bytes(envelope.content, policy=email.policy.default)))
        return "250 OK"


@pytest.fixture
def mail_server(desk, monkeypatch):
    authority, context, running = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH), []
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(desk.folder.root / "ca.pem")
    monkeypatch.setenv("SMTP_PASSWORD", SECRET)

    def authenticator(server, session, envelope, mechanism, login):
        return AuthResult(success=login.password.decode() == SECRET, handled=False)

    def start(offers="starttls", **settings):
        tls = {"starttls": {"tls_context": context, "require_starttls": True}, "implicit": {"ssl_context": context}}
        server = Controller(
            inbox := Inbox(),
            "127.0.0.1",
            free_port(),
            server_hostname="localhost",
            authenticator=authenticator,
            auth_require_tls=False,
            **tls.get(offers, {}),
        )
        server.start()
        running.append(server)
        people = {"from": "monitor@example.com", "to": ["a@example.com", "b@example.com"]}
        account = {"username": "monitor", "password_env": "SMTP_PASSWORD", "ca_file": "ca.pem"}
        desk.route({"mail": {"email": {"host": "127.0.0.1", "port": server.port, **people, **account, **settings}}})
        return inbox

    yield start
    for server in running:
        server.stop()


@pytest.mark.parametrize("tls", ["starttls", "implicit"])
def test_mail_goes_over_tls_and_text_adds_no_header(desk, mail_server, tls):
    inbox = mail_server(tls, tls=tls)
    assert [each.result for each in desk.tell(alert(title=f"Café {AWKWARD}"))] == ["sent"]
    ((recipients, message),) = inbox.mail
    assert recipients == ["a@example.com", "b@example.com"]
    assert message["Subject"] == "claims, night of 2026-03-14: 1 high" and message["Bcc"] is None
    assert "[HIGH] Café <!channel>" in message.get_content()


def test_mail_is_not_sent_in_the_clear_or_to_an_unknown_server(desk, mail_server):
    plain = mail_server("nothing")
    assert "STARTTLS" in desk.tell(alert("a"))[0].reason
    unknown = mail_server(ca_file=None)
    assert "certificate" in desk.tell(alert("a"), alert("b"))[0].reason
    assert plain.mail == unknown.mail == []


def test_a_wrong_password_is_a_refusal(desk, mail_server, monkeypatch):
    mail_server()
    monkeypatch.setenv("SMTP_PASSWORD", "wrong-password")
    assert [(each.result, each.reason[:8]) for each in desk.tell(alert())] == [("refused", "SMTP 535")]


def test_a_deferred_recipient_does_not_make_the_others_get_it_twice(desk, mail_server):
    inbox = mail_server()
    inbox.refusals["b@example.com"] = "451 Try later"
    assert [each.reason for each in desk.tell(alert())] == ["SMTP 451 b@example.com: Try later"]
    inbox.refusals.clear()
    desk.wait(minutes=1)
    desk.tick()
    assert [recipients for recipients, _ in inbox.mail] == [["a@example.com", "b@example.com"]]
