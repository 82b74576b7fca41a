"""Distinct counts and highest and lowest values to date, which move less and less as their period goes on."""

from datetime import date, timedelta

import pytest

from dashboard_monitor_tests.builders import board, data, tile
from dashboard_monitor_tests.night.test_endings import alerts
from dashboard_monitor_tests.night.test_young_data import WINDOWS, backfill

VISITS = """
CREATE OR REPLACE TABLE gold.daily AS
SELECT day, d * 1000 + n AS order_id, n % 8 AS branch, hash(d, n) % 400 AS customer, hash(n, d, 1) % 5000 AS visitor,
  ['TX', 'CA', 'NV', 'NY'][(customer // 2 % 4 + 1)::INT] AS state
FROM (SELECT d, DATE '2025-12-01' + d::INT AS day FROM range(160) AS days(d)), range(400) AS rows(n)
WHERE n < (280 + hash(d) % 40) * CASE WHEN dayofweek(day) IN (0, 6) THEN {weekend} ELSE 1 END
"""
"""About 300 orders a day. All 8 branches come on each, 210 of the 400 customers do, and few of the 5,000 visitors."""
COLUMNS = ("branch", "customer", "visitor", "order_id")
EXTREMES = {"highest": "MAX(amount)", "lowest": "MIN(amount)", "top price": "MAX(price)"}


def so_far(period):
    return f"day >= date_trunc('{period}', current_date() - 1) AND day < current_date()"


def show(monitor, period, weekend=1):
    monitor.folder.sql(VISITS.format(weekend=weekend))
    tiles = [tile(f"COUNT(DISTINCT {column})", column, where=so_far(period)) for column in COLUMNS]
    monitor.folder.dashboard(board(data("SELECT * FROM gold.daily"), *tiles))


def on_tiles(found):
    return [(night, name) for night, name in found if name.startswith((*COLUMNS, *EXTREMES))]


@pytest.mark.parametrize(
    ("period", "first", "last", "weekend"),
    [
        ("WEEK", date(2026, 3, 4), date(2026, 4, 1), 1),
        ("WEEK", date(2026, 3, 4), date(2026, 4, 1), 0.3),
        ("MONTH", date(2026, 2, 10), date(2026, 4, 6), 1),
        ("MONTH", date(2026, 2, 10), date(2026, 4, 6), 0.3),
        ("QUARTER", date(2026, 3, 15), date(2026, 4, 12), 1),
    ],
)
def test_clean_data_raises_no_alert_at_a_first_restart_or_a_later_one(monitor, period, first, last, weekend):
    show(monitor, period, weekend)
    assert on_tiles(backfill(monitor, first, last)) == []


@pytest.mark.parametrize(
    ("period", "first", "night", "since"),
    [
        ("WEEK", date(2026, 3, 4), date(2026, 3, 23), date(2026, 3, 23)),
        ("WEEK", date(2026, 3, 4), date(2026, 3, 19), date(2026, 3, 16)),
        ("MONTH", date(2026, 2, 24), date(2026, 4, 1), date(2026, 4, 1)),
        ("QUARTER", date(2026, 3, 4), date(2026, 3, 19), date(2026, 1, 1)),
    ],
)
def test_losing_half_of_them_is_flagged_until_they_are_back(monitor, period, first, night, since):
    show(monitor, period)
    assert on_tiles(backfill(monitor, first, night - timedelta(days=1))) == []
    monitor.spoil(f"DELETE FROM gold.daily WHERE day >= '{since}' AND customer % 2 = 0")
    monitor.spoil("UPDATE gold.daily SET branch = branch % 4")
    for _ in range(2):
        assert alerts(monitor.next()) >= set(COLUMNS)
    show(monitor, period)
    assert alerts(monitor.next()) & set(COLUMNS) == set()


def show_extremes(monitor, period):
    show(monitor, period)
    monitor.folder.sql(
        "CREATE OR REPLACE TABLE gold.daily AS SELECT day, state, 10.0 + order_id % 5 AS price, "
        "100 * pow((1 + hash(order_id) % 99999) / (1 + hash(order_id, 1) % 99999), 0.25) AS amount FROM gold.daily"
    )
    tiles = [tile(formula, name, where=so_far(period)) for name, formula in EXTREMES.items()]
    monitor.folder.dashboard(board(data("SELECT * FROM gold.daily"), *tiles))


