import traceback
from datetime import timedelta

import pytest

from dashboard_monitor.alerts.policy import destinations
from dashboard_monitor.errors import InputError
from dashboard_monitor.model.incidents import Party
from dashboard_monitor.project.routing import Routing
from dashboard_monitor.project.rules import Severity
from dashboard_monitor_tests.alerts.conftest import NIGHT, SECRET, alert, events

HOOK = {"webhook": {"url_env": "UNSET"}}
ROUTING = {
    "channels": dict.fromkeys(["data", "claims", "finance", "pager"], HOOK),
    "policy": {"high": {"notify": "data"}, "critical": {"escalate": {"to": "pager", "after": "30m"}}},
    "routes": [
        {"owner": "Claims-Team", "notify": "claims"},
        {"dashboard": "revenue", "tag": ["sox", "pii"], "notify": "finance", "severity": ["info", "high"]},
    ],
}


@pytest.mark.parametrize(
    ("severity", "parties", "channels"),
    [
        ("info", [{}], []),
        ("high", [], ["data"]),
        ("critical", [{}], ["data", "pager"]),
        ("info", [{"owner": "claims-team"}], []),
        ("critical", [{"owner": "claims-team"}], ["claims", "pager"]),
        ("high", [{"dashboard": "revenue"}], ["data"]),
        ("info", [{"dashboard": "revenue", "tags": ["x", "pii"]}], ["finance"]),
        ("high", [{"owner": "claims-team", "dashboard": "revenue", "tags": ["sox"]}], ["claims", "finance"]),
        ("high", [{"owner": "claims-team"}, {"owner": "others"}], ["claims", "data"]),
    ],
)
def test_routes_narrow_the_policy(severity, parties, channels):
    found = destinations(Routing(**ROUTING), alert(severity=severity, parties=[Party(**each) for each in parties]))
    assert [each.channel for each in found] == channels


def test_with_no_channel_alerts_go_to_the_log_and_then_to_the_first_channel_added(desk, service):
    desk.tell(alert("a"), alert("b", "info"))
    (logged,) = desk.log
    assert "[HIGH] Trouble a" in logged and "Trouble b" not in logged
    desk.route({"team": (hook := service())})
    desk.tick()
    assert events(hook) == [("a", "opened")]


def test_an_incident_is_told_when_it_opens_worsens_ends_and_comes_back(desk, service):
    desk.route({"team": (hook := service())})
    for severity in ("info", "high", "high", "critical", "high", "critical", None, None, "high"):
        desk.tell(*([alert(severity=severity)] if severity else []))
    assert [event for _, event in events(hook)] == ["opened", "worsened", "resolved", "opened"]


def test_a_short_interval_repeats_by_the_clock(desk, service):
    desk.route({"team": (hook := service())}, policy={"high": {"repeat_every": "4h"}})
    desk.tell(alert())
    counts = []
    for _ in range(4):
        desk.wait(hours=2)
        desk.tick()
        counts.append(len(hook.requests))
    assert counts == [1, 2, 2, 3]


def test_a_daily_reminder_waits_for_the_nights_digest(desk, service):
    desk.route({"team": (hook := service())})
    desk.tell(alert("a"), alert("b"))
    desk.wait(hours=24, minutes=5)
    assert desk.tick() == []
    desk.tell(alert("a", night=(night := NIGHT + timedelta(days=1))), night=night)
    assert len(hook.requests) == 2 and events(hook)[2:] == [("a", "reminder"), ("b", "resolved")]


def test_a_level_that_has_been_steady_for_a_week_is_repeated_weekly_with_how_to_accept_it(desk, service):
    desk.route({"team": (hook := service())})
    for nights in range(6, 16):
        desk.tell(alert(steady_nights=nights, next_step=f"Steady for {nights}."))
        desk.wait(hours=24)
    said = [each["next_step"] for request in hook.accepted for each in request.json["incidents"]]
    assert said == ["Steady for 6.", "Steady for 7.", "Steady for 14."]


@pytest.fixture
def pager(desk, service):
    policy = {"high": {"notify": "team", "escalate": {"to": "pager", "after": "30m"}}}
    desk.route({"team": service(), "pager": (pager := service())}, policy=policy | {"critical": policy["high"]})
    desk.tell(alert())
    return pager


def test_what_nobody_acknowledges_is_escalated_once_and_resolved_there_too(desk, pager):
    desk.wait(minutes=29)
    desk.tick()
    assert not pager.requests and not desk.asked
    for _ in range(3):
        desk.wait(minutes=1)
        desk.tick()
    desk.tell()
    assert events(pager) == [("a", "escalated"), ("a", "resolved")] and desk.asked == [{"a"}]


def test_an_acknowledgement_stops_escalation_and_reminders_until_it_worsens(desk, pager):
    desk.acknowledged = {"a": Severity.HIGH}
    for _ in range(2):
        desk.wait(hours=30)
        assert desk.tick() == desk.tell(alert()) == []
    assert desk.asked == [{"a"}]
    assert [each.channel for each in desk.tell(alert(severity="critical"))] == ["team"]
    desk.wait(minutes=30)
    desk.tick()
    assert events(pager) == [("a", "escalated")]


def test_an_acknowledgement_stops_an_escalation_that_is_being_retried(desk, pager):
    pager.answer = lambda request: (500,)
    desk.wait(minutes=30)
    desk.tick()
    desk.acknowledged = {"a": Severity.HIGH}
    desk.wait(minutes=1)
    assert desk.tick() == [] and len(pager.requests) == 1


def test_whoever_was_told_hears_of_the_end_though_no_longer_routed(desk, service):
    channels = {"pager": (pager := service("pagerduty"))}
    desk.route(channels)
    desk.tell(alert())
    desk.route(channels, policy={"high": {"notify": []}})
    desk.tell()
    assert [request.json["event_action"] for request in pager.accepted] == ["trigger", "resolve"]


@pytest.mark.parametrize(
    ("routing", "words"),
    [
        ({"channels": {"data": HOOK}, "policy": {"high": {"notify": "date"}}}, "did you mean 'data'"),
        ({"policy": {"high": {"escalate": {"to": "x", "after": "1h"}}}}, "'x' is not under channels"),
        ({"channels": {"a": {"slack": {"webhook_env": f"http://127.0.0.1/{SECRET}"}}}}, "not its value"),
        ({"channels": {"a": {"slack": {"webhook": f"http://127.0.0.1/{SECRET}"}}}}, "did you mean 'webhook_env'"),
        ({"channels": {"a": {"slack": {"token_env": "T"}}}}, "token_env and channel"),
        ({"channels": {"a": HOOK | {"teams": {"webhook_env": "T"}}}}, "exactly one of"),
        ({"channels": {"a": {"email": {"host": "h", "from": "a@b", "to": "c@d\nBcc: e@f"}}}}, "plain mail address"),
        ({"links": {"app": f"http://me:{SECRET}@127.0.0.1"}}, "with no password"),
        ({"routes": [{"notify": []}]}, "needs an owner, a dashboard or a tag"),
        (
            {"channels": {"p": {"pagerduty": {"routing_key_env": "K"}}}, "summary": {"at": "08:00", "notify": "p"}},
            "cannot go to PagerDuty",
        ),
    ],
)
def test_bad_routing_is_refused_without_quoting_a_secret(empty_folder, routing, words):
    empty_folder.rules("routing", routing)
    with pytest.raises(InputError, match=words) as raised:
        _ = empty_folder.project
    assert SECRET[-6:] not in "".join(traceback.format_exception(raised.value))
