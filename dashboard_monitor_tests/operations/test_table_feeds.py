"""The days in a dashboard's tables show the stops that its datasets' own columns cannot."""

from collections import defaultdict
from datetime import date, timedelta

import pytest

from dashboard_monitor.collect import feeds as collector
from dashboard_monitor.ledger.feeds import Arrival, read_feeds
from dashboard_monitor.ledger.suppressions import save_suppression
from dashboard_monitor.model.feeds import usual_gap
from dashboard_monitor.operations.feeds.schedule import Schedule
from dashboard_monitor.operations.health import assess
from dashboard_monitor.project.rules import Suppression
from dashboard_monitor.queries.feeds import tables_of
from dashboard_monitor.queries.sources import Source
from dashboard_monitor_tests.builders import board, data, tile
from dashboard_monitor_tests.monitor import Monitor
from dashboard_monitor_tests.operations.test_banner import settle, told
from dashboard_monitor_tests.operations.test_stopped_feeds import march, stops

AVERAGE = tile("AVG(amount)")
MONDAYS = "isodow(day) = 1"


def load(folder, day, **tables):
    """Each table has the rows of the days for which its condition holds that night."""
    days = f"SELECT DATE '{march(day)}' AS night, night - n::INT AS day FROM range({day + 150}) AS days(n)"
    loads = (
        f"CREATE OR REPLACE TABLE gold.{name} AS SELECT 5 AS amount, 'TX' AS state, day FROM ({days}) WHERE {where}"
        for name, where in tables.items()
    )
    folder.sql(f"CREATE SCHEMA IF NOT EXISTS gold; {'; '.join(loads)}")


def night(folder, day, **settings):
    settle(folder, march(day), **settings)
    Monitor(folder, march(day)).again()
    return stops(folder, march(day))


def test_a_stop_is_seen_whatever_the_schedule_and_whatever_the_dataset_shows(empty_folder):
    tables = {
        "steady": "TRUE",
        "stops": "day <= '2026-03-11'",
        "at_once": "day <= '2026-03-02'",
        "weekly": MONDAYS,
        "weekly_stops": f"{MONDAYS} AND day <= '2026-03-02'",
        "no_weekend_loads": "day <= night - GREATEST(isodow(night) - 5, 0)::INT",
        "thrice_a_week": "isodow(day) IN (1, 3, 5)",
        "archive": "day < '2026-02-01'",
        "keeps_a_week": "day BETWEEN '2026-02-24' AND '2026-03-02'",
        "snapshot": "day = LEAST(night, '2026-03-11')",
        "monthly": "dayofmonth(day) = 1",
        "lookup": "day IN ('2025-11-03', '2025-12-24', '2026-01-02', '2026-01-05', '2026-02-01')",
    }
    datasets = {name: f"SELECT * FROM gold.{name}" for name in tables} | {
        "no date": "SELECT amount FROM gold.stops",
        "tenant": "SELECT * FROM gold.stops WHERE state = __aibi_external_value",
        "joined": "SELECT a.*, b.last FROM gold.steady a, (SELECT MAX(day) AS last FROM gold.stops) b",
        "looked up": "SELECT a.* FROM gold.steady a WHERE state IN (SELECT state FROM gold.lookup)",
        "filled in": "SELECT a.day, b.amount FROM gold.steady a LEFT JOIN gold.stops b USING (day)",
        "with its archive": "SELECT * FROM gold.steady UNION ALL SELECT * FROM gold.archive",
        "of a snapshot": "SELECT amount FROM gold.snapshot",
        "campaign": "SELECT amount FROM gold.stops WHERE day BETWEEN '2026-03-01' AND '2026-03-11'",
    }
    folder, found = empty_folder, defaultdict(list)
    for name, sql in datasets.items():
        folder.dashboard(board(data(sql), AVERAGE), name)
    for day in range(2, 17):
        load(folder, day, **tables)
        for each in night(folder, day, viewers={"texas": {"external_value": "TX"}}):
            found[each.subject].append(day)
    assert found == {
        **{name: [13, 14, 15, 16] for name in ("stops", "snapshot")},
        **{name: [14, 15, 16] for name in ("no date", "tenant", "joined", "filled in", "of a snapshot")},
        **{name: list(range(5, 17)) for name in ("at_once", "archive", "keeps_a_week")},
        "weekly_stops": list(range(11, 17)),
    }


def test_a_stop_just_after_a_backfill_is_stale_until_it_is_suppressed(empty_folder):
    folder = empty_folder
    folder.dashboard(board(data("SELECT amount FROM gold.orders WHERE day < current_date()"), AVERAGE))
    load(folder, 2, orders="TRUE")
    settle(folder, march(2))
    Monitor(folder, march(2)).backfill(10)
    assert [bool(night(folder, day)) for day in (2, 3, 4, 5)] == [False, False, False, True]
    (stop,) = stops(folder, march(5))
    assert stop.message.startswith(
        "The rows of gold.orders, which the dataset d reads, end on 2026-03-02, going by its column day. "
        "Its days are at most 1 day apart, and no load has been seen yet."
    )
    assert told(folder)[0].endswith("some figures may be out of date. Some of the data ends on 2 March 2026.")
    retired = Suppression(name="retired", reason="Retired", owner="ops", scope={"dataset": "d", "column": "day"})
    save_suppression(folder.ledger, retired, author="ops", based_on=0)
    assert stops(folder, march(5)) == []


