"""What last year showed is expected again, and what was wrong with it is not."""

from dataclasses import replace
from datetime import date, datetime, timedelta

import pytest

from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.model.decisions import Acceptance
from dashboard_monitor.model.observations import Standing
from dashboard_monitor.night.retention import forget_old_nights
from dashboard_monitor.project.calendars import WorkingDays, anniversaries
from dashboard_monitor_tests.builders import line
from dashboard_monitor_tests.detect.series import MONDAY, TILE, alert_nights, alerts, day, flags, lived, sliced, total
from dashboard_monitor_tests.detect.test_calendars import on_weekdays, so_far
from dashboard_monitor_tests.detect.test_lasting_faults import ONLY_BANDS, flat, spoilt
from dashboard_monitor_tests.monitor import BILLED

THEN = 71
"""Tuesday 17 March 2026."""
BY_WEEKDAY, BY_DATE = THEN + 364, THEN + 365


def night(text):
    return (date.fromisoformat(text) - MONDAY).days


def business(last, odd, noise=0.01):
    """It grows by a fifth a year. `odd` has a factor for some of its nights."""
    return [value * 1.2 ** (n / 365) * odd.get(n, 1) for n, value in enumerate(flat(last + 1, noise))]


def alerted(values, since=BY_WEEKDAY - 1, **settings):
    return alert_nights(total(values), since, **ONLY_BANDS, **settings)


def flagged_on(rows, *nights):
    return [flag for n in nights for flag in alerts(rows, day(n), **ONLY_BANDS)]


def acceptance(one_off):
    signed = {"author": "ann", "reason": "It was real", "made_at": datetime.min}
    return Acceptance(series=TILE, since=day(THEN), until=day(THEN), one_off=one_off, **signed)


@pytest.mark.parametrize("again", [BY_WEEKDAY, BY_DATE])
@pytest.mark.parametrize("factor", [3, 0.3, 0])
def test_an_odd_day_is_no_news_a_year_later(factor, again):
    assert alerted(business(BY_DATE + 2, {again: factor})) == [again]
    assert alerted(business(BY_DATE + 2, {THEN: factor, again: factor})) == []


def test_it_excuses_no_other_day():
    assert alerted(business(BY_DATE + 2, {THEN: 0.3, BY_DATE + 2: 0.3})) == [BY_DATE + 2]


@pytest.mark.parametrize(("usual", "fault"), [(3, 2), (3, 0.5), (3, 0), (0.3, 2), (0.3, 0.5), (0.3, 0)])
def test_a_fault_on_a_yearly_day_is_caught(usual, fault):
    assert alerted(business(BY_WEEKDAY, {THEN: usual, BY_WEEKDAY: usual * fault})) == [BY_WEEKDAY]


def test_a_sunday_of_last_year_excuses_no_monday():
    assert alerted(spoilt(on_weekdays(flat(BY_WEEKDAY)), [BY_WEEKDAY - 1], 0)) == [BY_WEEKDAY - 1]


def test_a_peak_that_does_not_come_is_flagged_on_its_last_chance():
    flag, end = lived(total(business(BY_DATE + 2, {THEN: 3})), BY_WEEKDAY - 1, **ONLY_BANDS)
    assert (flag.date, flag.expected) == (day(BY_DATE), pytest.approx(3 * flag.value, rel=0.05))
    assert flag.message.endswith("A yearly peak was due by now, as on 2026-03-17.")
    assert (end.date, end.tripped, end.ending) == (day(BY_DATE + 1), False, None)


@pytest.mark.parametrize("odd", [{THEN: 0.3}, {THEN - 28: 3, THEN: 3}], ids=["a dip", "a monthly peak"])
def test_only_a_peak_that_stood_alone_is_missed(odd):
    assert alerted(business(BY_DATE + 1, odd)) == []


def test_a_peak_is_not_missed_if_it_may_have_come_on_a_night_that_did_not_run():
    values = business(BY_DATE, {THEN: 3})
    assert alerted([*values[:BY_WEEKDAY], ..., values[BY_DATE]]) == []


@pytest.mark.parametrize(("first", "flagged"), [({THEN: 3}, [THEN + 728]), ({}, [])])
def test_the_year_before_says_whether_a_peak_recurs_and_on_which_day(first, flagged):
    assert alerted(business(THEN + 731, first | {BY_WEEKDAY: 3}), THEN + 727) == flagged


