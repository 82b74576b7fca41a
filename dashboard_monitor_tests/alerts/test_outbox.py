import sqlite3
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
import sqlalchemy as sa

from dashboard_monitor.alerts.channels import pagerduty
from dashboard_monitor.alerts.outbox import queue, tables
from dashboard_monitor.alerts.outbox.filing import file_alerts, open_alerts
from dashboard_monitor.alerts.outbox.queue import notices_of
from dashboard_monitor.alerts.outbox.store import open_outbox
from dashboard_monitor.alerts.sender import Effort
from dashboard_monitor.errors import EngineError, InputError
from dashboard_monitor.model.records import utc_now
from dashboard_monitor_tests.alerts.conftest import NIGHT, SECRET, alert, events
from dashboard_monitor_tests.alerts.servers import DATABASE_PASSWORD, free_port

NEXT = NIGHT + timedelta(days=1)
both = pytest.mark.usefixtures("either_store")


def pages(pager):
    return [(request.json["event_action"], request.json["dedup_key"]) for request in pager.accepted]


def history(desk, incident="a"):
    return [(each.kind, each.state, each.attempts, each.reason) for each in notices_of(desk.folder.project, incident)]


def test_reading_an_incidents_notices_makes_no_outbox(empty_folder):
    assert notices_of(empty_folder.project, "20260314-0a1b2c3d") == []
    assert not (empty_folder.root / ".monitor").exists()


@both
def test_one_failure_over_three_runs_and_restarts_is_one_message_for_each_channel(desk, service):
    desk.route({"slack": (slack := service("slack")), "teams": (teams := service("teams"))})
    for _ in range(3):
        desk.tell(alert())
        desk.wait(hours=1)
    assert (len(slack.requests), len(teams.requests)) == (1, 1)


@both
def test_a_rejected_alert_is_retried_and_its_neighbours_are_not_resent(desk, service):
    desk.route({"pager": (pager := service("pagerduty"))})
    pager.answer = lambda request: (500,) if "Trouble b" in request.text and len(pager.requests) < 5 else (202,)
    desk.file(alert("a"), alert("b"), alert("c"))
    for _ in range(3):
        desk.tick()
        desk.wait(minutes=2)
    assert [key for _, key in pages(pager)] == ["claims/a", "claims/c", "claims/b"]
    assert history(desk, "b") == [("opened", "sent", 3, None)]


@both
def test_retries_back_off_and_repeat_one_key(desk, service):
    desk.route({"team": (hook := service())})
    hook.answer = lambda request: (503,)
    desk.file(alert())
    start, tried = desk.now, []
    for _ in range(9):
        tried += [(desk.now - start).seconds for _ in desk.tick()]
        desk.wait(seconds=30)
    assert tried == [0, 30, 90, 210]
    assert len({request.headers["Idempotency-Key"] for request in hook.requests}) == 1


@both
@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_holds_the_whole_channel_even_when_asked_to_send_now(desk, service, as_date):
    desk.route({"team": (hook := service())})
    header = format_datetime(datetime.now(UTC) + timedelta(minutes=10), usegmt=True) if as_date else "600"
    hook.answer = lambda request: (429, "", {"Retry-After": header}) if len(hook.requests) == 1 else (200,)
    desk.tell(alert("a"))
    desk.wait(minutes=9)
    desk.file(alert("a"), alert("b"))
    assert [each.result for each in desk.tick(Effort.EVERYTHING)] == ["waiting"]
    desk.wait(minutes=1)
    desk.tick()
    assert len(hook.requests) == 2 and events(hook) == [("a", "opened"), ("b", "opened")]


@both
def test_a_refusal_stays_visible_until_it_is_sent_by_hand(desk, service):
    desk.route({"team": (hook := service())})
    hook.answer = lambda request: (404, "no_service")
    desk.tell(alert())
    desk.wait(hours=5)
    assert desk.tick() == desk.tick(Effort.PENDING) == []
    assert history(desk) == [("opened", "refused", 1, "HTTP 404 no_service")]
    hook.answer = lambda request: (200,)
    desk.tick(Effort.EVERYTHING)
    assert events(hook) == [("a", "opened")]


@both
def test_a_refusal_can_be_dismissed_and_keeps_its_reason(desk, service):
    desk.route({"team": service()})
    desk.file(alert())
    desk.route({"other": service()}, policy={"high": {"notify": []}})
    desk.tick()
    with open_outbox(desk.folder.project) as outbox:
        assert queue.dismiss_refused(outbox) == 1
    assert history(desk)[0] == ("opened", "dropped", 1, "dismissed after routing.yaml no longer has this channel")


@both
def test_a_resolve_never_overtakes_its_trigger(desk, service):
    desk.route({"pager": (pager := service("pagerduty"))})
    pager.answer = lambda request: (500,) if len(pager.requests) < 3 else (202,)
    desk.tell(alert())
    desk.tell(night=NEXT)
    for _ in range(2):
        desk.tick(Effort.PENDING)
    assert pages(pager) == [("trigger", "claims/a"), ("resolve", "claims/a")]


def test_a_refused_trigger_is_not_sent_after_its_resolve(desk, service):
    desk.route({"pager": (pager := service("pagerduty"))})
    pager.answer = lambda request: (400,) if len(pager.requests) == 1 else (202,)
    desk.tell(alert())
    desk.tell(night=NEXT)
    desk.tick(Effort.EVERYTHING)
    assert pages(pager) == [("resolve", "claims/a")]