def test_a_stop_outlasts_the_days_that_are_read_and_ends_when_the_column_goes(empty_folder):
    folder = empty_folder
    folder.dashboard(board(data("SELECT amount FROM gold.orders"), AVERAGE))
    load(folder, 2, orders="TRUE")
    assert [bool(night(folder, day)) for day in (2, 100, 200)] == [False, True, True]
    folder.sql("ALTER TABLE gold.orders DROP COLUMN day")
    assert night(folder, 201) == []


def test_a_column_that_is_retired_is_no_stop_though_some_nights_never_ran(empty_folder):
    folder = empty_folder
    folder.dashboard(board(data("SELECT amount FROM gold.orders"), AVERAGE))
    for day in (2, 3, 6, 9, 12):
        load(folder, day, orders="TRUE")
        folder.sql("CREATE OR REPLACE TABLE gold.orders AS SELECT *, LEAST(day, '2026-03-03') AS old FROM gold.orders")
        assert night(folder, day) == []


def test_a_dashboard_is_not_right_if_the_days_of_its_table_could_not_be_read(empty_folder, monkeypatch):
    folder = empty_folder
    folder.dashboard(board(data("SELECT amount FROM gold.orders"), AVERAGE))
    load(folder, 2, orders="TRUE")
    monkeypatch.setattr(collector, "days_statement", lambda *_: "SELECT 0, raise_error('Out of memory')")
    night(folder, 2)
    health = assess(folder.project, folder.ledger, march(2))
    assert health.dashboards[0].state == "not_evaluated"
    assert any("the days on which gold.orders has rows could not be read" in each.message for each in health.concerns)
    night(folder, 3, profile={"feeds": False})
    assert assess(folder.project, folder.ledger, march(3)).dashboards[0].state == "right"


def test_every_date_column_is_read_but_those_that_are_hidden(empty_folder):
    folder = empty_folder
    folder.dashboard(board(data("SELECT amount FROM gold.`odd orders`"), AVERAGE))
    odd = "uuid() AS id, TIME '01:00' AS at, 'a'::ENUM('a') AS kind, 1::HUGEINT AS big, '1'::JSON AS j, '1'::BIT AS b"
    dates = """DATE '2026-03-01' AS born, DATE '2026-03-01' AS "it's `due`", TIMESTAMPTZ '2026-03-02 23:00Z' AS paid"""
    folder.sql(f'CREATE SCHEMA gold; CREATE TABLE gold."odd orders" AS SELECT 5 AS amount, {odd}, {dates}')
    night(folder, 2, profile={"hide_values": ["born"]})
    assert assess(folder.project, folder.ledger, march(2)).dashboards[0].state == "right"
    assert read_feeds(folder.ledger, march(2)) == {
        "feed:gold.odd orders": {
            "it's `due`": [Arrival(march(2), march(1), None)],
            "paid": [Arrival(march(2), march(2), None)],
        }
    }


def test_a_table_is_read_once_and_as_it_is_spelled():
    sql = "SELECT * FROM gold.Orders JOIN GOLD.orders USING (id) JOIN delta.`/Volumes/Sales` USING (id)"
    relations = {table.relation for table in set(tables_of(Source(sql)))}
    assert len(relations) == 2 and "`delta`.`/Volumes/Sales`" in relations


def stale_nights(has_rows, comes_on, last=200):
    """Counted from 1 January. `comes_on` gives the night on which a day's rows are loaded, or None."""
    first, arrivals, stale = date(2026, 1, 1), {}, []
    for step in range(last):
        tonight = first + timedelta(step)
        recent = (tonight - timedelta(back) for back in range(130))
        days = [day for day in recent if has_rows(day) and (comes_on(day) or date.max) <= tonight]
        arrivals.setdefault(max(days), Arrival(tonight, max(days), usual_gap(days)))
        schedule = Schedule(list(arrivals.values())[-21:], lambda _: False)
        stale += [tonight] if schedule.is_a_feed and schedule.has_stopped(tonight, tonight) else []
    return stale


def next_monday(day):
    return day + timedelta(7 - day.weekday())


@pytest.mark.parametrize(
    ("has_rows", "comes_on", "first_stale"),
    [
        (lambda day: True, lambda day: day, date(2026, 5, 3)),
        (lambda day: True, lambda day: day + timedelta(4), date(2026, 5, 7)),
        (lambda day: day.weekday() < 5, lambda day: day, date(2026, 5, 5)),
        (lambda day: day.weekday() == 6, next_monday, date(2026, 5, 6)),
        (lambda day: day.toordinal() % 14 == 1, lambda day: day, date(2026, 5, 14)),
        (lambda day: day.day == 1, lambda day: day + timedelta(33 + day.month % 3), date(2026, 6, 12)),
    ],
)
def test_a_feed_is_stale_only_once_it_has_missed_its_schedule(has_rows, comes_on, first_stale):
    stale = stale_nights(has_rows, lambda day: comes_on(day) if day < date(2026, 5, 1) else None, last=170)
    assert stale == [first_stale + timedelta(step) for step in range((date(2026, 6, 20) - first_stale).days)]


def test_a_weekly_load_of_daily_rows_is_learned_from_its_first():
    assert stale_nights(lambda day: True, next_monday) == [date(2026, 1, 4)]


def test_one_old_week_does_not_end_a_stop():
    def comes_on(day):
        return day if day < date(2026, 3, 9) else date(2026, 4, 1) if day == date(2026, 3, 9) else None

    assert stale_nights(lambda day: day.weekday() == 0, comes_on, last=100)[-31:] == [
        date(2026, 3, 11) + timedelta(step) for step in range(31)
    ]
