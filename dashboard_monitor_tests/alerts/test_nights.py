"""From the command to the channel, with no daemon."""

import pytest

from dashboard_monitor.alerts.outbox.queue import notices_of
from dashboard_monitor.ledger.suppressions import save_suppression
from dashboard_monitor.orchestration.launch import launcher
from dashboard_monitor.project.rules import Suppression
from dashboard_monitor_tests.alerts.conftest import DUPLICATE, JUMP, NIGHT, REPAIR, SECRET, events, night
from dashboard_monitor_tests.builders import board, data, tile

LINKS = {
    "dagster": "http://127.0.0.1:3000",
    "app": "http://127.0.0.1:8000/",
    "dashboards": {"claims": "http://127.0.0.1/d"},
}


def concerns(lake, kind):
    return [each for each in lake("status", "--json").json if each["kind"] == kind]


def test_a_flag_is_told_once_with_its_numbers_owner_and_links(lake, desk, service):
    desk.route({"team": (hook := service())}, links=LINKS)
    assert [night(lake).code, night(lake, 1, JUMP).code, night(lake, 1).code, lake("deliver").code] == [0, 0, 0, 0]
    (request,) = hook.requests
    told = next(each for each in request.json["incidents"] if "Billed" in each["title"])
    assert "$3,000" in told["title"] and "$1,000" in told["title"] and told["cause"]
    assert (told["owners"], told["customers_see"]) == (["claims-team"], "Billed at $3,000.")
    assert "mend it, then run the night again with `dashboard-monitor run --date 2026-03-15`." in told["next_step"]
    dashboard, run, app = (link["url"] for link in told["links"])
    assert (dashboard, run[:-36], app) == (
        "http://127.0.0.1/d",
        "http://127.0.0.1:3000/runs/",
        "http://127.0.0.1:8000/incidents",
    )
    assert [(each.channel, each.state) for each in notices_of(lake.project, told["id"])] == [("team", "sent")]


def test_a_hold_says_what_customers_see_and_its_replay_is_announced(lake, desk, service, monkeypatch):
    hook, audit, beat = service(), service(), service()
    routes = [{"tag": "sox", "notify": ["team", "audit"]}]
    desk.route(
        {"team": hook, "audit": audit},
        policy={"high": {"notify": "team"}},
        routes=routes,
        heartbeat={"url_env": beat.variable},
    )
    night(lake)
    assert night(lake, 1, DUPLICATE).code == 1
    (told,) = hook.accepted[0].json["incidents"]
    assert told["title"].startswith("unique_id on silver.claims failed") and "id = 1" in told["title"]
    assert told["cause"].startswith("The check says: ")
    assert told["customers_see"] == "gold.claims held at 2026-03-14. OVERDUE since 2026-03-16 08:00 UTC."
    assert told["details"] == ["claims: Billed shows $1,000"] and len(beat.requests) == 1
    assert "1 widget read a held table, and could not be judged." in lake("flags").err
    lake.sql(REPAIR)
    assert lake("replay").code == 0
    assert events(hook) == events(audit) == [(told["id"], "opened"), (told["id"], "resolved")]
    assert [request.method for request in beat.requests] == ["GET", "GET"]


def test_a_hold_can_be_acknowledged_and_its_release_is_not_called_a_recovery(lake, desk, service):
    desk.route({"team": (hook := service())})
    night(lake, 0, f"CREATE SCHEMA gold; CREATE TABLE gold.claims AS FROM silver.claims; {DUPLICATE}")
    ((incident, _),) = events(hook)
    assert lake("ack", "20260314-unknown", "--reason", "Looking.").code == 2
    assert lake("ack", incident, "--reason", "Looking.").code == 0
    assert [(each["subject"], each["acknowledged"]) for each in concerns(lake, "open")] == [(incident, True)]
    assert lake("release", "gold.claims", "--by", "on-call", "--reason", "Known twin.").code == 0
    assert hook.accepted[-1].json["incidents"][0]["cause"] == "Released by on-call: Known twin."


def test_every_slice_that_is_off_is_named_with_its_own_numbers(lake, desk, service):
    desk.route({"team": (slack := service("slack"))})
    lake.configure(slice_by=["state"])
    lake.rules("alert_rules", {"rules": [{"name": "slices", "type": "SLICE_DEVIATION", "threshold": 15}]})
    night(lake, 0, "INSERT INTO silver.claims VALUES (3, 'NV', 9000)")
    night(lake, 1, "UPDATE silver.claims SET amount = CASE state WHEN 'TX' THEN 111 WHEN 'CA' THEN 999 ELSE amount END")
    (request,) = slack.accepted
    lines = [line for block in request.json["blocks"] for line in block["text"]["text"].splitlines()]
    for facts in (("TX", "$111", "$600"), ("CA", "$999", "$400")):
        assert any(all(fact in line for fact in facts) for line in lines)
    assert "NV" not in request.text


