"""A reload can bring the flagged widgets back and still be wrong, in ways that only a dataset or a window shows."""

from datetime import date

import pytest

from dashboard_monitor.errors import EngineError
from dashboard_monitor.model.periods import DAY
from dashboard_monitor.night import detection
from dashboard_monitor_tests.builders import board, data, tile
from dashboard_monitor_tests.monitor import BILLED, YESTERDAY
from dashboard_monitor_tests.night.test_endings import alerts, cut, loud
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
from dashboard_monitor_tests.night.test_partial_reloads import ELEVENTH, TENTH, beside_a_window, reload

DISTINCT = "COUNT(DISTINCT n)"
LOAD_AGAIN = f"INSERT INTO gold.daily FROM feed WHERE {TENTH}"


def empty_the_tenth(shop):
    shop.spoil(f"DELETE FROM gold.daily WHERE {TENTH}")
    assert alerts(shop.next())


def test_the_dataset_of_that_day_must_be_sound(shop, monkeypatch):
    def unreachable(*_):
        raise EngineError("the warehouse has stopped")

    beside_a_window(shop, tile(DISTINCT))
    empty_the_tenth(shop)
    shop.next()
    for slip, objection in [
        (LOAD_AGAIN, "the row count of d is 1,550"),
        (f"UPDATE gold.daily SET memo = NULL WHERE {TENTH}", "the null rate of memo in d is 100%"),
        (f"UPDATE gold.daily SET amount = amount * 2 WHERE {TENTH}", "the mean of amount in d is 24"),
        (f"UPDATE gold.daily SET memo = NULL WHERE n < 500 AND day <= '{shop.night - DAY}'", "the null rate of memo"),
    ]:
        reload(shop, "true")
        shop.spoil(slip)
        shop.again()
        assert states(shop) == FLAGGED and f"now shows 775, but {objection}" in said(shop)[0][1]
    reload(shop, "true")
    shop.again()
    assert states(shop) == RIGHT
    monkeypatch.setattr(detection, "_reprofile", unreachable)
    shop.again()
    assert states(shop) == UNCHECKED


def test_values_that_are_filled_in_later_do_not_hide_a_mend(shop):
    def load():
        shop.spoil("UPDATE gold.daily SET memo = IF(TONIGHT, NULL, 'note'), status = IF(TONIGHT, 'open', 'paid')")
        return alerts(shop.next())

    shop.folder.dashboard(board([data(YESTERDAY), data(LAST_DAYS.format(12), name="window")], BILLED, WINDOW))
    shop.night = date(2026, 3, 6)
    assert not [load() for _ in range(3)][-1]
    cut(shop, 0.5, TENTH)
    assert load()
    cut(shop, 2, TENTH)
    assert not load() and states(shop) == RIGHT


@pytest.mark.parametrize("is_loaded_twice", [False, True])
def test_a_total_that_is_still_wrong_once_its_day_looks_mended_counts_by_itself(shop, is_loaded_twice):
    yesterday = tile(DISTINCT, where="day = current_date() - 1")
    shop.show(yesterday, BILLED, sql=f"{ALL_TIME} AND day >= '2026-02-21'")
    shop.backfill(14)
    empty_the_tenth(shop)
    shop.spoil(LOAD_AGAIN + (f"; {LOAD_AGAIN} AND n < 500" if is_loaded_twice else ""))
    assert not all(alerts(shop.next()) for _ in range(8)) and not any(each.is_open for each in loud(shop))
    assert states(shop) == (FLAGGED if is_loaded_twice else RIGHT)
    if is_loaded_twice:
        assert said(shop)[0][1].startswith("A day from 2026-02-21 to 2026-03-11 has not been mended")
        reload(shop, TENTH)
        shop.next()
        assert not said(shop)


@pytest.mark.parametrize("is_backfilled", [False, True])
@pytest.mark.parametrize(("seen", "missed"), [(10, 11), (11, 10)])
def test_a_fault_may_have_spoilt_the_day_of_a_skipped_night_beside_it(shop, seen, missed, is_backfilled):
    shop.night -= DAY
    beside_a_window(shop, BILLED)
    shop.next()
    cut(shop, 0.5, f"{TENTH} OR {ELEVENTH}")
    for night in (seen, 12):
        shop.night = date(2026, 3, night)
        shop.again()
    if is_backfilled:
        shop.night = date(2026, 3, missed)
        shop.backfill(1)
        shop.night = date(2026, 3, 12)
    reload(shop, f"day = '2026-03-{seen}'")
    assert after(shop) == FLAGGED
    assert f"but on 2026-03-{missed}, which no observed night judged, Billed shows 4,650" in said(shop)[0][1]
    reload(shop, "true")
    shop.again()
    assert states(shop) == RIGHT


@pytest.mark.parametrize(("is_dropped", "state"), [("false", RIGHT), ("day < '2026-03-11'", UNCHECKED)])
def test_a_record_that_is_mended_after_its_week_has_ended(shop, is_dropped, state):
    week = data(f"{ALL_TIME} AND day >= date_trunc('WEEK', current_date() - 1)")
    window = data(LAST_DAYS.format(12), name="window")
    shop.folder.dashboard(board([week, window], tile("MAX(amount)"), tile("MIN(amount)", "least", on="window")))
    shop.night = date(2026, 3, 13)
    shop.backfill(20)
    cut(shop, 100, "TONIGHT AND n = 0")
    assert all(alerts(shop.next()) for _ in range(2))
    shop.next()
    assert states(shop) == FLAGGED
    reload(shop, "day = '2026-03-14'")
    shop.spoil(f"DELETE FROM gold.daily WHERE {is_dropped}")
    shop.next()
    assert [kind for kind, _ in said(shop)] == ([] if state == RIGHT else ["not_evaluated"])