@pytest.mark.parametrize("shift", [-2, 0, 2])
@pytest.mark.parametrize("factor", [2, 0.5])
def test_a_season_turns_quietly_within_days_of_when_it_did(factor, shift):
    last, since = BY_WEEKDAY + 12, BY_WEEKDAY - 3
    then, now = dict.fromkeys(range(THEN, THEN + 90), factor), dict.fromkeys(range(BY_WEEKDAY + shift, 999), factor)
    assert alerted(business(BY_WEEKDAY + 2, now), since)[0] == BY_WEEKDAY + shift
    assert alerted(business(last, then | now), since) == []


@pytest.mark.parametrize("noise", [0.01, 0.08])
def test_a_slow_fall_is_a_leak_unless_last_year_had_it(noise):
    then, now = ({start + n: 0.98**n for n in range(60)} for start in (THEN, BY_WEEKDAY))
    assert alerted(business(BY_WEEKDAY + 28, now, noise), BY_WEEKDAY + 20)
    assert alerted(business(BY_WEEKDAY + 28, then | now, noise), BY_WEEKDAY + 20) == []


def test_a_total_to_date_and_a_slice_have_their_years():
    values = business(BY_DATE + 1, {THEN: 3, BY_WEEKDAY: 3})
    for rows in (so_far(values), sliced(TX=values, CA=flat(len(values)))):
        assert alert_nights(rows, BY_WEEKDAY) == []
        assert alert_nights([row for row in rows if row.date > day(200)], BY_WEEKDAY)[0] == BY_WEEKDAY


@pytest.mark.parametrize(
    ("standing", "accepted", "flagged"),
    [
        (Standing.OBSERVED, [], [BY_WEEKDAY]),
        (Standing.OBSERVED, [acceptance(one_off=True)], [BY_WEEKDAY]),
        (Standing.OBSERVED, [acceptance(one_off=False)], []),
        (Standing.HELD, [], [BY_WEEKDAY]),
        (Standing.RECONSTRUCTED, [], []),
        (Standing.RECONSTRUCTED, [acceptance(one_off=True)], [BY_WEEKDAY]),
    ],
)
def test_a_fault_of_last_year_excuses_nothing(standing, accepted, flagged):
    rows = total(business(BY_WEEKDAY, {THEN: 2, BY_WEEKDAY: 2}))
    earlier = flagged_on(rows, THEN)
    rows[THEN] = replace(rows[THEN], standing=standing)
    assert alert_nights(rows, BY_WEEKDAY, earlier=earlier, accepted=accepted, **ONLY_BANDS) == flagged


def test_a_fault_of_last_year_is_not_missed():
    rows = total(business(BY_DATE, {THEN: 2}))
    assert alert_nights(rows, BY_WEEKDAY, earlier=flagged_on(rows, THEN), **ONLY_BANDS) == []


@pytest.mark.parametrize(("first", "flagged"), [(3, []), (1, [THEN + 728])])
def test_an_incident_that_came_in_both_years_is_a_rhythm(first, flagged):
    rows = total(business(THEN + 728, {THEN: first, BY_WEEKDAY: 3, THEN + 728: 3}))
    earlier = flagged_on(rows[200:], BY_WEEKDAY) + flagged_on(rows, THEN)
    assert alert_nights(rows, THEN + 728, earlier=earlier, **ONLY_BANDS) == flagged


def test_a_peak_does_not_pass_for_the_mend_of_a_fault():
    halved = dict.fromkeys([BY_WEEKDAY - 2, BY_WEEKDAY - 1], 0.5)
    found = lived(total(business(BY_WEEKDAY, {THEN: 2} | halved)), BY_WEEKDAY - 2, **ONLY_BANDS)
    assert [each.tripped for each in found] == [True, True]


def test_the_days_around_a_holiday_move_with_it():
    """Good Friday is on 3 April and then on 26 March, and the Thursday before it is busy."""
    then, now = night("2026-04-02"), night("2027-03-25")
    values = business(now, {then: 2, now: 2})
    assert (alerted(values, now), alerted(values, now, holidays="GB")) == ([now], [])
    assert alerted(business(now, {then: 2, now: 2})[:now] + flat(1), now, holidays="GB") == [now]