def test_a_page_that_is_then_suppressed_is_still_resolved(lake, desk, service):
    desk.route({"pager": (pager := service("pagerduty")), "team": (hook := service())})
    lake.rules("alert_rules", {"rules": [{"name": "cap", "type": "ANOMALY", "max": 2000}]})
    night(lake, 0, JUMP)
    muted = Suppression(name="repricing", type="ANOMALY", reason="Planned.", owner="claims-team")
    save_suppression(lake.ledger, muted, author="claims-team", based_on=0)
    night(lake, 1)
    night(lake, 2, REPAIR)
    trigger, resolve = (request.json for request in pager.requests)
    assert (trigger["event_action"], resolve["event_action"]) == ("trigger", "resolve")
    assert trigger["dedup_key"] == resolve["dedup_key"]
    assert (
        hook.accepted[-1].json["incidents"][0]["cause"]
        == "Suppressed by repricing. Billed is $3,000, and still flagged. It was $3,000 on 2026-03-14."
    )


def test_a_failed_send_exits_1_and_waits_in_plain_sight(lake, desk, service):
    desk.route({"team": (slack := service("slack"))})
    lake.rules("alert_rules", {"rules": [{"name": "cap", "type": "ANOMALY", "max": 2000}]})
    slack.answer = lambda request: (500, f"no upstream for {request.path}")
    ran, again = night(lake, 0, JUMP), lake("deliver", "--json")
    assert (ran.code, again.code, again.json[0]["reason"]) == (1, 1, "HTTP 500 no upstream for /hook/***")
    assert "HTTP 500" in ran.err and SECRET not in ran.out + ran.err
    assert [(each["subject"], each["state"]) for each in concerns(lake, "undelivered")] == [("team", "pending")]

    slack.answer = lambda request: (200, "ok")
    assert (
        lake("run", "--from", "2026-03-01", "--to", "2026-03-03").code == lake("run", "--date", "2026-03-05").code == 0
    )
    assert not slack.accepted
    assert lake("deliver").code == 0 and len(slack.accepted) == 1 and not concerns(lake, "undelivered")
    kept = [path for path in lake.root.rglob("*") if path.is_file()]
    assert len(kept) > 5 and not [path for path in kept if SECRET.encode() in path.read_bytes()]


def test_with_no_channel_the_log_has_it_and_a_skipped_night_resolves_nothing(lake):
    lake.rules("alert_rules", {"rules": [{"name": "cap", "type": "ANOMALY", "max": 2000}]})
    ran = night(lake, 0, JUMP)
    assert ran.code == 0 and "[HIGH] claims: Billed" in ran.err
    assert lake("deliver").code == 0
    assert "Nobody is being told" in concerns(lake, "unrouted")[0]["message"]
    assert "monitoring" in [each["subject"] for each in concerns(lake, "stale")] and len(concerns(lake, "open")) == 1


def test_a_backfill_leaves_no_outbox_and_no_telemetry(lake, desk, service):
    desk.route({"team": (hook := service())})
    lake.dashboard(board(data("SELECT * FROM gold.gone"), tile("COUNT(1)")))
    assert lake("run", "--from", "2026-03-01", "--to", "2026-03-02", "--json").json
    assert not [*lake.root.glob(".monitor/outbox*"), *lake.root.glob(".monitor/telemetry*")]
    assert lake("deliver").code == 0 and not hook.requests


@pytest.mark.parametrize(
    ("broken", "title"), [("warehouse.duckdb", "The publish run for"), (".monitor/ledger.duckdb", "cannot be read")]
)
def test_a_night_whose_engine_fails_is_told(lake, desk, service, broken, title):
    desk.route(
        {
            "team": (hook := service()),
        },
        heartbeat={"url_env": (beat := service()).variable},
    )
    (lake.root / ".monitor").mkdir()
    (lake.root / broken).write_text("not a database")
    assert night(lake).code == 3
    (request,) = hook.requests
    assert title in request.text and not beat.requests


def test_a_channel_that_is_down_does_not_shut_another_tools_gate(lake, desk, service):
    desk.route({"team": (hook := service())})
    lake.sql(DUPLICATE)
    assert lake("gate", "silver.claims").code == 1 and [event for _, event in events(hook)] == ["opened"]
    lake.sql(REPAIR)
    hook.answer = lambda request: (503,)
    passed = lake("gate", "silver.claims")
    assert passed.code == 0 and "HTTP 503" in passed.err


