"""A store that a release wrote must open whole in every later one. Never rewrite an archive: add the next format's."""

import shutil
from datetime import date
from pathlib import Path

import pytest

from dashboard_monitor.alerts.outbox.queue import unsent
from dashboard_monitor.alerts.outbox.store import open_outbox
from dashboard_monitor.ledger.records.monitoring import KpiSnapshot
from dashboard_monitor.ledger.schema import TABLES


@pytest.fixture
def stored(empty_folder):
    """A project after a clean night, then one with a held table and a jump, whose alerts could not be sent."""
    shutil.unpack_archive(Path(__file__).with_name("stores") / "format-1.zip", empty_folder.root)
    return empty_folder


def test_format_1_opens_whole(stored):
    assert {table.TABLE: len(rows) for table in TABLES if (rows := stored.ledger.select(table))} == {
        "dashboard_kpi_snapshot": 4,
        "kpi_slice_snapshot": 4,
        "profile_metrics": 112,
        "stage_runs": 8,
        "monitoring_flags": 6,
        "learning_series": 6,
        "incidents": 1,
        "alert_rules": 15,
        "table_builds": 2,
        "gate_verdicts": 5,
        "publications": 2,
        "holds": 1,
        "dashboard_verdicts": 6,
    }
    tonight = stored.ledger.select(KpiSnapshot, date(2026, 3, 14))
    assert {kpi.widget: (kpi.value, kpi.standing) for kpi in tonight} == {
        "gated": (1, "held"),
        "direct": (2, "observed"),
    }
    with open_outbox(stored.project) as outbox:
        assert len(unsent(outbox)) == 2


def test_format_1_can_be_carried_on(stored):
    stored.sql("CREATE OR REPLACE TABLE silver.claims AS SELECT DISTINCT * FROM silver.claims")
    stored("run", "--date", "2026-03-15")
    tonight = stored.ledger.select(KpiSnapshot, date(2026, 3, 15))
    assert {(kpi.value, kpi.standing) for kpi in tonight} == {(1, "observed")}
