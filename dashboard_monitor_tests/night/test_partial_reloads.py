"""A reload that brings a flagged value back, and leaves out a small slice, is no mend. A full one is."""

from datetime import date

import pytest

from dashboard_monitor.model.gate import HoldChange, HoldEvent
from dashboard_monitor.model.periods import DAY
from dashboard_monitor.model.records import utc_now
from dashboard_monitor.night import detection
from dashboard_monitor_tests.builders import board, data, line, tile
from dashboard_monitor_tests.monitor import BILLED, YESTERDAY
from dashboard_monitor_tests.night.test_endings import alerts, cut
from dashboard_monitor_tests.night.test_flagged_days import (
    ALL_TIME,
    FLAGGED,
    LAST_DAYS,
    RIGHT,
    UNCHECKED,
    WINDOW,
    after,
    said,
    states,
)

TENTH, ELEVENTH, NEVADA = "day = '2026-03-10'", "day = '2026-03-11'", "state = 'NV'"
CHARTS = pytest.mark.parametrize("color", [None, "state", "status"])


def watch(shop, chart, sql=LAST_DAYS.format(30)):  # noqa: B008
    shop.show(chart, sql=sql)
    assert not alerts(shop.again())


def reload(shop, days, but="false"):
    shop.spoil(f"DELETE FROM gold.daily WHERE {days}; INSERT INTO gold.daily FROM feed WHERE {days} AND NOT ({but})")


def only_a_full_reload_mends(shop, days):
    reload(shop, days, but=NEVADA)
    shop.next()
    assert states(shop) == FLAGGED and "but state NV has no rows" in said(shop)[0][1]
    reload(shop, days)
    shop.again()
    assert states(shop) == RIGHT


@CHARTS
@pytest.mark.parametrize("skipped", [0, 1])
def test_a_charts_day(shop, color, skipped):
    watch(shop, line("DAY", color=color))
    shop.night += DAY * skipped
    cut(shop, 0.5, TENTH)
    assert alerts(shop.next())
    only_a_full_reload_mends(shop, TENTH)


@pytest.mark.parametrize("color", [None, "state"])
def test_the_second_of_two_skipped_days_that_had_no_rows(shop, color):
    watch(shop, line("DAY", color=color))
    shop.night += DAY * 2
    shop.spoil(f"DELETE FROM gold.daily WHERE {TENTH} OR {ELEVENTH}")
    assert alerts(shop.next())
    reload(shop, TENTH)
    only_a_full_reload_mends(shop, ELEVENTH)


def beside_a_window(shop, widget):
    shop.folder.dashboard(board([data(YESTERDAY), data(LAST_DAYS.format(12), name="window")], widget, WINDOW))
    shop.backfill(12)


def test_the_second_of_a_tiles_two_days_that_had_no_rows(shop):
    beside_a_window(shop, BILLED)
    shop.spoil(f"DELETE FROM gold.daily WHERE {TENTH} OR {ELEVENTH}")
    assert alerts(shop.next()) and alerts(shop.next())
    reload(shop, TENTH)
    only_a_full_reload_mends(shop, ELEVENTH)


def test_an_average_that_had_no_rows(shop):
    shop.spoil(f"DELETE FROM gold.daily WHERE {NEVADA} AND n < DAY(day) % 3 * 4")
    beside_a_window(shop, tile("AVG(amount)"))
    shop.spoil(f"DELETE FROM gold.daily WHERE {TENTH}")
    assert alerts(shop.next())
    reload(shop, TENTH)
    cut(shop, 0.1, f"{TENTH} AND {NEVADA}")
    shop.next()
    assert states(shop) == FLAGGED and "but state NV shows 1.2" in said(shop)[0][1]
    reload(shop, TENTH)
    shop.again()
    assert states(shop) == RIGHT


@pytest.mark.parametrize("is_a_chart", [False, True])
def test_the_last_day_of_a_lasting_fault(shop, is_a_chart):
    watch(shop, line("DAY")) if is_a_chart else beside_a_window(shop, BILLED)
    days = "day BETWEEN '2026-03-10' AND '2026-03-15'"
    cut(shop, 0.5, days)
    assert all(alerts(shop.next()) for _ in range(6))
    reload(shop, days)
    reload(shop, "day = '2026-03-15'", but=NEVADA)
    shop.next()
    assert said(shop)[0][1].startswith("2026-03-15 has not been mended")
    reload(shop, days)
    shop.again()
    assert not said(shop)


def test_a_held_day(shop):
    def note(change):
        event = HoldEvent(date=shop.night + DAY, table="gold.daily", change=change, reason="", recorded_at=utc_now())
        shop.folder.ledger.append([event])

    shop.folder.configure(slice_by=["state"], tables={"gold.daily": {"sql": "SELECT * FROM feed"}})
    watch(shop, line("DAY"))
    cut(shop, 0.5, TENTH)
    note(HoldChange.HELD)
    assert not any(flag.type == "ANOMALY" for flag in shop.next())
    note(HoldChange.RELEASED)
    assert any("for 2026-03-10 is 4,650" in flag.message for flag in shop.next())
    only_a_full_reload_mends(shop, TENTH)


