import os
from contextlib import nullcontext
from dataclasses import dataclass
from datetime import date, timedelta

import pytest

from dashboard_monitor.gate.opening import open_gate
from dashboard_monitor.ledger.holds import held_tables
from dashboard_monitor.ledger.nights import gate_results
from dashboard_monitor.lineage.tables import load_medallion
from dashboard_monitor_tests.gate.commits import versions_as_commits

MONDAY, TUESDAY, WEDNESDAY, THURSDAY = (date(2026, 3, 9) + timedelta(days=n) for n in range(4))

GOOD = "(1, 'TX', 10), (2, 'CA', 20), (3, NULL, 5)"
BETTER = f"{GOOD}, (4, 'TX', 1)"
REPEATED = f"{BETTER}, (4, 'TX', 1)"
GOOD_TOTALS = [("CA", 20), ("TX", 10), (None, 5)]
BETTER_TOTALS = [("CA", 20), ("TX", 11), (None, 5)]

CLAIMS = {
    "silver.claims": {"checks": [{"unique": ["id"]}]},
    "gold.totals": {
        "sql": "SELECT state, SUM(amount) AS amount FROM silver.claims GROUP BY state",
        "checks": [{"balance": {"against": "silver.claims", "by": ["state"], "sum": "amount"}}],
    },
}


@dataclass
class Lake:
    """A project whose nights go through the gate."""

    folder: object

    def declare(self, tables, **settings):
        self.folder.configure(tables=tables, **settings)

    def load(self, table, rows, columns="id, state, amount"):
        schema = f"CREATE SCHEMA IF NOT EXISTS {table.split('.')[0]}"
        self.folder.sql(f"{schema}; CREATE OR REPLACE TABLE {table} AS FROM (VALUES {rows}) t({columns})")

    def rows(self, table):
        return self.folder.sql(f"FROM {table} ORDER BY ALL")

    def gate(self, night):
        return open_gate(self.folder.project, night)

    def night(self, night, claims=None):
        """Returns what is held afterwards."""
        if claims:
            self.load("silver.claims", claims)
        return self.folder.publish(night)

    def held(self, night):
        return held_tables(load_medallion(self.folder.project), self.folder.ledger, night)

    def verdict(self, night, check):
        (found,) = (each for each in gate_results(self.folder.ledger, night) if each.rule == check)
        return found


@pytest.fixture
def lake(empty_folder):
    """Set GATE_COMMITS to run the gate's tests with versions as they are on Delta."""
    lake = Lake(empty_folder)
    lake.declare(CLAIMS)
    with versions_as_commits() if os.environ.get("GATE_COMMITS") else nullcontext():
        yield lake
