"""Data that is younger than the windows that show it."""

from datetime import date, timedelta

import pytest

from dashboard_monitor_tests.builders import board, data, line, tile
from dashboard_monitor_tests.monitor import YESTERDAY
from dashboard_monitor_tests.night.test_endings import alerts, cut

OPENS = {
    "week": "date_trunc('WEEK', current_date() - 1)",
    "month": "date_trunc('MONTH', current_date() - 1)",
    "year": "date_trunc('YEAR', current_date() - 1)",
    "last_7": "current_date() - 7",
    "last_30": "current_date() - 30",
}
WINDOWS = {name: f"day >= {opens} AND day < current_date()" for name, opens in OPENS.items()}
WINDOWS["ever"] = "day < current_date()"
FRIDAY, LAST = date(2026, 2, 20), date(2026, 3, 31)


def show(monitor, *, filtered=False):
    """Each window is a dataset's own, or else a filter on one dataset of all rows."""
    if filtered:
        tiles = [tile("SUM(amount)", name, where=where) for name, where in WINDOWS.items()]
        monitor.folder.dashboard(board(data("SELECT * FROM gold.daily"), *tiles, line("MONTH")))
        return
    datasets = [data(f"SELECT * FROM gold.daily WHERE {where}", name=name) for name, where in WINDOWS.items()]
    formulas = {"": "SUM(amount)", " mean": "AVG(amount)"}
    tiles = [tile(formula, name + suffix, on=name) for name in WINDOWS for suffix, formula in formulas.items()]
    never_grows = tile("COUNT(DISTINCT state)", "states", on="last_7")
    monitor.folder.dashboard(board(datasets, *tiles, never_grows))


def backfill(monitor, first, last):
    """Returns the night and the name of each flag that alerts."""
    monitor.night = last
    monitor.backfill((last - first).days + 1)
    return sorted((str(flag.date), flag.name) for flag in monitor.folder.flags() if flag.severity != "info")


@pytest.mark.parametrize(
    ("begins", "unwatched", "filtered"),
    [
        (FRIDAY, 0, False),
        (FRIDAY, 0, True),
        (FRIDAY, 12, True),
        (date(2026, 2, 28), 0, False),
        (date(2026, 3, 1), 0, False),
    ],
)
def test_clean_data_raises_no_alert_while_windows_fill_or_once_they_are_full(monitor, begins, unwatched, filtered):
    monitor.folder.sql(f"DELETE FROM gold.daily WHERE day < '{begins}'")
    show(monitor, filtered=filtered)
    assert backfill(monitor, begins + timedelta(days=unwatched), LAST) == []


@pytest.mark.parametrize(("monday", "flagged"), [(1, set()), (10, set(WINDOWS))])
def test_the_monday_after_a_first_friday_and_a_quiet_weekend(monitor, monday, flagged):
    monitor.folder.sql("DELETE FROM gold.daily WHERE dayofweek(day) IN (0, 6) AND n >= 100")
    cut(monitor, monday, "day = '2026-02-23'")
    show(monitor, filtered=True)
    assert {name for _, name in backfill(monitor, FRIDAY, date(2026, 2, 23))} & set(WINDOWS) == flagged


def test_the_first_observed_nights_raise_none_either(monitor):
    show(monitor)
    monitor.night = FRIDAY - timedelta(days=1)
    assert [alerts(monitor.next()) for _ in range(3)] == [set()] * 3


@pytest.mark.parametrize(
    ("night", "factor", "wrong"), [(1, 3, WINDOWS), (4, 10, WINDOWS), (17, 0.5, ["last_30", "year"])]
)
def test_a_fault_in_those_weeks_is_flagged(monitor, night, factor, wrong):
    show(monitor, filtered=True)
    spoilt = FRIDAY + timedelta(days=night)
    cut(monitor, factor, f"day = '{spoilt}'")
    found = backfill(monitor, FRIDAY, spoilt)
    assert {night for night, _ in found} == {str(spoilt)}
    assert {name for _, name in found} >= set(wrong)


def test_old_data_that_doubles_on_the_second_night_is_flagged(monitor):
    show(monitor)
    backfill(monitor, date(2026, 3, 24), date(2026, 3, 24))
    monitor.spoil("INSERT INTO gold.daily SELECT * FROM gold.daily")
    assert alerts(monitor.next()) >= {"month", "year", "last_7", "last_30", "ever"}


def test_young_data_that_loses_its_first_days_is_flagged(monitor):
    show(monitor)
    assert backfill(monitor, FRIDAY, date(2026, 3, 9)) == []
    monitor.spoil("DELETE FROM gold.daily WHERE day < '2026-02-23'")
    assert alerts(monitor.next()) >= {"year", "last_30", "ever"}


def show_each_kind(monitor, sql=YESTERDAY, where=None):
    formulas = {"sum": "SUM(amount)", "mean": "AVG(amount)", "lost": "COUNT_IF(status = 'lost')"}
    monitor.folder.dashboard(board(data(sql), *(tile(each, name, where=where) for name, each in formulas.items())))


@pytest.mark.parametrize(("early", "filtered"), [(4, False), (4, True), (35, False)])
def test_a_backfill_may_begin_before_the_data(monitor, early, filtered):
    show(monitor, filtered=filtered)
    assert backfill(monitor, FRIDAY - timedelta(days=early), date(2026, 3, 3)) == []


@pytest.mark.parametrize("observed", [0, 2])
def test_the_first_rows_begin_the_learning_and_a_blank_after_them_is_flagged(monitor, observed):
    monitor.folder.sql("DELETE FROM gold.daily WHERE day < '2026-02-24' OR day = '2026-02-26'")
    show_each_kind(monitor)
    assert backfill(monitor, date(2026, 2, 10), date(2026, 2, 23) - timedelta(days=observed)) == []
    for _ in range(observed):
        monitor.next()
    assert [alerts(monitor.next()) & {"sum", "mean"} for _ in range(3)] == [set(), set(), {"sum", "mean"}]


def test_a_table_that_is_still_empty_on_an_observed_night_is_flagged(monitor):
    monitor.folder.sql("DELETE FROM gold.daily")
    show_each_kind(monitor)
    assert backfill(monitor, date(2026, 2, 19), date(2026, 3, 4)) == []
    assert alerts(monitor.next()) >= {"sum", "mean"}


def test_a_count_that_was_always_zero_among_other_rows_is_flagged_when_it_is_not(monitor):
    show_each_kind(monitor, "SELECT * FROM gold.daily", "day = current_date() - 1")
    assert backfill(monitor, date(2026, 2, 16), date(2026, 3, 4)) == []
    monitor.spoil("UPDATE gold.daily SET status = 'lost' WHERE TONIGHT AND n < 9")
    assert "lost" in alerts(monitor.next())


def test_so_is_one_whose_dataset_was_observed_to_be_empty_for_ten_nights(monitor):
    monitor.show(tile("COUNT(*)", "lost"), sql=f"{YESTERDAY} AND status = 'lost'")
    assert not any(alerts(monitor.next()) for _ in range(10))
    monitor.spoil("UPDATE gold.daily SET status = 'lost' WHERE TONIGHT AND n < 9")
    assert "lost" in alerts(monitor.next())
