"""A profile whose tables and SQL have not changed is not taken again."""

from datetime import date, timedelta

from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.runs import Stage
from dashboard_monitor.night.calendar import Nights
from dashboard_monitor.night.collection import run_collector
from dashboard_monitor_tests.builders import board, data, tile

DATASETS = {
    "still": "SELECT * FROM gold.t",
    "moving": "SELECT *, current_date() AS today FROM gold.t",
    "random": "SELECT *, rand() AS chance FROM gold.t",
}


def test_an_unchanged_profile_is_carried_over_and_says_so(workspace, remote):
    remote.configure(ledger="ledger.duckdb")
    remote.dashboard(board([data(sql, name=name) for name, sql in DATASETS.items()], tile("SUM(a)", on="still")))
    workspace.table("gold.t", "SELECT 1 AS a")

    def night(number):
        """Which were carried over, how many were taken, and the greatest value in the first."""
        day, earlier = date(2026, 3, 9) + timedelta(days=number), len(workspace.warehouse.sent("__frequencies"))
        assert not run_collector(
            Stage.PROFILES, remote.project, remote.ledger, Nights(day, day, observed=True)
        ).failures
        rows = {(r.definition.dataset, r.series.measure): r for r in remote.ledger.current(Observation, day, day)}
        reused = {name: rows[name, "profile_reused"].text for name in DATASETS if (name, "profile_reused") in rows}
        return reused, len(workspace.warehouse.sent("__frequencies")) - earlier, rows["still", "max"].value

    assert night(0) == ({}, 3, 1)
    assert night(1) == night(2) == ({"still": "its tables and its SQL have not changed since 2026-03-09"}, 2, 1)
    workspace.table("gold.t", "SELECT 2 AS a")
    assert night(3) == ({}, 3, 2)
