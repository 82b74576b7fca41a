"""A blocking check that could not judge its rows holds nothing, and leaves no dashboard right."""

from dashboard_monitor.operations.health import assess
from dashboard_monitor_tests.builders import board, data, tile
from dashboard_monitor_tests.gate.conftest import MONDAY, TUESDAY, WEDNESDAY, Lake
from dashboard_monitor_tests.monitor import Monitor

CAP = {"name": "cap", "type": "ANOMALY", "max": 15, "blocking": True}
DAYS = f"(DATE '{MONDAY}', 10), (DATE '{TUESDAY}', 10), (DATE '{WEDNESDAY}', 10)"
GOLD = {"gold.days": {"sql": "SELECT * FROM silver.days WHERE day <= :date"}, "gold.unread": {"sql": "SELECT 1 AS n"}}


def after(folder, nights, tables):
    """Each dashboard's state, and what `status` says was not evaluated."""
    lake = Lake(folder)
    lake.declare(GOLD | tables, end_date=nights[-1])
    lake.load("silver.days", DAYS, "day, amount")
    spend = tile("SUM(amount)", title="Spend")
    folder.dashboard(board(data("SELECT * FROM gold.days WHERE day >= current_date() - 1"), spend))
    folder.dashboard(board(data("SELECT 1 AS n"), tile("SUM(n)")), "other")
    for night in nights:
        assert not lake.night(night)
        Monitor(folder, night).again()
    states = {each.name: each.state for each in assess(folder.project, folder.ledger, nights[-1]).dashboards}
    return states, [row["message"] for row in folder("status", "--json").json if row["kind"] == "not_evaluated"]


def test_a_night_that_the_tile_gate_could_not_judge(empty_folder):
    empty_folder.rules("alert_rules", {"rules": [CAP]})
    states, (doubt,) = after(empty_folder, [MONDAY, WEDNESDAY], {})
    assert states == {"claims": "not_evaluated", "other": "right"}
    assert "Spend on claims could not be recomputed for the night of 2026-03-10" in doubt


def test_a_tile_gate_with_no_blocking_rule_or_no_widget_is_quiet(empty_folder):
    assert after(empty_folder, [MONDAY, WEDNESDAY], {}) == ({"claims": "right", "other": "right"}, [])


def test_a_night_that_a_check_could_not_judge(empty_folder):
    days = GOLD["gold.days"] | {"checks": [{"sql": "SELECT * FROM gold.days WHERE day > :date"}]}
    states, (doubt,) = after(empty_folder, [MONDAY, WEDNESDAY], {"gold.days": days})
    assert states == {"claims": "not_evaluated", "other": "right"}
    assert doubt.endswith("it could not judge the night of 2026-03-10")


def test_a_check_that_had_no_rows_to_judge_is_listed_and_has_let_none_through(empty_folder):
    check = {"not_null": ["day"], "where": "amount < 0"}
    states, (doubt,) = after(empty_folder, [MONDAY], {"silver.days": {"checks": [check]}})
    assert states == {"claims": "right", "other": "right"} and "no row meets its condition" in doubt


def test_a_check_that_only_warns_or_is_still_learning_leaves_dashboards_right(empty_folder):
    checks = [{"not_null": ["day"], "where": "amount < 0", "blocking": False}, {"volume": "learned", "blocking": True}]
    states, doubts = after(empty_folder, [MONDAY], {"silver.days": {"checks": checks}})
    assert states == {"claims": "right", "other": "right"} and len(doubts) == 1
