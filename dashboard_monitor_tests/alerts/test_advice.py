"""What the alert of a hold advises."""

import pytest

from dashboard_monitor.alerts.outbox.store import open_outbox
from dashboard_monitor_tests.alerts.test_decided_holds import still_open
from dashboard_monitor_tests.gate.conftest import GOOD, MONDAY, REPEATED, Lake

BROKEN = {"sql": "SELECT * FROM silver.nowhere"}


@pytest.mark.parametrize(
    ("sql", "rows", "what"),
    [
        ("SELECT * FROM silver.claims", GOOD, "the check or what it reads"),
        ("SELECT * FROM silver.claims", REPEATED, "the input"),
        ("SELECT id, CAST(state AS INT) AS n FROM silver.claims", GOOD, "the input"),
    ],
)
def test_the_input_is_not_blamed_if_only_a_check_could_not_run(empty_folder, sql, rows, what):
    lake = Lake(empty_folder)
    lake.declare({"gold.claims": {"sql": sql, "checks": [{"unique": ["id"]}, BROKEN]}}, end_date=MONDAY)
    with open_outbox(empty_folder.project):
        lake.night(MONDAY, rows)
    (incident,) = still_open(lake)
    assert incident.next_step.startswith(f"Mend {what}, then `dashboard-monitor replay`.")
