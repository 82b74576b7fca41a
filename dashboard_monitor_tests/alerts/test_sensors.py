import shutil
from datetime import UTC, datetime, timedelta

import dagster as dg
import pytest

import dashboard_monitor
from dashboard_monitor.alerts import sending
from dashboard_monitor.alerts.outbox.store import open_outbox
from dashboard_monitor.alerts.reporting import report_night
from dashboard_monitor.alerts.tracking import is_reading_due
from dashboard_monitor.alerts.watching import watch
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.orchestration import alerting
from dashboard_monitor.orchestration.run_reports import is_report_due, unreported
from dashboard_monitor.orchestration.tags import AFTER, PARTITION, PROJECT
from dashboard_monitor_tests.alerts.conftest import DUPLICATE, JUMP, NIGHT, events, night

DUE = datetime(2026, 3, 15, 2, tzinfo=UTC)
CAP = {"rules": [{"name": "cap", "type": "ANOMALY", "max": 2000}]}


class Daemon:
    """Runs jobs and ticks sensors one at a time."""

    def __init__(self, lake, instance):
        self.lake, self.instance = lake, instance
        self.definitions = dashboard_monitor.build_definitions(lake.root)

    def run(self, job, tags=None):
        self.definitions.resolve_job_def(job).execute_in_process(
            instance=self.instance, tags=tags or {PARTITION: str(NIGHT), AFTER: "a test"}, raise_on_error=False
        )

    def evaluate(self, name):
        context = dg.build_sensor_context(self.instance, definitions=self.definitions)
        return self.definitions.resolve_sensor_def(name).evaluate_tick(context).run_requests

    def tick(self):
        for request in self.evaluate("route_alerts"):
            self.run("report", request.tags)
        self.evaluate("deliver_alerts")

    def add_run(self, status):
        run = dg.DagsterRun("monitor", tags={PROJECT: "claims", PARTITION: str(NIGHT)}, status=status)
        return self.instance.add_run(run)


@pytest.fixture
def daemon(lake):
    lake.configure(end_date=NIGHT)
    with dg.DagsterInstance.ephemeral(settings={"telemetry": {"enabled": False}}) as instance:
        yield Daemon(lake, instance)


@pytest.fixture
def hook(desk, service):
    desk.route({"team": (hook := service())})
    return hook


def titles(hook):
    return [(each["event"], each["title"]) for request in hook.accepted for each in request.json["incidents"]]


def test_both_jobs_make_one_digest_and_idle_sensors_then_touch_no_database(lake, daemon, hook, monkeypatch):
    lake.sql(DUPLICATE)
    daemon.run("publish")
    daemon.tick()
    assert not hook.requests
    daemon.run("monitor")
    daemon.tick()
    (request,) = hook.requests
    assert "unique_id on silver.claims failed" in request.text and "run for" not in request.text

    monkeypatch.setattr(Ledger, "__init__", lambda *_: pytest.fail("the ledger was opened"))
    monkeypatch.setattr("duckdb.connect", lambda *_, **__: pytest.fail("the warehouse was opened"))
    daemon.tick()
    assert len(hook.requests) == 1


def test_a_hold_is_told_anyway_if_monitor_does_not_follow(lake, daemon, hook):
    lake.sql(DUPLICATE)
    daemon.run("publish")
    with open_outbox(lake.project) as outbox:
        ended = unreported(lake.project, outbox, daemon.instance)
    assert [is_report_due(ended, datetime.now(UTC) + timedelta(minutes=wait)) for wait in (0, 11)] == [False, True]


def acknowledge_in_the_ledger_alone(lake, incident, monkeypatch):
    """As the app does when it runs where it cannot reach the outbox."""
    with monkeypatch.context() as patch:
        patch.setattr("dashboard_monitor.cli.deliver.tell", lambda *_, **__: False)
        assert lake("ack", incident, "--reason", "On it.").code == 0


@pytest.mark.parametrize("is_acknowledged", [False, True])
def test_an_acknowledgement_in_the_ledger_stops_escalation(lake, desk, daemon, service, monkeypatch, is_acknowledged):
    policy = {"high": {"notify": "team", "escalate": {"to": "pager", "after": "30m"}}}
    desk.route({"team": (team := service()), "pager": (pager := service())}, policy=policy)
    lake.rules("alert_rules", CAP)
    night(lake, 0, JUMP)
    ((incident, _),) = events(team)
    if is_acknowledged:
        acknowledge_in_the_ledger_alone(lake, incident, monkeypatch)
    later = sending.utc_now() + timedelta(minutes=31)
    monkeypatch.setattr(sending, "utc_now", lambda: later)
    daemon.evaluate("deliver_alerts")
    assert not pager.requests  # it has asked for a report, which looks for acknowledgements
    assert daemon.evaluate("route_alerts")
    with open_outbox(lake.project) as outbox:
        report_night(lake.project, outbox, later.replace(tzinfo=UTC))
    daemon.tick()
    assert events(pager) == ([] if is_acknowledged else [(incident, "escalated")])


def test_a_run_that_dies_is_an_incident_until_one_passes(lake, daemon, hook):
    daemon.run("publish")
    daemon.instance.report_run_failed(daemon.add_run(dg.DagsterRunStatus.STARTED), "The worker was killed.")
    daemon.tick()
    daemon.run("monitor")
    daemon.tick()
    assert titles(hook) == [(event, "The monitor run for 2026-03-14 failed.") for event in ("opened", "resolved")]
    assert hook.accepted[0].json["incidents"][0]["cause"] == "The worker was killed."


