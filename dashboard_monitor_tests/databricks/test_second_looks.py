"""A flagged day that has left its tile, where a row filter decides what the viewer sees."""

from datetime import date

import pytest

from dashboard_monitor.model.runs import WIDGET_STAGES
from dashboard_monitor_tests.builders import tile
from dashboard_monitor_tests.monitor import BILLED, Monitor

from .stand_in.server import VIEWER_ID, VIEWER_SECRET, VIEWER_TOKEN
from .test_diff_exposure import TEXAS
from .test_policies import FILTER

DAYS = """
SELECT DATE(day) AS day, state, amount
FROM VALUES ('2026-03-13', 'TX', 1), ('2026-03-13', 'CA', 49), ('2026-03-14', 'TX', 50) AS days(day, state, amount)
"""


@pytest.fixture
def monitor(workspace, remote, monkeypatch):
    workspace.table("gold.daily", DAYS)
    workspace.access.details["main.gold.daily"] = FILTER
    workspace.warehouse.row_filters[VIEWER_TOKEN] = {"gold.daily": "state = 'TX'"}
    monkeypatch.setenv("VIEWER_ID", VIEWER_ID)
    monkeypatch.setenv("VIEWER_SECRET", VIEWER_SECRET)
    remote.configure(viewers=TEXAS, ledger="ledger.duckdb")
    remote.rules("alert_rules", {"rules": [{"name": "floor", "type": "ANOMALY", "min": 10}]})
    monitor = Monitor(remote, date(2026, 3, 12))
    monitor.show(BILLED)
    return monitor


def test_the_monitors_own_rows_never_say_that_a_principals_day_was_mended(monitor):
    assert [(flag.viewer, flag.value) for flag in monitor.next(WIDGET_STAGES) if flag.rule] == [("texas", 1)]
    monitor.next(WIDGET_STAGES)
    (ending,) = (each.ending for each in monitor.incidents if each.type == "ANOMALY")
    assert "2026-03-13 was not checked again" in ending.sentence


def test_the_monitors_own_rows_never_explain_an_edit_to_a_principals_tile(monitor):
    monitor.next(WIDGET_STAGES)
    monitor.show(tile("SUM(amount) / 10", "billed", title="Billed"))
    causes = [flag.cause for flag in monitor.next(WIDGET_STAGES) if flag.rule == "floor" and flag.viewer]
    assert (
        len(causes) == 1 and "was not run on today's data: it is seen through a viewer's service principal" in causes[0]
    )
