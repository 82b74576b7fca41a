"""A total of all time beside a tile of yesterday: it jumps when a flagged day is mended."""

from datetime import date

import pytest

from dashboard_monitor_tests.builders import board, data, tile
from dashboard_monitor_tests.monitor import BILLED, YESTERDAY
from dashboard_monitor_tests.night.test_endings import alerts, cut

TEXAS = "day = '2026-03-{}' AND state = 'TX'"
"""It comes to 3,000."""


@pytest.fixture
def learned(monitor):
    total = tile("SUM(amount)", "total", on="all", title="Total")
    so_far = data("SELECT * FROM gold.daily WHERE day < current_date()", name="all")
    monitor.folder.dashboard(board([data(YESTERDAY), so_far], BILLED, total))
    monitor.night = date(2026, 3, 12)
    monitor.backfill(14)
    return monitor


@pytest.fixture
def lost(monitor, learned):
    """Texas has no amounts on 13 and 14 March, and every incident has ended."""
    for day in (13, 14):
        cut(monitor, 0.001, TEXAS.format(day))
        assert "Billed" in alerts(monitor.next())
    for _ in range(8):  # for a week after an incident, a return to the old level is not even flagged
        monitor.next()
    assert not alerts(monitor.next())
    return monitor


def causes(flags):
    assert not alerts(flags)
    return {flag.cause for flag in flags if flag.name.startswith("Total")}


def test_each_mend_only_informs_and_explains_one_move(lost):
    cut(lost, 1000, TEXAS.format(13))
    (cause, *_) = sorted(causes(lost.next()))
    assert cause.startswith("The rows of 2026-03-13 came back, which moved it by 2,997. ")
    cut(lost, 2, TEXAS.format(11))
    assert "Total for state TX" in alerts(lost.next())
    cut(lost, 0.5, TEXAS.format(11))
    cut(lost, 1000, TEXAS.format(14))
    (cause, *_) = sorted(causes(lost.again()))
    assert "2026-03-13 and 2026-03-14 came back, which moved it by 5,994, 2,997 of it before tonight. " in cause
    assert not alerts(lost.next())


def test_the_late_correction_of_a_day_that_was_reloaded_twice_only_informs(learned):
    for factor in (0.001, 2000):
        cut(learned, factor, TEXAS.format(13))
        assert "Total for state TX" in alerts(learned.next())
    for _ in range(9):
        learned.next()
    cut(learned, 0.5, TEXAS.format(13))
    (cause, *_) = sorted(causes(learned.next()))
    assert cause.startswith("The rows of 2026-03-13 were mended, which moved it by -3,000. ")
