from datetime import UTC, datetime

import pytest

from dashboard_monitor.dashboards.loading import load_dashboards
from dashboard_monitor.gate.hold_status import current_holds
from dashboard_monitor.lineage.graph import project_lineage
from dashboard_monitor.night.last_mile import check_last_mile
from dashboard_monitor_tests.builders import board, data, tile
from dashboard_monitor_tests.gate.conftest import CLAIMS, GOOD, MONDAY, REPEATED, TUESDAY

LEVELS = {"claims": {"owner": "finance", "sla": "06:00"}}


def at(hour):
    """On the morning after Monday."""
    return datetime(2026, 3, 10, hour, tzinfo=UTC)


@pytest.fixture
def lake(lake):
    lake.folder.dashboard(board(data("SELECT * FROM gold.totals WHERE state IS NOT NULL"), tile("SUM(amount)", "Paid")))
    return lake


def last_mile(lake, hour=7):
    return check_last_mile(lake.folder.project, lake.folder.ledger, MONDAY, at(hour))


@pytest.mark.parametrize(
    ("refresh", "hour", "outcomes"),
    [
        ("'claims', '2026-03-10 05:00', true", 7, ["passed", "passed"]),
        ("'claims', '2026-03-10 06:30', true", 7, ["passed", "failed"]),
        ("'claims', '2026-03-10 05:00', false", 7, ["failed", "failed"]),
        ("'claims', '2026-03-09 05:00', true", 7, ["failed", "failed"]),
        ("'other', '2026-03-10 05:00', true", 7, ["failed", "failed"]),
        ("'other', '2026-03-10 02:00', true", 3, ["not_evaluated", "not_evaluated"]),
        ("'claims', 'soon', true", 7, ["error", "error"]),
    ],
)
def test_whether_it_refreshed_and_on_time(lake, refresh, hour, outcomes):
    lake.declare({}, service_levels=LEVELS, refreshes={"table": "ops.refreshes"})
    lake.load("ops.refreshes", f"({refresh})", "dashboard, refreshed_at, succeeded")
    assert [verdict.outcome for verdict in last_mile(lake, hour)[:2]] == outcomes


def test_with_no_source_nothing_is_evaluated(lake):
    lake.load("silver.claims", GOOD)
    assert [verdict.outcome for verdict in last_mile(lake)] == ["not_evaluated"] * 3


@pytest.mark.parametrize(
    ("reference", "tolerance", "finding"),
    [
        ("SUM(amount)", 0, "failed: Paid is 30, but its reference gives 35"),
        ("SUM(amount)", "15%", "passed: 1 tile matches its reference"),
        ("SUM(amount) - 5", 0, "passed: 1 tile matches its reference"),
        ("MAX(NULLIF(1, 1))", 0, "failed: Paid is 30, but its reference gives no value"),
        ("amount", 0, "error: Paid: its reference must give one row of one column"),
    ],
)
def test_a_governed_number_against_its_reference(lake, reference, tolerance, finding):
    lake.load("gold.totals", GOOD)
    metric = {"titles": "paid", "reference": f"SELECT {reference} FROM gold.totals", "tolerance": tolerance}
    lake.folder.rules("metrics", {"metrics": {"paid": metric}})
    verdict = last_mile(lake)[2]
    assert f"{verdict.outcome}: {verdict.message}" == finding


def test_a_reference_is_not_judged_over_a_held_table(lake):
    lake.declare(CLAIMS)
    lake.night(MONDAY, REPEATED)
    metric = {"titles": "paid", "reference": "SELECT SUM(amount) FROM silver.claims"}
    lake.folder.rules("metrics", {"metrics": {"paid": metric}})
    verdict = last_mile(lake)[2]
    assert (verdict.outcome, verdict.message) == ("not_evaluated", "Paid: gold.totals is held")


def test_a_hold_escalates_as_its_first_sla_nears(lake):
    lake.declare(CLAIMS | {"silver.claims": {"checks": [{"unique": "id", "severity": "info"}]}}, service_levels=LEVELS)
    lake.night(MONDAY, REPEATED)
    lake.night(TUESDAY)
    lineage = project_lineage(lake.folder.project, load_dashboards(lake.folder.project).readable)
    holds = [current_holds(lake.folder.project, lake.folder.ledger, lineage, at(hour))[0] for hour in (4, 5, 6)]
    assert [(hold.urgency, hold.severity) for hold in holds] == [
        ("waiting", "info"),
        ("at_risk", "high"),
        ("breached", "critical"),
    ]
    hold = holds[0]
    assert (hold.owner, hold.night, hold.due, hold.attempts, hold.dashboards) == (
        "finance",
        MONDAY,
        at(6),
        2,
        ["claims"],
    )
    assert hold.failing_keys == ({"id": 4, "copies": 2},)


@pytest.mark.parametrize(("reference", "outcome"), [("MAX(state)", "passed"), ("MIN(state)", "failed")])
def test_a_masked_tile_is_compared_by_its_real_value_and_shows_neither(lake, reference, outcome):
    lake.declare({}, profile={"hide_values": ["state"]})
    lake.load("gold.totals", GOOD)
    lake.folder.dashboard(board(data("SELECT * FROM gold.totals"), tile("MAX(state)", "Paid")))
    lake.folder.rules(
        "metrics", {"metrics": {"paid": {"titles": "paid", "reference": f"SELECT {reference} FROM gold.totals"}}}
    )
    verdict = last_mile(lake)[2]
    assert verdict.outcome == outcome
    assert "TX" not in repr(verdict) and "CA" not in repr(verdict)
