from datetime import timedelta

import pytest

from dashboard_monitor.model.records import utc_now
from dashboard_monitor.model.runs import Outcome, Stage, StageRun
from dashboard_monitor.project.rules import FlagType, Severity
from dashboard_monitor_tests.ledger.test_ledger import flag

from .stand_in.objects import USER


def test_a_dry_run_changes_nothing(workspace, remote):
    finished = remote("sql-alert", "--dry-run")
    assert finished.code == 0
    assert finished.out.startswith("Would create the alert") and USER in finished.out
    assert {request.method for request in workspace.server.requests} == {"GET"}


def test_it_is_created_once_and_then_updated(workspace, remote):
    workspace.alerts.alerts |= {name: {"id": name, "display_name": name} for name in "abc"}
    remote.configure(hour=23, timezone="Asia/Tokyo")
    workspace.server.fault("drop", "POST /api/2.0/alerts")
    (created,) = remote("sql-alert", "--json").json
    assert list(workspace.alerts.alerts) == [*"abc", created["id"]]
    alert = workspace.alerts.alerts[created["id"]]
    assert alert["evaluation"]["notification"]["subscriptions"] == [{"user_email": USER}]
    assert alert["schedule"] == {
        "quartz_cron_schedule": "0 0 2 * * ?",
        "timezone_id": "Asia/Tokyo",
        "pause_status": "UNPAUSED",
    }
    (updated,) = remote("sql-alert", "--destination", "pager", "--after", 90, "--json").json
    assert (updated["action"], updated["id"], len(workspace.alerts.alerts)) == ("update", created["id"], 4)
    assert alert["evaluation"]["notification"]["subscriptions"] == [{"destination_id": "pager"}]
    assert alert["schedule"]["quartz_cron_schedule"] == "0 30 0 * * ?"


@pytest.mark.parametrize(("within", "cron"), [("90m", "0 30 3 * * ?"), ("2d", "0 59 1 * * ?")])
def test_it_waits_for_a_night_as_long_as_the_channels_do(workspace, remote, within, cron):
    remote.rules("routing", {"night_within": within})
    assert remote("sql-alert", "--dry-run", "--json").json[0]["cron"] == cron


def test_it_refuses_what_would_tell_nobody(workspace, remote):
    workspace.access.user = "00000000-0000-0000-0000-000000000000"
    assert "has no mailbox" in remote("sql-alert").err
    assert remote("sql-alert", "--email", "a@example.com, b@example.com").code == 2
    remote.configure(ledger="ledger.duckdb")
    assert remote("sql-alert", "--email", USER).code == 2
    assert not workspace.alerts.alerts


def test_its_query_counts_the_latest_nights_unsuppressed_flags_or_a_night_that_did_not_run(workspace, remote):
    def problems(*options):
        (alert,) = remote("sql-alert", "--dry-run", "--json", *options).json
        ((count, messages),) = workspace.sql(alert["query"])
        return int(count), messages

    def record(night, stage, *flags):
        run = StageRun(date=night, stage=stage, outcome=Outcome.PASSED, observed=True, ran_at=utc_now())
        ledger.append([*(flag(night, found_at=run.ran_at, **fields) for fields in flags), run])

    night, ledger = utc_now().date() - timedelta(days=3), remote.ledger
    remote.configure(end_date=night)
    record(night - timedelta(days=1), Stage.FLAGS, {"message": "old"})
    record(night, Stage.KPIS)
    assert problems() == (1, f"The night of {night} has not been evaluated.")
    quiet = [{"message": "muted", "suppression": "noise"}, {"message": "edited", "type": FlagType.DRAFT}]
    record(night, Stage.FLAGS, *quiet, {"message": "new", "severity": Severity.INFO})
    assert problems("--severity", "info") == (1, "new")
    assert problems() == (0, "")
    remote.configure()
    assert problems("--severity", "high")[1].endswith("has not been evaluated.")
