"""A mend can be overwritten by a later load, so the day is watched for a while."""

from datetime import date, timedelta

import pytest

from dashboard_monitor.detect import day_watch
from dashboard_monitor.errors import EngineError
from dashboard_monitor.ledger.rules import save_rule
from dashboard_monitor.night import detection
from dashboard_monitor.project.rules import Rule
from dashboard_monitor_tests.builders import board, data, line
from dashboard_monitor_tests.monitor import BILLED, YESTERDAY
from dashboard_monitor_tests.night.test_endings import accept, alerts, cut, loud
from dashboard_monitor_tests.night.test_flagged_days import (
    ALL_TIME,
    FLAGGED,
    LAST_DAYS,
    RIGHT,
    UNCHECKED,
    WINDOW,
    after,
    said,
    spoil,
    start,
    states,
)
from dashboard_monitor_tests.night.test_mends import CLAIMS, WIDE, load
from dashboard_monitor_tests.night.test_partial_reloads import NEVADA, TENTH, reload

STEADY = data(LAST_DAYS.format(12).replace("*", "COUNT(DISTINCT state) AS amount"), name="window")
"""It covers the day, and neither its tile nor its profile notices what is wrong there."""


def mend(shop, *, at_once=False):
    shop.folder.dashboard(board([data(YESTERDAY), STEADY], BILLED, WINDOW))
    shop.backfill(12)
    cut(shop, 0.5, TENTH)
    assert alerts(shop.next())
    incident = loud(shop)[0].id
    reload(shop, TENTH)
    if at_once:
        assert not alerts(shop.again()) and not alerts(shop.again())
    assert after(shop) == RIGHT
    return incident


@pytest.mark.parametrize(
    ("slip", "shows"),
    [
        (f"UPDATE gold.daily SET amount = amount / 2 WHERE {TENTH}", "shows 4,650"),
        (f"INSERT INTO gold.daily FROM feed WHERE {TENTH}", "shows 18,600"),
        (f"DELETE FROM gold.daily WHERE {TENTH}", "has no rows"),
        (f"DELETE FROM gold.daily WHERE {TENTH} AND {NEVADA}", "shows 9,000, but state NV has no rows"),
        (f"UPDATE gold.daily SET state = 'TX' WHERE {TENTH} AND {NEVADA}", "shows 9,300, but state NV has no rows"),
    ],
)
def test_a_day_that_is_spoilt_again_counts_until_it_is_mended_again(shop, slip, shows):
    mend(shop)
    assert after(shop) == RIGHT
    shop.spoil(slip)
    assert after(shop) == FLAGGED
    assert f"Billed for 2026-03-10 now {shows}, after a mend on 2026-03-11." in said(shop)[0][1]
    assert after(shop) != RIGHT
    reload(shop, TENTH)
    assert after(shop) == RIGHT


def test_a_flag_that_a_rerun_withdrew_for_a_change_of_rule_leaves_no_day(shop):
    shop.folder.dashboard(board([data(YESTERDAY), STEADY], BILLED, WINDOW))
    cap = Rule(name="cap", type="ANOMALY", scope={"widget": "Billed"}, max=5000)
    save_rule(shop.folder.ledger, cap, author="finance", based_on=0)
    assert alerts(shop.next())
    save_rule(shop.folder.ledger, cap.model_copy(update={"max": 50_000}), author="finance", based_on=1)
    assert not alerts(shop.again())
    cut(shop, 1.01, TENTH)
    assert after(shop) == RIGHT


@pytest.mark.parametrize(("at_once", "night"), [(False, "2026-03-11"), (True, "2026-03-10")])
def test_it_counts_however_soon_it_was_mended_and_can_be_accepted(shop, at_once, night):
    incident = mend(shop, at_once=at_once)
    cut(shop, 0.5, TENTH)
    assert after(shop) == FLAGGED and f"after a mend on {night}." in said(shop)[0][1]
    assert after(shop) == FLAGGED
    assert accept(shop, incident).code == 0 and after(shop) == RIGHT


def test_a_charts_day_is_watched_too(monitor):
    start(monitor, "SELECT 1 AS amount", ALL_TIME, line("DAY"))
    spoil(monitor, factor=2)
    monitor.next()
    assert states(monitor) == RIGHT
    spoil(monitor)
    monitor.next()
    assert states(monitor) == FLAGGED


