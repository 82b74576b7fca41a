"""A banner never claims a later date than the data has."""

from datetime import date, timedelta

import pytest

from dashboard_monitor.gate.release import roll_back
from dashboard_monitor.sql.viewers import Viewer
from dashboard_monitor_tests.banners import banner
from dashboard_monitor_tests.builders import board, data, tile
from dashboard_monitor_tests.gate.conftest import MONDAY, THURSDAY, TUESDAY, WEDNESDAY, Lake
from dashboard_monitor_tests.monitor import Monitor
from dashboard_monitor_tests.operations.test_banner import RIGHT, UNDATED, settle, told

PART_STOPPED = (
    "Newer data was expected and has not come, so this shows the data as it stood on {} March 2026, "
    "and some figures may be out of date. Some of the data ends on {} March 2026."
)
NEWEST = "SELECT * FROM gold.orders WHERE day = (SELECT MAX(day) FROM gold.orders)"
YESTERDAY = "SELECT * FROM gold.orders WHERE day = current_date() - 1"
ORDERS, SHIPS = "SELECT * FROM gold.orders", "SELECT * FROM gold.ships"
GATED = {"gold.orders": {"sql": "SELECT * FROM silver.orders", "checks": [{"range": {"column": "amount", "min": 0}}]}}


def show(folder, *datasets):
    named = {f"d{place}": sql for place, sql in enumerate(datasets)}
    tiles = (tile("MAX(amount)", name, on=name, title=name) for name in named)
    folder.dashboard(board([data(sql, name=name) for name, sql in named.items()], *tiles))


def land(folder, table, last_day, amount=5):
    folder.sql(
        f"CREATE SCHEMA IF NOT EXISTS {table.split('.')[0]}; CREATE OR REPLACE TABLE {table} AS "
        f"SELECT DATE '{last_day}' - n::INT AS day, {amount} AS amount, 'TX' AS state "
        f"FROM range({(last_day - date(2026, 1, 1)).days + 1}) AS days(n)"
    )


def week(folder, **last_days):
    """From Monday to Thursday. Each table has rows up to the night, until its last day."""
    for night in (MONDAY, TUESDAY, WEDNESDAY, THURSDAY):
        for table, last_day in last_days.items():
            land(folder, f"gold.{table}", min(night, last_day))
        Monitor(folder, night).again()


def gated(folder, night, last_day, amount=5):
    settle(folder, night, tables=GATED)
    land(folder, "silver.orders", last_day, amount)
    Lake(folder).night(night)
    Monitor(folder, night).again()
    return told(folder)


@pytest.fixture
def folder(empty_folder):
    settle(empty_folder, THURSDAY)
    return empty_folder


def test_a_row_that_was_dated_in_the_future_gives_no_date_when_its_day_comes(folder):
    show(folder, ORDERS)
    for night in (MONDAY - timedelta(days=1), MONDAY, TUESDAY, WEDNESDAY, THURSDAY):
        land(folder, "gold.orders", min(night, MONDAY))
        if night > MONDAY:
            folder.sql(f"INSERT INTO gold.orders VALUES ('{THURSDAY}', 5, 'TX')")
        Monitor(folder, night).again()
    assert told(folder) == (UNDATED.format(12), None)


def test_a_feed_that_stops_keeps_its_date_until_it_starts_again(folder):
    show(folder, NEWEST)
    for night in (MONDAY, TUESDAY, WEDNESDAY):
        assert gated(folder, night, MONDAY) == (RIGHT.format(9), MONDAY)
    assert gated(folder, THURSDAY, THURSDAY) == (RIGHT.format(12), THURSDAY)


@pytest.mark.parametrize(
    "datasets",
    [
        pytest.param([NEWEST], id="newest day"),
        pytest.param([ORDERS, SHIPS], id="beside a feed that goes on"),
        pytest.param(["SELECT *, day + 2 AS due, day - 9000 AS born FROM gold.orders"], id="other dates"),
        pytest.param(["SELECT *, current_timestamp() AS loaded_at FROM gold.orders"], id="time of the load"),
        pytest.param(["SELECT CAST(day AS TIMESTAMP) + INTERVAL 23 HOURS AS t, amount FROM gold.orders"], id="times"),
        pytest.param([ORDERS, "SELECT MAX(amount) AS amount FROM gold.orders"], id="a total"),
        pytest.param([ORDERS, f"{ORDERS} WHERE day = current_date() - 8"], id="last week"),
        pytest.param([ORDERS, "SELECT TRUNC(day, 'MM') AS month, amount FROM gold.orders"], id="its months"),
    ],
)
def test_the_date_is_that_of_the_feed_that_ends_first(folder, datasets):
    show(folder, *datasets)
    week(folder, orders=TUESDAY, ships=THURSDAY)
    assert told(folder) == (RIGHT.format(10), TUESDAY)


