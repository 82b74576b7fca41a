import random
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from dashboard_monitor.sql.bounds import ends_at_clock
from dashboard_monitor.sql.clock import pin, resolve
from dashboard_monitor.sql.syntax import parse

NEW_YORK = ZoneInfo("America/New_York")
NOW = datetime(2026, 3, 31, 6, 30, 15, tzinfo=NEW_YORK)


@pytest.mark.parametrize(
    ("relative", "edge", "moment"),
    [
        ("now", "end", "2026-03-31 06:30:15"),
        ("now-1M", "start", "2026-02-28 06:30:15"),
        ("now-1M/M", "end", "2026-02-28 23:59:59.999999"),
        ("now-90m/h", "start", "2026-03-31 05:00:00"),
        ("now/w", "start", "2026-03-30 00:00:00"),
        ("now+1d/Q", "start", "2026-04-01 00:00:00"),
        ("now-1y/y", "end", "2025-12-31 23:59:59.999999"),
    ],
)
def test_relative_dates(relative, edge, moment):
    assert str(resolve(relative, edge, NOW)) == moment


def test_hours_elapse_and_days_follow_the_calendar_when_the_clocks_change():
    after_the_change = datetime(2026, 3, 8, 12, tzinfo=NEW_YORK)
    assert resolve("now-24h", "start", after_the_change) == datetime(2026, 3, 7, 11)
    assert resolve("now-1d", "start", after_the_change) == datetime(2026, 3, 7, 12)


def test_calendar_units_tile_time_with_no_gap_or_overlap():
    rng = random.Random(3)
    for _ in range(2000):
        zone = ZoneInfo(rng.choice(["UTC", "America/New_York", "Australia/Lord_Howe", "America/Santiago"]))
        now = datetime.fromtimestamp(rng.randrange(1_600_000_000, 1_900_000_000), zone)
        unit, back = rng.choice("dwMQy"), rng.randrange(40)
        assert resolve(f"now/{unit}", "start", now) <= now.replace(tzinfo=None) <= resolve(f"now/{unit}", "end", now)
        end_before = resolve(f"now-{back + 1}{unit}/{unit}", "end", now)
        assert resolve(f"now-{back}{unit}/{unit}", "start", now) - end_before == timedelta(microseconds=1)


def test_only_readings_of_the_clock_are_pinned():
    sql = "SELECT current_date, NOW (), t.current_date, 'now()', `current_date`, now, unix_timestamp(x) -- now()"
    assert pin(sql, NOW) == (
        "SELECT DATE '2026-03-31', TIMESTAMP '2026-03-31 06:30:15', t.current_date, 'now()', `current_date`, now, "
        "unix_timestamp(x) -- now()"
    )


@pytest.mark.parametrize(
    ("condition", "ends"),
    [
        ("d < current_date()", True),
        ("current_date() - 1 = d", True),
        ("d BETWEEN '2020-01-01' AND RELATIVE_DATE('now-1d/d', 'end')", True),
        ("d >= current_date() - 7", False),
        ("d BETWEEN now() - INTERVAL 1 DAY AND '2030-01-01'", False),
        ("datediff(current_date(), d) <= 7", False),
        ("NOT (d < current_date())", False),
        ("d < '2026-01-01'", False),
    ],
)
def test_whether_rows_end_at_the_clock(condition, ends):
    assert ends_at_clock(parse(f"SELECT * FROM t WHERE {condition}")) is ends
