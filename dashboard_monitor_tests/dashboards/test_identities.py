"""A tile keeps its history wherever it goes."""

import pytest

from dashboard_monitor_tests.builders import board, data, tile
from dashboard_monitor_tests.monitor import BILLED, YESTERDAY


def to_another_page(monitor):
    monitor.show(detail=[BILLED])


def under_a_new_id(monitor):
    monitor.show(tile("SUM(amount)", "a1b2", title="Billed"))


def to_a_renamed_file(monitor):
    (monitor.folder.root / "claims.lvdash.json").rename(monitor.folder.root / "billing.lvdash.json")


@pytest.mark.parametrize("move", [to_another_page, under_a_new_id, to_a_renamed_file])
def test_a_tile_that_moves_is_judged_by_its_own_past(monitor, move):
    monitor.backfill(11)
    move(monitor)
    monitor.spoil("UPDATE gold.daily SET amount = amount * 0.8 WHERE TONIGHT")
    (flag,) = (flag for flag in monitor.next() if flag.type == "ANOMALY")
    assert (flag.expected, flag.learning) == (12_000, False)


def test_a_copy_of_a_dashboard_starts_a_history_of_its_own(monitor):
    monitor.next()
    monitor.folder.dashboard(board(data(YESTERDAY), BILLED), "copy")
    monitor.next()
    assert len({kpi.series for kpi in monitor.folder.kpis()}) == 2


def test_history_follows_the_title_that_viewers_read(monitor):
    count = tile("COUNT(1)", "count", title="Claims")
    monitor.show(BILLED, count)
    monitor.backfill(11)
    monitor.show(tile("MAX(amount)", "billed", title="Largest"), count, detail=[BILLED])
    assert monitor.next() == []
    monitor.show(tile("SUM(amount)", "billed", title="Claims"), tile("COUNT(1)", "count", title="Billed"))
    found = {flag.title: flag.expected for flag in monitor.next() if flag.type == "ANOMALY"}
    assert found == {"Billed": 12_000, "Claims": 1000}
