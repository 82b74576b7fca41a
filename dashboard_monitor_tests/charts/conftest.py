from datetime import date

import pytest

from dashboard_monitor.engines.duckdb.reader import DuckDBReader
from dashboard_monitor.model.runs import Stage
from dashboard_monitor_tests.monitor import Monitor

SO_FAR = "SELECT * FROM gold.daily WHERE day < current_date()"

MONTHS = """
CREATE SCHEMA gold;
CREATE TABLE gold.daily AS
SELECT DATE '2025-07-01' + d::INT AS day, n, ['TX', 'CA', 'NV', 'NY'][n % 4 + 1] AS state,
  ['web', 'shop'][n // 4 % 2 + 1] AS channel, (25 + (d * 7 + n) % 3 / 10)::DOUBLE AS amount
FROM range(330) AS days(d), range(40) AS rows(n)
"""
"""Every day comes to about 1,004."""


class Business(Monitor):
    def next(self, stages=(Stage.KPIS, Stage.SLICES, Stage.CHARTS)):
        """The flags that a person is told of. No dataset is profiled, and the flag that says so is left out."""
        return [flag for flag in super().next(stages) if flag.severity != "info" and flag.dashboard]

    def nights(self, count):
        return [flag for _ in range(count) for flag in self.next()]

    def scale(self, where, factor):
        self.spoil(f"UPDATE gold.daily SET amount = amount * {factor} WHERE {where}")

    @property
    def endings(self):
        return [s.ending for each in self.incidents for s in each.main_symptoms if s.ending and s.dashboard]


@pytest.fixture
def business(empty_folder):
    empty_folder.sql(MONTHS)
    empty_folder.configure(slice_by=["state", "channel"])
    return Business(empty_folder, date(2026, 3, 9))


@pytest.fixture
def statements(monkeypatch):
    """Every query that is sent to the warehouse and reads a table."""
    sent, query = [], DuckDBReader.query

    def noting(self, sql, *more, **options):
        sent.extend([sql] * ("gold" in sql))
        return query(self, sql, *more, **options)

    monkeypatch.setattr(DuckDBReader, "query", noting)
    return sent
