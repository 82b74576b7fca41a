"""A small business, and a way to run its nights."""

from dataclasses import dataclass
from datetime import date, timedelta

from dashboard_monitor.ledger.incidents import incidents_on
from dashboard_monitor.model.runs import COLLECTORS
from dashboard_monitor.night.calendar import Nights
from dashboard_monitor.night.collection import run_collector
from dashboard_monitor.night.detection import run_detection
from dashboard_monitor_tests.builders import board, data, tile

YESTERDAY = "SELECT * FROM gold.daily WHERE day = current_date() - 1"
BILLED = tile("SUM(amount)", "billed", title="Billed")

DAILY = """
CREATE SCHEMA gold;
CREATE TABLE gold.daily AS
SELECT DATE '2026-02-20' + d::INT AS day, n, ['TX', 'CA', 'NV', 'NY'][n % 4 + 1] AS state,
  CASE WHEN n % 25 < 5 THEN 'denied' ELSE 'paid' END AS status, (10 + n % 5)::DOUBLE AS amount, 'note' AS memo
FROM range(40) AS days(d), range(1000) AS rows(n)
"""
"""Every day has 1,000 claims, which come to 12,000. A fifth are denied."""


@dataclass
class Monitor:
    """A project whose nights are run one after another, without Dagster."""

    folder: object
    night: date = date(2026, 3, 9)

    def show(self, *widgets, sql=YESTERDAY, **pages):
        self.folder.dashboard(board(data(sql), *widgets, **pages))

    def spoil(self, sql):
        """`TONIGHT` is true of the next night's rows."""
        self.folder.sql(sql.replace("TONIGHT", f"day = '{self.night + timedelta(days=1)}'"))

    def backfill(self, nights):
        self._run(Nights(self.night - timedelta(days=nights - 1), self.night, observed=False), COLLECTORS)

    def next(self, stages=COLLECTORS):
        self.night += timedelta(days=1)
        return self.again(stages)

    def again(self, stages=COLLECTORS):
        self._run(Nights(self.night, self.night, observed=True), stages)
        return self.folder.flags(self.night, self.night)

    @property
    def incidents(self):
        return incidents_on(self.folder.ledger, self.night)

    def _run(self, nights, stages):
        project, ledger = self.folder.project, self.folder.ledger
        for stage in stages:
            run_collector(stage, project, ledger, nights)
        run_detection(project, ledger, nights)