@pytest.mark.parametrize(
    "change",
    [f"UPDATE gold.daily SET amount = amount * 1.01 WHERE {TENTH}", "DELETE FROM gold.daily WHERE day <= '2026-03-10'"],
)
def test_a_small_correction_or_the_expiry_of_old_rows_undoes_no_mend(shop, change):
    mend(shop)
    shop.spoil(change)
    shop.next()
    assert not said(shop)


def test_late_rows_undo_no_mend(shop):
    shop.folder.dashboard(board([data(YESTERDAY), WIDE], BILLED, CLAIMS, WINDOW))
    shop.night = date(2026, 3, 4)
    assert not [load(shop) for _ in range(5)][-1]
    assert load(shop, but="TONIGHT AND state = 'TX'")
    for _ in range(3):
        load(shop)
    assert states(shop) == RIGHT
    shop.spoil("INSERT INTO feed FROM feed WHERE n < 20 AND day <= '2026-03-11'")
    assert not load(shop) and states(shop) == RIGHT


def test_a_mend_costs_its_total_and_its_slices_each_night_while_it_is_watched(shop, asked, monkeypatch):
    monkeypatch.setattr(day_watch, "_MENDS_WATCHED_FOR", timedelta(days=2))
    mend(shop)
    asked.clear()
    assert after(shop, 4) == RIGHT and asked == [date(2026, 3, 10)] * 2 * 2


def test_mending_one_tile_must_not_spoil_another_that_was_mended_before(shop, monkeypatch):
    monkeypatch.setattr(day_watch, "_MENDS_WATCHED_FOR", timedelta(0))
    shop.folder.dashboard(board([data(YESTERDAY), STEADY], BILLED, CLAIMS, WINDOW))
    shop.backfill(12)
    shop.spoil(f"DELETE FROM gold.daily WHERE {TENTH} AND n % 2 = 0")
    assert alerts(shop.next())
    cut(shop, 2, TENTH)
    assert after(shop) == FLAGGED
    reload(shop, TENTH)
    cut(shop, 2, TENTH)
    assert after(shop) == FLAGGED and "Billed for 2026-03-10 now shows 18,600" in said(shop)[0][1]


def out_of_reach(*_):
    raise EngineError("The warehouse is stopping.")


@pytest.mark.parametrize("miss", [("_ask", out_of_reach), ("_MOST_LOOKS_AT_MENDS", 0), ("_MOST_LOOKS_AT_MENDS", 1)])
@pytest.mark.parametrize(("factor", "in_the_end"), [(1, RIGHT), (0.5, FLAGGED)])
def test_a_mend_that_could_not_be_watched_is_not_right(shop, monkeypatch, miss, factor, in_the_end):
    mend(shop)
    cut(shop, factor, TENTH)
    with monkeypatch.context() as patched:
        patched.setattr(detection, *miss)
        assert after(shop) == UNCHECKED
    assert "2026-03-10 has not been checked again" in said(shop)[0][1]
    assert after(shop) == in_the_end


def test_rows_that_have_gone_are_not_taken_to_have_expired_when_older_days_could_not_be_read(shop, monkeypatch):
    mend(shop)
    shop.spoil(f"DELETE FROM gold.daily WHERE {TENTH}")
    ask = detection._ask
    monkeypatch.setattr(detection, "_ask", lambda *given: (ask if given[-1].day == 10 else out_of_reach)(*given))
    assert after(shop) == UNCHECKED


@pytest.mark.parametrize(("factor", "in_the_end"), [(1, RIGHT), (0.5, FLAGGED)])
def test_a_day_is_watched_though_the_look_of_the_rerun_that_mended_it_failed(shop, monkeypatch, factor, in_the_end):
    shop.folder.dashboard(board([data(YESTERDAY), STEADY], BILLED, WINDOW))
    shop.backfill(12)
    cut(shop, 0.5, TENTH)
    assert alerts(shop.next())
    reload(shop, TENTH)
    with monkeypatch.context() as patched:
        patched.setattr(detection, "_ask", out_of_reach)
        assert not alerts(shop.again()) and states(shop) == RIGHT
    cut(shop, factor, TENTH)
    assert after(shop) == in_the_end


def test_unmended_days_do_not_use_up_the_statements_of_mends(shop, monkeypatch):
    mend(shop)
    monkeypatch.setattr(detection, "_MOST_LOOKS", 0)
    cut(shop, 0.5, TENTH)
    assert after(shop) == FLAGGED
