"""The sensor that tries a held night again."""

from datetime import UTC, datetime, timedelta

import dagster as dg
import pytest

from dashboard_monitor.orchestration import automation
from dashboard_monitor_tests.gate.conftest import BETTER, MONDAY, REPEATED, TUESDAY
from dashboard_monitor_tests.orchestration.conftest import MEDALLION


@pytest.fixture
def tick(monkeypatch):
    """The jobs that the sensor starts, some minutes after Tuesday's run was due and had ended."""
    start = datetime(2026, 3, 11, 2, tzinfo=UTC)
    monkeypatch.setattr("dashboard_monitor.orchestration.tags.end_of", lambda record: start.timestamp())

    def started(ui, minutes):
        clock = type("Clock", (), {"now": lambda zone: start + timedelta(minutes=minutes)})
        monkeypatch.setattr(automation, "datetime", clock)
        return [run.job_name for _ in range(2) for run in ui.tick("replay_held_night")]

    return started


def test_a_held_night_is_retried_at_its_interval_until_its_deadline(medallion, ui, tick):
    medallion.load("bronze.claims", REPEATED)
    ui.launch("publish", TUESDAY)
    assert tick(ui, 29) == tick(ui, 12 * 60 + 1) == []
    assert tick(ui, 30) == ["report", "replay"]
    medallion.load("bronze.claims", BETTER)
    assert tick(ui, 60) == ["report", "replay"]
    assert (tick(ui, 90), len(medallion.rows("gold.claims"))) == ([], 4)


def test_other_runs_neither_start_the_monitor_nor_stop_the_retries(medallion, ui, tick):
    medallion.load("bronze.claims", REPEATED)
    held = ui.launch("publish", TUESDAY)
    ui.launch("publish", "2026-3-11")
    ui.launch("publish", MONDAY)
    ui.launch(assets=["silver/claims"], checks=[], night=TUESDAY)
    for status in (dg.DagsterRunStatus.SUCCESS, dg.DagsterRunStatus.STARTED):
        ui.instance.add_run(dg.DagsterRun("publish", tags={"dagster/partition": str(TUESDAY)}, status=status))
    assert [request.run_key for request in ui.requests("monitor_after_publish")] == [held.run_id]
    assert tick(ui, 30) == ["report", "replay"]


def test_a_hold_that_was_closed_is_not_retried(medallion, ui, tick):
    medallion.load("bronze.claims", REPEATED)
    ui.launch("publish", TUESDAY)
    medallion.folder("release", "gold.claims", "--discard", "--reason", "skip the day")
    assert (tick(ui, 30), tick(ui, 60)) == (["report"], [])


def test_late_input_is_retried_though_the_run_passed(medallion, open_ui, tick):
    medallion.load("bronze.feed", f"(DATE '{MONDAY}')", "day")
    medallion.declare(MEDALLION | {"bronze.feed": {"checks": [{"freshness": {"column": "day", "within": "6h"}}]}})
    ui = open_ui(medallion)
    assert ui.launch("publish", TUESDAY).is_success
    assert tick(ui, 30) == ["report", "replay"]


def test_a_cancelled_night_is_neither_monitored_nor_retried(medallion, ui, tick):
    tags = {"dagster/partition": str(TUESDAY), "dashboard_monitor/project": medallion.folder.project.name}
    ui.instance.add_run(dg.DagsterRun("publish", tags=tags, status=dg.DagsterRunStatus.CANCELED))
    assert (ui.requests("monitor_after_publish"), tick(ui, 30), len(ui.requests("route_alerts"))) == ([], [], 1)