@pytest.mark.parametrize(
    "columns",
    [
        pytest.param("1 AS n", id="no date"),
        pytest.param("TRUNC(day, 'MM') AS month", id="months"),
        pytest.param("day + 2 AS due", id="due dates that the nights catch up with"),
        pytest.param("day - 9000 AS born", id="dates of birth"),
        pytest.param("current_timestamp() AS loaded_at", id="time of the load"),
        pytest.param("IF(day = '2026-01-01', DATE '2062-01-01', day) AS day", id="a mistyped year"),
    ],
)
def test_no_date_is_claimed_where_no_column_gives_one(folder, columns):
    show(folder, f"SELECT amount, {columns} FROM gold.orders")
    week(folder, orders=TUESDAY)
    assert told(folder) == (UNDATED.format(12), None)


@pytest.mark.parametrize(
    "datasets",
    [[ORDERS, SHIPS], ["SELECT *, (SELECT MAX(day) FROM gold.ships) AS shipped FROM gold.orders"]],
    ids=["dataset", "column"],
)
def test_a_feed_does_not_speak_for_one_that_stopped_before_the_first_night(folder, datasets):
    show(folder, *datasets)
    week(folder, orders=THURSDAY, ships=MONDAY - timedelta(days=5))
    assert told(folder) == (PART_STOPPED.format(12, 4), None)


def test_a_feed_that_stops_is_told_beside_a_table_with_no_date(folder):
    show(folder, ORDERS, "SELECT amount, state FROM gold.ships")
    week(folder, orders=TUESDAY, ships=THURSDAY)
    assert told(folder) == (f"{UNDATED.format(12)} Some of the data ends on 10 March 2026.", None)


def test_a_feed_that_is_always_behind_gets_its_date_once_it_has_moved(folder):
    show(folder, NEWEST)
    assert gated(folder, WEDNESDAY, MONDAY) == (UNDATED.format(11), None)
    assert gated(folder, THURSDAY, TUESDAY) == (RIGHT.format(10), TUESDAY)


def test_rows_of_the_next_morning_do_not_move_the_date_past_the_night(folder):
    show(folder, ORDERS)
    assert gated(folder, MONDAY, TUESDAY) == (RIGHT.format(9), MONDAY)


@pytest.mark.parametrize(("last_day", "amount"), [(MONDAY, 5), (TUESDAY, -1)], ids=["a day off", "a hold"])
def test_an_empty_window_has_the_date_of_the_rows_that_it_moved_past(folder, last_day, amount):
    show(folder, YESTERDAY)
    gated(folder, MONDAY, MONDAY)
    sentence, day = gated(folder, TUESDAY, last_day, amount)
    assert "the data up to 9 March 2026" in sentence and day == MONDAY


def test_an_empty_window_over_a_table_outside_the_gate_has_no_date(folder):
    show(folder, YESTERDAY)
    week(folder, orders=TUESDAY)
    sentence, day = told(folder)
    assert "the data as it stood on 12 March 2026" in sentence and day is None


def test_the_date_of_rows_that_were_rolled_back_goes_with_them(folder):
    show(folder, ORDERS)
    for night in (MONDAY - timedelta(days=1), MONDAY, TUESDAY):
        gated(folder, night, min(night, MONDAY))
    gated(folder, WEDNESDAY, WEDNESDAY)
    roll_back(folder.project, "gold.orders", "ops", "A bad day")
    sentence, day = told(folder)
    assert "the data as it stood on 10 March 2026" in sentence and day is None
    Monitor(folder, WEDNESDAY).again()
    assert told(folder)[1] == MONDAY


def test_a_viewers_own_rows_do_not_get_the_date_of_anothers(folder):
    settle(folder, THURSDAY, viewers={"texas": {"external_value": "TX"}})
    show(folder, ORDERS, f"{ORDERS} WHERE state = __aibi_external_value")
    week(folder, orders=THURSDAY)
    told(folder)
    assert banner(folder, viewer=Viewer("texas", "TX")) == (UNDATED.format(12), None)