@pytest.mark.parametrize(("factor", "severities"), [(0.3, []), (0.03, ["high"]), (30, ["high"])])
def test_a_holiday_is_judged_by_last_years(factor, severities):
    then, now = night("2026-04-03"), night("2027-03-26")
    rows = total(business(now, {then: 0.3, now: factor}))
    assert [flag.severity for flag in flags(rows, holidays="GB", **ONLY_BANDS)] == severities
    assert [flag.severity for flag in flags(rows[200:], holidays="GB", **ONLY_BANDS)] == ["info"]


@pytest.mark.parametrize(
    ("first", "later"),
    [
        ("2024-02-29", ["2025-02-27", None, None]),
        ("2023-11-23", [None, None, "2024-11-28"]),
        ("2023-11-24", ["2024-11-22", "2024-11-24", "2024-11-29"]),
    ],
)
def test_anniversaries(first, later):
    found = anniversaries(date.fromisoformat(first), 1, WorkingDays("US"))
    assert [each and str(each) for each in found] == later


def test_last_year_is_read_for_tiles_profiles_and_charts_with_no_more_statements(monitor, monkeypatch):
    def judged():
        reads.clear()
        return {flag.widget for flag in monitor.again(stages=[]) if flag.severity != "info"}, len(reads)

    monitor.spoil("""
        DELETE FROM gold.daily WHERE n >= 100;
        INSERT INTO gold.daily SELECT * REPLACE (n + 100 AS n) FROM gold.daily WHERE TONIGHT;
        INSERT INTO gold.daily SELECT * REPLACE (day - 364 AS day) FROM gold.daily
    """)
    monitor.show(BILLED, line("DAY"))
    monitor.night -= timedelta(days=363)
    monitor.backfill(9)
    monitor.night += timedelta(days=363)
    monitor.backfill(11)
    monitor.next()
    reads, read = [], Ledger.rows
    monkeypatch.setattr(Ledger, "rows", lambda *arguments: reads.append(arguments) or read(*arguments))
    flagged, statements = judged()
    assert flagged == set()

    forget_old_nights(monitor.folder.ledger, monitor.night, keep=150)
    flagged, without_last_year = judged()
    assert flagged == {"billed", "c", None} and statements <= without_last_year


def test_a_season_of_holidays_that_was_no_news_does_not_widen_the_band():
    holidays = {n: 0.3 for n in range(14) if n % 3}
    both_years = {start + n: factor for start in (THEN, BY_WEEKDAY) for n, factor in holidays.items()}
    later = BY_WEEKDAY + 55
    assert alerted(business(later, both_years | {later: 0.7}), later - 1) == [later]


@pytest.mark.parametrize("factor", [3, 0.3])
def test_an_odd_day_is_excused_only_once(factor):
    assert alerted(business(BY_DATE, dict.fromkeys((THEN, BY_WEEKDAY, BY_DATE), factor))) == [BY_DATE]


def test_two_odd_days_running_are_excused_twice():
    assert alerted(business(BY_DATE + 2, dict.fromkeys((THEN, THEN + 1, BY_WEEKDAY, BY_DATE), 0.3))) == []


def test_a_peak_is_due_although_another_came_some_weeks_before():
    assert alerted(business(BY_DATE, {THEN - 18: 2, THEN: 3, BY_DATE - 18: 2})) == [BY_DATE]


def test_last_year_does_not_excuse_a_missing_monthly_peak():
    last = night("2027-04-01")
    firsts = {n: 1.8 for n in range(last) if day(n).day == 1}
    assert alerted(business(last, firsts), last) == [last]
    assert alerted(business(last, firsts | {last: 1.8}), last) == []


def test_a_flag_on_a_yearly_day_says_what_last_year_would_show():
    values = business(BY_WEEKDAY, {THEN: 3, BY_WEEKDAY: 1.5})
    (flag,) = flagged_on(total(values), BY_WEEKDAY)
    remark, _, shown = flag.message.rpartition(" ")
    assert remark.endswith("A day like 2026-03-17 would now show about")
    assert float(shown.rstrip(".").replace(",", "")) == pytest.approx(2 * values[-1], rel=0.05)