@pytest.mark.parametrize(("period", "first"), [("WEEK", date(2026, 3, 8)), ("MONTH", date(2026, 3, 10))])
def test_nor_does_a_highest_or_lowest_value_that_is_beaten_or_starts_again(monitor, period, first):
    show_extremes(monitor, period)
    assert on_tiles(backfill(monitor, first, date(2026, 4, 8))) == []


@pytest.mark.parametrize(
    ("change", "wrong"),
    [
        ("amount = amount * 0.8", {"highest"}),
        ("amount = amount * 1.2", {"lowest"}),
        ("amount = amount * 100 WHERE TONIGHT", {"highest"}),
        ("price = price * 1.5 WHERE TONIGHT", {"top price"}),
    ],
)
def test_a_record_that_is_undone_or_beaten_beyond_belief_is_flagged(monitor, change, wrong):
    show_extremes(monitor, "MONTH")
    assert on_tiles(backfill(monitor, date(2026, 3, 6), date(2026, 3, 19))) == []
    monitor.spoil(f"UPDATE gold.daily SET {change}")
    assert alerts(monitor.next()) & set(EXTREMES) == wrong


def test_a_period_that_begins_on_a_closed_day_may_be_blank(monitor):
    show_extremes(monitor, "MONTH")
    monitor.folder.sql("DELETE FROM gold.daily WHERE dayofweek(day) IN (0, 6)")
    assert on_tiles(backfill(monitor, date(2026, 2, 10), date(2026, 3, 4))) == []


def test_a_period_whose_first_rows_do_not_come_is_flagged(monitor):
    show(monitor, "WEEK")
    backfill(monitor, date(2026, 3, 4), date(2026, 3, 22))
    monitor.spoil("DELETE FROM gold.daily WHERE TONIGHT")
    assert alerts(monitor.next()) >= set(COLUMNS)


def show_new_data(monitor, first, *formulas):
    """Returns the tiles' names. The data begins on `first`, and its highest amount is beaten on the next two days."""
    monitor.folder.sql(VISITS.format(weekend=0.4))
    monitor.folder.sql(
        "CREATE OR REPLACE TABLE gold.daily AS SELECT *, hash(order_id) % 99999 / 1000 "
        f"+ 1 + 50 * least(day - DATE '{first}', 2) AS amount FROM gold.daily WHERE day >= '{first}'"
    )
    windows = {name: WINDOWS[name] for name in ("week", "month", "last_7")}
    tiles = [tile(each, f"{name} {each}", where=where) for each in formulas for name, where in windows.items()]
    monitor.folder.dashboard(board(data("SELECT * FROM gold.daily"), *tiles))
    return {each["name"] for each in tiles}


@pytest.mark.parametrize("first", [date(2026, 3, 5), date(2026, 3, 6), date(2026, 3, 24)])
def test_distinct_counts_of_new_data_raise_no_alert(monitor, first):
    show_new_data(monitor, first, "COUNT(DISTINCT customer)", "COUNT(DISTINCT visitor)")
    assert backfill(monitor, first, first + timedelta(days=14)) == []


def test_a_record_that_is_beaten_on_its_first_nights_is_no_total(monitor):
    show_new_data(monitor, date(2026, 3, 5), "MAX(amount)")
    found = backfill(monitor, date(2026, 3, 5), date(2026, 3, 12))
    assert [name for _, name in found if not name.startswith("last_7")] == []


def test_new_data_that_loses_its_rows_is_flagged_on_a_weekday_that_it_has_not_seen(monitor):
    names = show_new_data(monitor, date(2026, 3, 3), "COUNT(DISTINCT customer)", "MAX(amount)", "AVG(amount)")
    backfill(monitor, date(2026, 3, 3), date(2026, 3, 3))
    monitor.spoil("DELETE FROM gold.daily")
    assert alerts(monitor.next()) >= names


def test_the_highest_of_a_running_total_is_still_a_total(monitor):
    monitor.show(
        tile("MAX(running)", "running", where=so_far("MONTH")),
        sql="SELECT day, 1000 * day(day) AS running FROM gold.daily WHERE n < 50",
    )
    assert backfill(monitor, date(2026, 3, 1), date(2026, 3, 12)) == []
    monitor.spoil("DELETE FROM gold.daily WHERE TONIGHT")
    assert "running" in alerts(monitor.next())
