"""The explicit thresholds, from rows in the warehouse to flags."""

from datetime import date, timedelta

import pytest

from dashboard_monitor.ledger.nights import flags_between
from dashboard_monitor.model.runs import COLLECTORS
from dashboard_monitor.night.calendar import Nights
from dashboard_monitor.night.collection import run_collector
from dashboard_monitor.night.detection import run_detection
from dashboard_monitor_tests.builders import board, data, tile

FIRST, LAST = date(2026, 3, 7), date(2026, 3, 14)
YESTERDAY = data("SELECT * FROM gold.daily WHERE day = current_date() - 1")
TOTAL = tile("SUM(amount)", title="Billed")


@pytest.fixture
def flags(empty_folder):
    """The last night's flags, after a week of TX 100 and CA 1000 and then the given rows."""

    def after(rows, *widgets):
        usual = [f"('{FIRST + timedelta(days=n)}', {row})" for n in range(7) for row in ("'TX', 100", "'CA', 1000")]
        values = ", ".join([*usual, *(f"('{LAST}', {row})" for row in rows)])
        empty_folder.sql("CREATE SCHEMA gold; CREATE TABLE gold.daily (day DATE, state TEXT, amount INT)")
        empty_folder.sql(f"INSERT INTO gold.daily VALUES {values}")
        empty_folder.configure(slice_by=["state"])
        explicit = [r.model_dump(mode="json") for r in empty_folder.project.seed_rules if r.threshold is not None]
        empty_folder.rules("alert_rules", {"rules": [rule | {"enabled": True} for rule in explicit]})
        empty_folder.dashboard(board(YESTERDAY, TOTAL, other=widgets))
        project, ledger, nights = empty_folder.project, empty_folder.ledger, Nights(FIRST, LAST, observed=False)
        for stage in COLLECTORS:
            run_collector(stage, project, ledger, nights)
        run_detection(project, ledger, nights)
        return {
            (f.type, f.severity, f.slice or f.column, f.value, f.expected) for f in flags_between(ledger, LAST, LAST)
        }

    return after


def test_moves_up_to_the_thresholds_are_quiet(flags):
    assert flags(["'TX', 115", "'CA', 1095"]) == set()


def test_a_jump(flags):
    assert flags(["'TX', 111", "'CA', 1100"]) == {("ANOMALY", "high", None, 1211, 1100)}


def test_a_slice_under_a_calm_total(flags):
    assert flags(["'TX', 116", "'CA', 1000"]) == {("SLICE_DEVIATION", "high", "TX", 116, 100)}


def test_a_column_going_null(flags):
    assert flags(["'TX', 100", "'CA', 1000", "'CA', NULL", "'CA', NULL"]) == {("DRIFT", "high", "amount", 50, 0)}


def test_a_tile_going_blank(flags):
    assert flags([]) == {("ANOMALY", "high", None, None, 1100)}


def test_a_governed_metrics_tiles_must_agree(empty_folder, flags):
    empty_folder.rules("metrics", {"metrics": {"billed": {"titles": ["billed", "Revenue"]}}})
    others = tile("SUM(amount) + 1", "near", title="Revenue"), tile("SUM(amount) + 3", "far", title="Revenue")
    assert flags(["'TX', 100", "'CA', 1000"], *others) == {("CONSISTENCY", "critical", None, 1103, 1100)}


def test_ungoverned_tiles_with_one_title_only_inform(flags):
    namesake = tile("MAX(amount)", "namesake", title="Billed")
    assert flags(["'TX', 100", "'CA', 1000"], namesake) == {("CONSISTENCY", "info", None, 1000, 1100)}
