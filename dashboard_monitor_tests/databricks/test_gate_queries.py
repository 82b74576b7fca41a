"""The SQL that the gate writes for windows, quarantines and bounds, as Spark runs it."""

import pytest

from dashboard_monitor.errors import HeldError
from dashboard_monitor.gate.auditing import audit
from dashboard_monitor.gate.building import build
from dashboard_monitor.gate.external import publish_tables
from dashboard_monitor.gate.opening import open_gate
from dashboard_monitor.gate.release import release_hold, roll_back
from dashboard_monitor.ledger.nights import gate_results
from dashboard_monitor_tests.gate.conftest import MONDAY, TUESDAY, WEDNESDAY


def test_late_rows_are_counted_and_a_slice_is_quarantined(workspace, remote):
    table = {
        "sql": "SELECT id, day, state, MAX(rate) AS rate FROM bronze.rates GROUP BY id, day, state",
        "incremental": {"column": "day"},
        "quarantine_by": "state",
        "checks": [
            {"unique": "id"},
            {"range": {"column": "rate", "max": 0.3}},
            {"freshness": {"column": "day", "within": "1d"}},
        ],
    }
    remote.configure(tables={"gold.rates": table}, ledger="ledger.duckdb")
    old = "(1, DATE '2026-03-01', 'TX', 0.3F)"
    new = "(2, DATE '2026-03-01', 'TX', 0.3F), (3, DATE '2026-03-10', 'TX', 0.3F), (4, DATE '2026-03-10', 'CA', 0.4F)"
    workspace.table("gold.rates", f"SELECT * FROM VALUES {old} AS t(id, day, state, rate)")
    workspace.table("bronze.rates", f"SELECT * FROM VALUES {old}, {new} AS t(id, day, state, rate)")
    with open_gate(remote.project, TUESDAY) as gate:
        build(gate, gate.medallion["gold.rates"])
        audit(gate, gate.medallion["gold.rates"])
    found = {each.rule: each for each in gate_results(remote.ledger, TUESDAY)}
    assert {name: each.offending_rows for name, each in found.items() if each.outcome != "passed"} == {
        "late_rows": 1,
        "range_rate": 1,
    }
    assert found["range_rate"].quarantined_in


def test_rolled_back_rows_are_recognised_among_a_later_nights(workspace, remote):
    def publish(night, ids):
        workspace.table("silver.new", f"SELECT id, MAP('id', id) AS tags FROM VALUES {ids} AS t(id)")
        return publish_tables(remote.project, {"gold.ids": "silver.new"}, night)

    remote.configure(tables={"gold.ids": {}}, ledger="ledger.duckdb")
    publish(MONDAY, "(1)")
    publish(TUESDAY, "(1), (2)")
    roll_back(remote.project, "gold.ids", "ops", "2 is wrong")
    with pytest.raises(HeldError, match="2 is wrong"):
        publish(WEDNESDAY, "(1), (2), (3)")
    assert publish(WEDNESDAY, "(1), (3)")


def test_released_rows_and_edited_text_are_recognised_on_a_later_night(workspace, remote):
    def publish(night, rows):
        workspace.table("silver.new", f"SELECT * FROM VALUES {rows} AS t(day, state, n)")
        return publish_tables(remote.project, {"gold.days": "silver.new"}, night)

    check = {"sql": "SELECT * FROM gold.days WHERE :where AND n < 0", "where": "state IS NOT NULL"}
    remote.configure(
        tables={"gold.days": {"incremental": {"column": "day"}, "checks": [check]}}, ledger="ledger.duckdb"
    )
    with pytest.raises(HeldError, match="n = -1"):
        publish(MONDAY, f"(DATE '{MONDAY}', 'TX', -1)")
    release_hold(remote.project, "gold.days", "ops", "a refund")
    assert publish(TUESDAY, f"(DATE '{MONDAY}', 'CA', -1), (DATE '{TUESDAY}', 'TX', 1)")
    found = {each.rule: each.message for each in gate_results(remote.ledger, TUESDAY)}
    assert found["late_rows"].startswith("changes to 1 day") and "ops released the same" in found["sql"]


@pytest.mark.parametrize("since", ["datediff(:date, at) < 1", "k >= CAST(date_format(:date, 'yyyyMMdd') AS INT)"])
def test_later_rows_do_not_make_up_for_a_short_night(workspace, remote, since):
    def publish(night, *days):
        rows = ", ".join(f"(TIMESTAMP '{day} 09:00:00', {day:%Y%m%d})" for day in days)
        workspace.table("silver.new", f"SELECT * FROM VALUES {rows} AS t(at, k)")
        return publish_tables(remote.project, {"gold.events": "silver.new"}, night)

    check = {"sql": f"SELECT COUNT(*) AS n FROM gold.events WHERE {since} HAVING COUNT(*) < 2"}
    remote.configure(tables={"gold.events": {"checks": [check]}}, ledger="ledger.duckdb")
    publish(MONDAY, MONDAY, MONDAY)
    with pytest.raises(HeldError, match="n = 1"):
        publish(TUESDAY, MONDAY, MONDAY, TUESDAY)
    with pytest.raises(HeldError, match=f"for the night of {TUESDAY}, 1 offending row: n = 1"):
        publish(WEDNESDAY, MONDAY, MONDAY, TUESDAY, WEDNESDAY, WEDNESDAY)
    assert publish(WEDNESDAY, *[MONDAY, TUESDAY, WEDNESDAY] * 2)
