"""A business's own calendar is no anomaly, and hides none."""

from dataclasses import replace
from datetime import date

import pandas as pd
import pytest
from pydantic import TypeAdapter, ValidationError

from dashboard_monitor.model.periods import Period
from dashboard_monitor.operations.holidays import country_that_explains
from dashboard_monitor.project.calendars import Country, WorkingDays
from dashboard_monitor.project.folder import load_project
from dashboard_monitor.project.rules import SpecialDays
from dashboard_monitor_tests.builders import board, data, tile
from dashboard_monitor_tests.detect.series import alert_nights, alerts, day, sliced, total
from dashboard_monitor_tests.detect.test_bands import month_to_date
from dashboard_monitor_tests.detect.test_lasting_faults import flat, spoilt
from dashboard_monitor_tests.monitor import BILLED, Monitor

CLOSES, FIRSTS = [25, 53, 85, 115], [27, 55, 86, 116]
"""The last working days of January to April, and the firsts of February to May."""


@pytest.mark.parametrize("big_days", [CLOSES, FIRSTS])
def test_a_monthly_rhythm_is_learned_from_two_months_and_then_missed(big_days):
    values = spoilt(spoilt(flat(118), big_days[:2], 1.8), big_days[2:3], 2)
    assert alert_nights(total(values), since=84) == big_days[3:]


def test_two_storms_a_month_apart_are_no_rhythm():
    assert not alerts(total(spoilt(spoilt(flat(87), [27], 0.2), [55], 0.7)))


@pytest.mark.parametrize("form", ["sum", "other"])
@pytest.mark.parametrize(("factor", "flagged"), [(1, []), (30, [86])])
def test_a_period_that_is_named_by_its_first_day(form, factor, flagged):
    rows = total(month_to_date(spoilt(flat(87), [86], factor))[27:], form)
    rows = [
        replace(row, date=day(n + 27), period=Period(*[day(n + 27).replace(day=1)] * 2)) for n, row in enumerate(rows)
    ]
    assert alert_nights(rows, since=84) == flagged


@pytest.mark.parametrize(("last_start", "flagged"), [(91, []), (80, [80])])
def test_a_fiscal_period_restarts_quietly_but_only_when_it_is_complete(last_start, flagged):
    daily, starts = flat(last_start + 1), [0, 28, 56, last_start]
    so_far = [sum(daily[max(start for start in starts if start <= n) : n + 1]) for n in range(len(daily))]
    assert alert_nights(sliced(TX=so_far, CA=[2 * each for each in so_far]), since=last_start - 1) == flagged


def test_a_dataset_of_months_gains_one_quietly(monitor):
    monitor.spoil("INSERT INTO gold.daily SELECT * REPLACE (day - 120 AS day) FROM gold.daily WHERE n < 50")
    monitor.spoil("UPDATE gold.daily SET day = day + 6")
    months = (
        "SELECT trunc(day, 'MM') AS month, SUM(amount) AS amount FROM gold.daily WHERE day < current_date() GROUP BY 1"
    )
    monitor.show(sql=months)
    monitor.night = date(2026, 3, 31)
    monitor.backfill(14)
    assert [flag.message for flag in monitor.next() if flag.severity != "info"] == []


def test_working_days_skip_weekends_and_holidays():
    last = SpecialDays(name="close", working_days=[-1])
    may = [date(2021, 5, number) for number in range(1, 32)]
    assert [each.day for each in may if last.includes(each)] == [31]
    assert [each.day for each in may if last.includes(each, WorkingDays("US"))] == [28]


@pytest.mark.parametrize("country", ["Narnia", "US-ZZ"])
def test_an_unknown_country_is_refused(country):
    with pytest.raises(ValidationError, match="such as US or US-TX"):
        TypeAdapter(Country).validate_python(country)


def test_a_public_holiday_only_informs(monitor):
    monitor.folder.configure(holidays="US-TX")
    monitor.show(BILLED)
    monitor.night = date(2026, 3, 1)
    monitor.backfill(10)
    monitor.spoil("UPDATE gold.daily SET amount = 1 WHERE day IN ('2026-03-02', '2026-03-03')")
    holiday, next_day = monitor.next(), monitor.next()
    assert {flag.severity for flag in holiday} == {"info"} and "Texas Independence Day" in holiday[0].message
    assert "high" in {flag.severity for flag in next_day}


@pytest.mark.parametrize(
    ("odd", "country"),
    [(["05-26", "07-04", "09-01", "08-12"], "US"), (["04-18", "05-05", "08-25"], "GB"), (["03-04", "07-04"], None)],
)
def test_a_country_is_suggested_when_its_holidays_are_the_odd_days(odd, country):
    days = list(pd.date_range("2025-03-01", "2025-10-01").date)
    assert country_that_explains({date.fromisoformat(f"2025-{each}") for each in odd}, days) == country


def test_init_and_status_suggest_holidays(empty_folder, command):
    folder = empty_folder
    folder.sql("""
        CREATE SCHEMA gold;
        CREATE TABLE gold.daily AS
        SELECT DATE '2025-10-25' + d::INT AS day, 1 AS amount FROM range(90) AS t(d), range(50);
        DELETE FROM gold.daily WHERE day IN ('2025-11-11', '2025-11-27', '2025-12-25')
    """)
    file = folder.dashboard(board(data("SELECT * FROM gold.daily WHERE day = current_date() - 1"), tile("SUM(amount)")))
    assert (
        "Holidays: US" in command("init", folder.root / "new", file, "--duckdb", folder.root / "warehouse.duckdb").out
    )
    assert load_project(folder.root / "new").settings.holidays == "US"
    Monitor(folder, date(2025, 12, 25)).backfill(60)
    assert "Set `holidays: US`" in str(folder("status", "--json").json)
