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
from dashboard_monitor_tests.detect.series import alert_nights, alerts, day, lived, recoveries, sliced, total
from dashboard_monitor_tests.detect.test_bands import month_to_date
from dashboard_monitor_tests.detect.test_lasting_faults import flat, orders, spoilt
from dashboard_monitor_tests.monitor import BILLED, Monitor

CLOSES, FIRSTS = [25, 53, 85, 115], [27, 55, 86, 116]
"""The last working days of January to April, and the firsts of February to May."""


def on_weekdays(values):
    return [value * (n % 7 < 5) for n, value in enumerate(values)]


def so_far(daily):
    return total(month_to_date(daily), opens=lambda night: night.replace(day=1))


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
    sums = [sum(daily[max(start for start in starts if start <= n) : n + 1]) for n in range(len(daily))]
    assert alert_nights(sliced(TX=sums, CA=[2 * each for each in sums]), since=last_start - 1) == flagged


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
    assert {flag.severity for flag in holiday} == {"info"}
    assert any("Texas Independence Day" in flag.message for flag in holiday)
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


@pytest.mark.parametrize(("factor", "flagged"), [(3, []), (1, [144])])
@pytest.mark.parametrize("is_declared", [False, True])
def test_a_close_is_due_on_the_last_working_day_of_a_month_that_ends_at_a_weekend(is_declared, factor, flagged):
    """March and April end on a working day, and May on a Sunday. Its weekends or the calendar say which counts."""
    values = spoilt(spoilt(flat(145), CLOSES, 3), [144], factor)
    calendar = [{"name": "close", "working_days": [-1], "expect": "higher"}] * is_declared
    assert alert_nights(total(values if is_declared else on_weekdays(values)), since=144, calendar=calendar) == flagged


@pytest.mark.parametrize("factor", [1, 3])
def test_a_close_that_was_missed_may_come_again_or_have_stopped(factor):
    values = spoilt(spoilt(flat(116), CLOSES[:2], 3), CLOSES[3:], factor)
    assert alert_nights(total(on_weekdays(values)), since=84) == [85]


@pytest.mark.parametrize("seed", range(3))
def test_a_close_that_a_noisy_total_lacked_is_no_news_when_it_comes_again(seed):
    counts, sums = orders(spoilt([400] * 145, [*CLOSES[:3], 144], 2), seed)
    for rows in (counts, sums):
        earlier = lived(rows[:116], since=115)
        assert rows is sums or [flag.date for flag in earlier] == [day(115)]
        earlier += lived(rows[:117], since=116, earlier=earlier)
        assert alert_nights(rows, since=144, earlier=earlier) == []


def test_a_close_that_is_due_is_missed_even_if_half_of_it_would_be_within_the_band():
    assert alert_nights(total(spoilt(flat(116, 0.08), CLOSES[:3], 1.8)), since=115) == [115]


def test_a_close_that_may_be_due_on_sunday_is_not_missed_on_friday():
    assert alert_nights(total(spoilt(flat(145), CLOSES, 3)), since=144) == []


@pytest.mark.parametrize("on_the_holiday", [0, 0.4, 1])
@pytest.mark.parametrize("on_friday", [2, 0])
def test_a_holiday_makes_up_for_no_fault_in_a_total_to_date(on_friday, on_the_holiday):
    daily = spoilt(spoilt(on_weekdays(flat(73)), [67], on_friday), [70], on_the_holiday)
    calendar = [{"name": "holiday", "dates": [day(70)]}]
    assert alert_nights(so_far(daily), since=66, calendar=calendar) == [67, 68, 69, 71, 72]
    assert recoveries(so_far(daily), since=66, calendar=calendar) == []


def test_a_mend_on_a_holiday_is_seen_the_night_after():
    daily = spoilt(on_weekdays(flat(73)), [70], 0)
    rows = [*so_far(spoilt(daily, [67], 2))[:70], *so_far(daily)[70:]]
    assert recoveries(rows, since=66, calendar=[{"name": "holiday", "dates": [day(70)]}]) == [71]


def test_a_new_month_does_not_show_that_the_last_was_mended():
    *_, end = lived(so_far(spoilt(flat(87), [83], 5)), since=83)
    assert (end.date, end.ending.kind) == (day(86), "retired") and "not seen to be mended" in end.ending.sentence


@pytest.mark.parametrize("missed", [range(82, 89), range(76, 107), range(76, 114)])
@pytest.mark.parametrize("factor", [1, 0.5])
def test_a_total_to_date_restarts_among_nights_that_did_not_run(missed, factor):
    *rows, last = (row for n, row in enumerate(so_far(flat(missed.stop + 1))) if n not in missed)
    assert bool(alerts([*rows, replace(last, value=last.value * factor)])) == (factor != 1)


def test_a_holiday_among_nights_that_did_not_run_is_no_shortfall():
    rows = [row for n, row in enumerate(so_far(spoilt(flat(73), [70], 0))) if n not in (70, 71)]
    assert alerts(rows) and not alerts(rows, calendar=[{"name": "holiday", "dates": [day(70)]}])


def test_a_weekday_total_to_date_that_is_first_seen_on_sunday_the_first_is_quiet():
    assert alert_nights(so_far(on_weekdays(flat(55)))[27:], since=27) == []


def test_a_close_is_no_news_after_one_whose_night_did_not_run():
    values = spoilt(flat(116), CLOSES, 3)
    assert not alerts(total([*values[:80], *[...] * 10, *values[90:]]))


def test_a_total_to_date_stays_flagged_into_a_new_month_while_its_days_are_wrong():
    daily = spoilt(flat(89, 0.1), range(83, 86), 2)
    daily[86:88] = 1500, 1500
    days = [replace(row, series=row.series._replace(entity="widget:day")) for row in total(daily)]
    found = [each for each in lived([*so_far(daily), *days], since=83) if each.since and each.series != days[0].series]
    assert [each.date for each in found if each.tripped][:5] == [day(n) for n in range(83, 88)]