def test_messages_that_always_fail_do_not_hold_up_the_rest(desk, service):
    desk.route({"pager": (pager := service("pagerduty"))})
    pager.answer = lambda request: (202,) if "Trouble e" in request.text else (500,)
    desk.file(*map(alert, "abcde"))
    assert len(desk.tick()) == 3
    desk.tick(Effort.PENDING)
    assert pages(pager) == [("trigger", "claims/e")]


def test_a_message_that_cannot_be_built_stays_visible_and_stops_no_other(desk, service, monkeypatch):
    desk.route({"pager": (pager := service("pagerduty"))})
    monkeypatch.delitem(pagerduty._SEVERITIES, "critical")
    desk.tell(alert("a", "critical"), alert("b"))
    assert pages(pager) == [("trigger", "claims/b")]
    assert history(desk) == [("opened", "pending", 1, "it could not be built: KeyError")]


def test_a_dead_channel_delays_no_other(desk, service):
    dead, alive, heard = service(), service(), threading.Event()
    dead.answer = lambda request: (200,) if heard.wait(5) else (500,)
    alive.answer = lambda request: heard.set() or (200,)
    desk.route({"a": dead, "b": alive})
    assert [each.result for each in desk.tell(alert())] == ["sent", "sent"]


@both
def test_a_lease_keeps_a_second_sender_off_until_it_runs_out(desk, service):
    desk.route({"team": (hook := service())})
    desk.file(alert())
    with open_outbox(desk.folder.project) as outbox:
        assert queue.lease(outbox, "team", "killed", desk.now, desk.now + timedelta(seconds=40)) is None
        assert [each.result for each in desk.tick()] == ["busy"]
        desk.wait(seconds=40)
        assert [each.result for each in desk.tick()] == ["sent"]
        assert not queue.extend(outbox, "killed", desk.now + timedelta(seconds=40))
    assert len(hook.requests) == 1


@both
def test_racing_runs_on_a_new_outbox_send_once(desk, service):
    desk.route({"team": (hook := service())})
    with ThreadPoolExecutor(6) as threads:
        list(threads.map(lambda _: desk.tell(alert("a"), alert("b")), range(6)))
    assert events(hook) == [("a", "opened"), ("b", "opened")]


def test_a_slow_reader_does_not_reopen_what_has_ended(desk):
    stale = alert(as_of=utc_now())
    desk.file(alert())
    desk.file()
    with open_outbox(project := desk.folder.project) as outbox:
        with outbox.transaction() as connection:
            file_alerts(connection, project.routing, [stale], desk.now)
        assert open_alerts(outbox) == []


@both
def test_no_secret_is_stored(desk, service):
    desk.route({"team": (hook := service()), "pager": (pager := service("pagerduty"))})
    hook.answer = pager.answer = lambda request: (500, f"{request.path} {request.text[:80]}")
    desk.tell(alert())
    with open_outbox(desk.folder.project) as outbox, outbox.transaction() as connection:
        stored = str([connection.execute(sa.select(table)).all() for table in tables.metadata.sorted_tables])
    assert stored.count("HTTP 500") == 2 and SECRET not in stored and DATABASE_PASSWORD not in stored


def test_projects_in_one_database_are_kept_apart(desk, postgresql_url, monkeypatch):
    monkeypatch.setenv("OUTBOX_URL", postgresql_url)
    for name, found in {"Claims-1": [alert()], "sales": []}.items():
        desk.folder.configure(name=name, outbox={"url_env": "OUTBOX_URL"})
        desk.file(*found)
    desk.folder.configure(name="Claims-1", outbox={"url_env": "OUTBOX_URL"})
    assert history(desk) == [("opened", "pending", 0, None)]


@pytest.mark.parametrize(
    ("url", "error", "words"),
    [
        ("postgresql://monitor:{secret}@127.0.0.1:{live}/postgres", EngineError, "authentication failed"),
        ("postgresql://monitor:{secret}@127.0.0.1:{dead}/postgres", EngineError, "refused"),
        ("postgresql://monitor:a@{secret}@127.0.0.1:{live}/postgres", InputError, "percent-encoded"),
        ("postgresql://127.0.0.1:{secret}/postgres", InputError, "must be postgresql://"),
        ("monitor:{secret}", InputError, "must be postgresql://"),
        ("", InputError, "OUTBOX_URL is not set"),
    ],
)
def test_a_bad_database_url_is_explained_without_its_password(desk, postgresql_url, monkeypatch, url, error, words):
    monkeypatch.setenv("OUTBOX_URL", url.format(secret=SECRET, live=sa.make_url(postgresql_url).port, dead=free_port()))
    desk.folder.configure(name="claims", outbox={"url_env": "OUTBOX_URL"})
    with pytest.raises(error, match=words) as raised:
        desk.file(alert())
    link = raised.value
    while link:
        assert SECRET not in "".join(traceback.format_exception_only(link))
        link = link.__cause__ or link.__context__


def test_sqlite_is_in_wal_mode_and_another_format_is_refused(desk):
    desk.file()
    connection = sqlite3.connect(desk.folder.root / ".monitor/outbox.sqlite", isolation_level=None)
    assert connection.execute("PRAGMA journal_mode").fetchone() == ("wal",)
    connection.execute("UPDATE marks SET value = '99' WHERE name = 'format'")
    connection.close()
    with pytest.raises(InputError, match="format 99"):
        desk.file()