def test_deliver_test_tries_each_channel_and_leaves_no_page_open(lake, desk, service):
    slack, pager, beat = service("slack"), service("pagerduty"), service()
    desk.route({"slack": slack, "pager": pager}, heartbeat={"url_env": beat.variable})
    assert lake("deliver", "--test").code == 0 and "This channel works" in slack.accepted[0].text
    assert [request.json["event_action"] for request in pager.accepted] == ["trigger", "resolve"] and not beat.requests
    slack.answer = lambda request: (403, "action_prohibited")
    failed = lake("deliver", "--test")
    assert failed.code == 1 and "slack: 1 notice not sent: HTTP 403 action_prohibited" in failed.out


def test_a_quarantine_names_its_slices_and_a_warning_is_its_own_alert(lake, desk, service):
    desk.route({"team": (hook := service())})
    warning = {"range": {"column": "amount", "min": 100}, "blocking": False, "owner": "loaders"}
    gold = {"sql": "SELECT * FROM silver.claims", "quarantine_by": ["state"], "checks": [{"unique": ["id"]}]}
    lake.configure(tables={"silver.claims": {"checks": [warning]}, "gold.claims": gold})
    night(lake)
    night(lake, 1, DUPLICATE)
    (request,) = hook.requests
    assert {each["customers_see"]: each["owners"] for each in request.json["incidents"]} == {
        "gold.claims with the last good rows of state = TX": [],
        "whatever reads silver.claims, as a warning holds nothing": ["loaders"],
    }


def test_a_failed_refresh_is_told(lake, desk, service):
    desk.route({"team": (hook := service())})
    never = {"sql": "SELECT 'other' AS dashboard, TIMESTAMP '2026-03-15 03:00:00' AS refreshed_at"}
    lake.configure(refreshes=never, service_levels={"claims": {"owner": "bi-team", "sla": "08:00"}})
    night(lake)
    (told,) = hook.accepted[0].json["incidents"]
    assert told["title"].startswith("refresh_ran on claims: no refresh") and told["owners"] == ["bi-team"]


JOINED = {
    "gold.a_rates": {"sql": "SELECT * FROM silver.rates"},
    "gold.claims": {"sql": "SELECT * FROM silver.claims", "checks": [{"unique": "id"}]},
}


@pytest.mark.parametrize(
    ("fault", "released"), [(DUPLICATE, "gold.claims"), ("UPDATE silver.rates SET rate = 100", "gold.a_rates")]
)
def test_tables_that_are_held_together_are_one_incident(lake, desk, service, fault, released):
    desk.route({"team": (hook := service())})
    lake.sql("CREATE TABLE silver.rates AS SELECT 1 AS rate")
    lake.dashboard(board(data("SELECT * FROM gold.claims, gold.a_rates"), tile("SUM(amount * rate)")))
    lake.rules("alert_rules", {"rules": [{"name": "cap", "type": "ANOMALY", "max": 5000, "blocking": True}]})
    lake.configure(tables=JOINED)
    assert [night(lake).code, night(lake, 1, fault).code] == [0, 1]
    (told,) = (each for request in hook.accepted for each in request.json["incidents"])
    assert "gold.claims held at 2026-03-14" in told["customers_see"]
    assert f"release {released} " in told["next_step"]


def test_rows_that_were_published_and_never_monitored_are_not_called_right(lake):
    night(lake)
    lake.sql(JUMP)
    with launcher(lake.project, NIGHT, NIGHT) as jobs:
        assert jobs.publish(NIGHT).success
    (unmonitored,) = concerns(lake, "not_evaluated")
    assert unmonitored["message"] == "gold.claims was published for 2026-03-14, and has not been monitored since."
    lake("replay")
    assert ([kpi.value for kpi in lake.kpis(NIGHT)], concerns(lake, "not_evaluated")) == ([3000], [])


def test_a_tile_that_could_show_any_of_its_rows_is_not_called_right(lake):
    lake.dashboard(board(data(), tile("amount", title="Billed", raw=True)))
    night(lake)
    (unjudged,) = concerns(lake, "not_evaluated")
    assert unjudged["message"].startswith("Billed was not judged: it shows one of several rows")


def test_such_a_tile_does_not_slip_past_a_blocking_rule(lake):
    lake.dashboard(board(data(), tile("amount", title="Billed", raw=True)))
    lake.rules("alert_rules", {"rules": [{"name": "cap", "type": "ANOMALY", "max": 100, "blocking": True}]})
    assert night(lake).code == 1
    (held,) = concerns(lake, "held")
    assert "the blocking rule cap cannot be evaluated: it shows one of several rows" in held["message"]