def test_a_run_that_hangs_is_an_incident(lake, daemon, hook, monkeypatch):
    daemon.add_run(dg.DagsterRunStatus.STARTED)
    daemon.tick()
    assert not hook.requests

    class Later(datetime):
        @classmethod
        def now(cls, zone):
            return datetime.now(zone) + timedelta(hours=3, minutes=1)

    monkeypatch.setattr(alerting, "datetime", Later)
    daemon.tick()
    assert titles(hook) == [("opened", "The night of 2026-03-14 has not finished.")]
    assert "monitor has been queued or going for 3 h" in hook.accepted[0].text


def test_an_edit_that_breaks_the_project_does_not_silence_the_sensors(lake, desk, service):
    desk.route({"team": (hook := service())})
    with dg.DagsterInstance.ephemeral(settings={"telemetry": {"enabled": False}}) as instance:
        daemon = Daemon(lake, instance)
        (lake.root / "rules/routing.yaml").write_text("chanels: {}")
        daemon.run("monitor")
        daemon.tick()
    assert "did you mean 'channels'" in hook.accepted[0].text


@pytest.fixture
def at(lake, desk):
    """A tick of the watch, some hours after the night was due."""

    def tick(hours):
        with open_outbox(project := lake.project) as outbox:
            if is_reading_due(outbox, now := DUE + timedelta(hours=hours)):
                report_night(project, outbox, now)
            watch(project, outbox, now)
        desk.now = now.replace(tzinfo=None)
        return len(desk.tick())

    return tick


def test_a_night_that_never_starts_is_an_incident_until_it_runs(lake, hook, at):
    assert [at(-9), at(2.9), at(3), at(4)] == [0, 0, 1, 0]
    night(lake)
    assert at(5) == 0
    assert titles(hook) == [(event, "The night of 2026-03-14 was not monitored.") for event in ("opened", "resolved")]


def test_a_hold_is_told_again_as_it_nears_its_sla_and_when_it_misses_it(lake, daemon, hook, at):
    lake.configure(service_levels={"claims": {"sla": "08:00"}})
    lake.sql(DUPLICATE)
    daemon.run("publish")
    daemon.run("monitor")
    with open_outbox(lake.project) as outbox:
        report_night(lake.project, outbox, DUE)
    assert [at(hours) for hours in (0, 4, 4.5, 5, 6, 7)] == [1, 0, 1, 0, 1, 0]
    said = [request.json["incidents"][0]["customers_see"] for request in hook.accepted]
    assert [each.partition(". ")[2].partition(" 2026-03-15 08:00 UTC")[0] for each in said] == [
        "It is due",
        "AT RISK: it is due",
        "OVERDUE since",
    ]


def test_a_project_whose_clock_is_stopped_misses_no_later_night_and_no_deadline(lake, daemon, hook, at):
    lake.configure(today="2026-03-15", service_levels={"claims": {"sla": "08:00"}})
    lake.sql(DUPLICATE)
    daemon.run("publish")
    daemon.run("monitor")
    with open_outbox(lake.project) as outbox:
        report_night(lake.project, outbox, DUE)
    assert [at(hours) for hours in (0, 7, 100)] == [1, 0, 0]
    status = {row["kind"]: row for row in lake("status", "--json").json}
    assert status["held"]["urgency"] == "waiting" and "stale" not in status
    schedule = daemon.definitions.resolve_schedule_def("nightly")
    assert isinstance(schedule(dg.build_schedule_context(daemon.instance, DUE + timedelta(days=1))), dg.SkipReason)


def test_a_stopped_clock_still_owes_its_last_night(lake, hook, at):
    lake.configure(today="2026-03-15")
    assert [at(-9), at(100)] == [0, 1]
    assert titles(hook) == [("opened", "The night of 2026-03-14 was not monitored.")]


def test_the_morning_summary_comes_once_and_includes_info_flags(lake, desk, service, at):
    desk.route({"team": (slack := service("slack"))}, summary={"at": "08:30", "notify": "team"})
    lake.rules("alert_rules", {"rules": [CAP["rules"][0] | {"severity": "info"}]})
    night(lake, 0, JUMP)
    assert [at(6), at(6.5), at(7)] == [0, 1, 0]
    (request,) = slack.accepted
    assert "The night was monitored: 1 open" in request.text and "[INFO] claims: Billed" in request.text


def test_no_tick_touches_the_ledger_even_when_a_night_is_missing(lake, daemon, hook, monkeypatch):
    with open_outbox(lake.project) as outbox:
        outbox.mark("watching since", (DUE - timedelta(days=1)).isoformat())
    monkeypatch.setattr(Ledger, "__init__", lambda *_: pytest.fail("the ledger was opened"))
    for sensor in daemon.definitions.sensors:
        daemon.evaluate(sensor.name)
    assert titles(hook) == [("opened", "The night of 2026-03-14 was not monitored.")]


def test_an_outbox_that_the_runs_do_not_share_is_refused_and_told(lake, daemon, hook, tmp_path_factory):
    lake.sql(DUPLICATE)
    daemon.run("publish")
    daemon.run("monitor")
    (request,) = daemon.evaluate("route_alerts")
    elsewhere = shutil.copytree(
        lake.root, tmp_path_factory.mktemp("run") / "claims", ignore=lambda *_: ["outbox.sqlite"]
    )
    job = dashboard_monitor.build_definitions(elsewhere).resolve_job_def("report")
    assert not job.execute_in_process(instance=daemon.instance, tags=request.tags, raise_on_error=False).success
    daemon.tick()
    (told,) = hook.accepted[0].json["incidents"]
    assert (told["severity"], "do not have the same outbox" in told["cause"]) == ("critical", True)