def test_one_viewers_skipped_day(shop):
    viewers = {name: {"external_value": name} for name in ("paid", "denied")}
    shop.folder.configure(slice_by=["state"], viewers=viewers, end_date=date(2026, 3, 12))
    watch(shop, line("DAY"), f"{LAST_DAYS.format(30)} AND status = __aibi_external_value")
    shop.night += DAY
    cut(shop, 0.5, TENTH)
    assert len(alerts(shop.next())) == 2
    reload(shop, TENTH, but=f"{NEVADA} AND status = 'denied'")
    shop.next()
    ((_, message),) = said(shop)
    assert "(denied)" in message and "(paid)" not in message and "but state NV has no rows" in message
    reload(shop, TENTH)
    shop.again()
    assert not said(shop)


@pytest.mark.parametrize("color", [None, "state"])
@pytest.mark.parametrize(("closed", "state"), [("Tuesday", RIGHT), ("Wednesday", FLAGGED)])
def test_a_skipped_day_needs_the_slices_of_its_own_weekday(shop, color, closed, state):
    """The tenth is a Tuesday, and is first seen on Wednesday's night."""
    shop.spoil(f"DELETE FROM gold.daily WHERE {NEVADA} AND DAYNAME(day) = '{closed}'")
    watch(shop, line("DAY", color=color))
    shop.night += DAY
    cut(shop, 0.5, TENTH)
    assert alerts(shop.next())
    reload(shop, TENTH, but=NEVADA)
    shop.next()
    assert states(shop) == state


def test_a_skipped_day_whose_slices_could_not_be_looked_at(shop, monkeypatch):
    watch(shop, line("DAY"))
    shop.night += DAY
    cut(shop, 0.5, TENTH)
    assert alerts(shop.next())
    reload(shop, TENTH)
    monkeypatch.setattr(detection, "_MOST_LOOKS", 1)
    assert after(shop) == UNCHECKED


def test_a_range_for_a_charts_marks_does_not_bind_its_other_slices(shop):
    floor = {"name": "floor", "type": "SLICE_DEVIATION", "min": 500}
    shop.folder.rules("alert_rules", {"built_in": True, "rules": [floor]})
    watch(shop, line("DAY", color="status"))
    cut(shop, 0.5, TENTH)
    assert alerts(shop.next())
    only_a_full_reload_mends(shop, TENTH)


@pytest.mark.parametrize("skipped", [0, 1])
def test_late_rows_neither_mend_a_charts_day_nor_hide_its_mend(shop, skipped):
    """Half of a day's rows come a night late, so a day that was halved grows to what a new day should show."""

    def load():
        arrived = f"day <= '{shop.night}' OR (TONIGHT AND n % 8 < 4)"
        shop.spoil(f"DELETE FROM gold.daily; INSERT INTO gold.daily FROM feed WHERE {arrived}")
        return alerts(shop.next())

    shop.show(line("DAY"), sql=LAST_DAYS.format(30))
    shop.night = date(2026, 3, 3)
    assert not [load() for _ in range(6)][-1]
    shop.night += DAY * skipped
    shop.spoil(f"UPDATE feed SET amount = amount / 2 WHERE {TENTH}")
    assert load() and not load()
    assert states(shop) == FLAGGED and "for 2026-03-10 now shows 4,650" in said(shop)[0][1]
    shop.spoil(f"UPDATE feed SET amount = amount * 2 WHERE {TENTH}")
    for but, state in [(NEVADA, FLAGGED), ("false", RIGHT)]:
        reload(shop, TENTH, but)
        shop.again()
        assert states(shop) == state


@CHARTS
def test_a_charts_whole_week(shop, color):
    week = "day BETWEEN '2026-03-16' AND '2026-03-22'"
    shop.show(line("WEEK", color=color), sql=f"{ALL_TIME} AND day >= '2026-02-23'")
    shop.night = date(2026, 3, 22)
    cut(shop, 0.2, week)
    assert alerts(shop.again())
    reload(shop, week, but=NEVADA)
    shop.next()
    shop.night = date(2026, 3, 29)
    only_a_full_reload_mends(shop, week)


def test_a_week_that_is_still_outside_its_band(shop):
    week = "day BETWEEN '2026-03-16' AND '2026-03-22'"
    shop.spoil("INSERT INTO gold.daily SELECT * REPLACE (day - 40 AS day) FROM feed")
    shop.show(line("WEEK"), sql=f"{ALL_TIME} AND day >= '2026-01-12'")
    shop.night = date(2026, 3, 22)
    cut(shop, 0.5, week)
    assert alerts(shop.again())
    cut(shop, 1.6, week)
    assert alerts(shop.next())
    shop.night = date(2026, 3, 29)
    assert after(shop) == FLAGGED and "now shows 52,080" in said(shop)[0][1]
    reload(shop, week)
    shop.again()
    assert states(shop) == RIGHT
