import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

import dagster as dg
import pytest

import dashboard_monitor
from dashboard_monitor.alerts import sending
from dashboard_monitor.alerts.outbox.store import open_outbox
from dashboard_monitor.alerts.reporting import report_night
from dashboard_monitor.alerts.watching import watch
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.orchestration import alerting
from dashboard_monitor.orchestration.home import dagster_environment
from dashboard_monitor.orchestration.naming import NIGHT_TAG, PROJECT_TAG
from dashboard_monitor_tests.alerts.conftest import DUPLICATE, JUMP, NIGHT, SECRET, events, night

DUE = datetime(2026, 3, 15, 2, tzinfo=UTC)
CAP = {"rules": [{"name": "cap", "type": "ANOMALY", "max": 2000}]}


class Daemon:
    """Runs jobs and ticks sensors one at a time."""

    def __init__(self, lake, instance):
        self.lake, self.instance = lake, instance
        self.definitions = dashboard_monitor.build_definitions(lake.root)

    def run(self, job):
        self.definitions.resolve_job_def(job).execute_in_process(
            instance=self.instance,
            tags={NIGHT_TAG: str(NIGHT)},
            partition_key=str(NIGHT) if job == "monitor" else None,
            raise_on_error=False,
        )

    def tick(self):
        for name in ("route_alerts", "deliver_alerts"):
            context = dg.build_sensor_context(self.instance, definitions=self.definitions)
            self.definitions.resolve_sensor_def(name).evaluate_tick(context)

    def add_run(self, status):
        run = dg.DagsterRun("monitor", tags={PROJECT_TAG: "claims", NIGHT_TAG: str(NIGHT)}, status=status)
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
        later = datetime.now(UTC) + timedelta(minutes=11)
        assert alerting.report_runs(lake.project, outbox, daemon.instance, later, patient=True)
    daemon.tick()
    assert "unique_id on silver.claims failed" in hook.accepted[0].text


@pytest.mark.parametrize("is_acknowledged", [False, True])
def test_an_acknowledgement_in_the_ledger_stops_escalation(lake, desk, daemon, service, monkeypatch, is_acknowledged):
    policy = {"high": {"notify": "team", "escalate": {"to": "pager", "after": "30m"}}}
    desk.route({"team": (team := service()), "pager": (pager := service())}, policy=policy)
    lake.rules("alert_rules", CAP)
    night(lake, 0, JUMP)
    ((incident, _),) = events(team)
    if is_acknowledged:
        assert lake("ack", incident, "--reason", "On it.").code == 0
    later = sending.utc_now() + timedelta(minutes=31)
    monkeypatch.setattr(sending, "utc_now", lambda: later)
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
            watch(project, outbox, now := DUE + timedelta(hours=hours))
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
    assert [each.partition(". ")[2].partition(" 15 March")[0] for each in said] == [
        "It is due",
        "AT RISK: it is due",
        "OVERDUE since",
    ]


def test_the_morning_summary_comes_once_and_includes_info_flags(lake, desk, service, at):
    desk.route({"team": (slack := service("slack"))}, summary={"at": "08:30", "notify": "team"})
    lake.rules("alert_rules", {"rules": [CAP["rules"][0] | {"severity": "info"}]})
    night(lake, 0, JUMP)
    assert [at(6), at(6.5), at(7)] == [0, 1, 0]
    (request,) = slack.accepted
    assert "The night was monitored: 1 open" in request.text and "[INFO] claims: Billed" in request.text


def test_the_real_daemon_takes_a_flag_to_slack(lake, desk, service):
    desk.route({"team": (slack := service("slack"))})
    lake.configure(end_date=NIGHT)
    lake.rules("alert_rules", CAP)
    lake.sql(JUMP)
    own = dagster_environment(lake.project)
    with dg.DagsterInstance.from_config(own["DAGSTER_HOME"]) as instance:
        jobs = Daemon(lake, instance)
        jobs.definitions.resolve_job_def("publish").execute_in_process(
            instance=instance, tags={NIGHT_TAG: str(NIGHT), "dashboard_monitor/followed": "true"}
        )
        jobs.run("monitor")
    assert not slack.requests and not (lake.root / ".monitor/outbox.sqlite").exists()

    source = str(Path(dashboard_monitor.__file__).parents[1])
    environment = {**os.environ, **own, "DASHBOARD_MONITOR_PROJECT": str(lake.root), "PYTHONPATH": source}
    command = [Path(sys.executable).with_name("dagster-daemon"), "run", "-m", "dashboard_monitor.definitions"]
    log = lake.root / "daemon.log"
    with log.open("wb") as output:
        process = subprocess.Popen(
            command, env=environment, cwd=lake.root, stdout=output, stderr=output, start_new_session=True
        )
    try:
        deadline = time.monotonic() + 120
        while "team: 1 notice sent" not in log.read_text() and process.poll() is None and time.monotonic() < deadline:
            time.sleep(0.2)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    assert "team: 1 notice sent" in log.read_text() and SECRET not in log.read_text()
    (request,) = slack.accepted
    assert "Billed" in request.text and "$3,000" in request.text
