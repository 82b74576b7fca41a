from datetime import UTC, datetime, timedelta

import pytest

from dashboard_monitor.dashboards.loading import load_dashboards
from dashboard_monitor.engines.opening import reading
from dashboard_monitor.engines.refreshes import Refresh, RefreshLog
from dashboard_monitor_tests.builders import board, data, tile

DAILY = {"cron_schedule": {"quartz_cron_expression": "0 0 5 * * ?", "timezone_id": "UTC"}}


def at(hour):
    return datetime(2026, 3, 15, tzinfo=UTC) + timedelta(hours=hour)


@pytest.fixture
def refreshes(workspace, remote):
    workspace.lakeview.publish("d", board(data(), tile("COUNT(*)")), name="Claims")

    def ask(name="Claims", **databricks):
        remote.configure(databricks, dashboards=[{"id": "d"}], ledger="ledger.duckdb")
        load_dashboards(remote.project)
        with reading(remote.project) as warehouse:
            assert isinstance(warehouse, RefreshLog)
            return warehouse.refreshes(name, at(2), at(8))

    return ask


def test_a_jobs_dashboard_task_tells_of_success_failure_and_absence(workspace, refreshes):
    workspace.jobs.add(7, refreshing="d")
    assert refreshes(refresh_job=7) == []
    workspace.jobs.ran(7, at(0), at(1))
    workspace.jobs.ran(7, at(1), at(3), "FAILED")
    workspace.jobs.ran(7, at(4), at(5))
    workspace.jobs.ran(7, at(7))
    assert refreshes(refresh_job=7) == [Refresh(at(5)), Refresh(at(3), succeeded=False)]
    assert not workspace.warehouse.sent("")


def test_query_history_tells_only_of_a_scheduled_dashboard_whose_queries_can_be_seen(workspace, refreshes):
    workspace.jobs.add(7, refreshing="another")
    workspace.lakeview.schedules["d"] = [DAILY]
    for hour in range(3, 6):
        workspace.lakeview.viewed("another", at(hour))
    assert refreshes(refresh_job=7) is None
    workspace.lakeview.viewed("d", at(5))
    workspace.lakeview.viewed("d", at(6), "CANCELED")
    assert refreshes(refresh_job=7) == [Refresh(at(5))]
    assert refreshes("a file") is None
    workspace.lakeview.schedules["d"] = [DAILY | {"pause_status": "PAUSED"}]
    assert refreshes() is None
