"""What the method promises of noisy, thin and many series."""

from dataclasses import replace

import numpy as np
import pytest
from pydantic import ValidationError

from dashboard_monitor.detect.detectors import detect
from dashboard_monitor.engines.opening import reading
from dashboard_monitor.project.rules import Band, Rule
from dashboard_monitor_tests.detect.series import alert_nights, alerts, day, examine, lived, recoveries, sliced, total
from dashboard_monitor_tests.detect.test_lasting_faults import flat, rolling, spoilt


def lognormal(nights, sigma, seed=1):
    return list(100 * np.random.default_rng(seed).lognormal(0, sigma, nights))


def named(rows, name):
    return [replace(row, series=row.series._replace(entity=f"widget:{name}")) for row in rows]


def test_a_slice_that_orders_twice_a_month_is_news_neither_way():
    seldom = [(40 * n, 1 + n % 3) if n % 15 == 0 else None for n in range(80)]
    assert alert_nights(sliced(home=[(100_000, 900 + n % 5) for n in range(80)], abroad=seldom), since=58) == []


@pytest.mark.parametrize(("rows_a_day", "is_missed"), [(2, False), (15, True)])
def test_a_slice_is_missed_if_its_rows_would_not_all_stay_away_by_chance(rows_a_day, is_missed):
    counts = np.random.default_rng(1).poisson(rows_a_day, 56)
    west = [(10.0 * count, count) if count else None for count in counts]
    found = alerts(sliced(east=[(500, 50)] * 57, west=[*west, None]))
    assert ("west" in {flag.slice for flag in found}) == is_missed


def test_a_band_widens_with_the_crowd_and_narrows_with_the_budget():
    def high(tiles, false_alerts_a_month=1):
        examination = examine([row for n in range(tiles) for row in named(total(flat(50, 0.05)), n)])
        night = examination.night
        night.rulebook = replace(night.rulebook, false_alerts_a_month=false_alerts_a_month)
        return examination.judgement.expectation.limits(Band())[2][0]

    assert high(1) < high(30, 10) < high(30) < high(30, 0.1)


def test_a_narrow_width_still_narrows_the_band():
    rows = total([*flat(50, 0.05), 1130])
    rule = {"name": "band", "type": "ANOMALY"}
    assert [bool(alerts(rows, rules=[rule | {"band": {"width": width}}])) for width in (1.5, 3.5)] == [True, False]


def test_noise_in_many_slices_is_quiet():
    chance = np.random.default_rng(1)
    counts = {f"s{rank}": chance.poisson(200 / rank, 80) for rank in range(1, 60)}
    cells = {s: [(chance.lognormal(3, 1, n).sum(), n) if n else None for n in nightly] for s, nightly in counts.items()}
    rows = sliced(**cells)
    assert sum(any(flag.severity != "info" for flag in detect(examine(rows, day(n)))) for n in range(65, 80)) <= 1


def test_a_noisy_average_that_triples_is_held_to_its_end():
    values = spoilt(lognormal(75, 0.35), range(56, 70), 3)
    nights = alert_nights(total(values, "ratio"), since=56)
    assert nights == list(range(nights[0], nights[-1] + 1)) and nights[0] < 63 and nights[-1] in (69, 70)


@pytest.mark.parametrize(("scope", "flagged"), [({}, {"day"}), ({"widget": "w"}, {"day", "week"})])
def test_a_rolling_total_does_not_repeat_its_daily_tile(scope, flagged):
    daily = spoilt(flat(62), [50], 3)
    week, days = named(rolling(daily, 7), "week"), named(total(daily[6:], opens=lambda night: night), "day")
    rules = [{"name": "band", "type": "ANOMALY", "band": {}, "scope": scope}]
    assert {flag.series.entity[7:] for flag in alerts([*week, *days], day(44), rules=rules)} == flagged
    assert scope or alert_nights([*week, *days], since=43, rules=rules) == [44]


def test_an_exception_for_a_daily_tile_leaves_its_rolling_total_watched():
    daily = spoilt(flat(62), [50], 3)
    days = named(total(daily[6:], opens=lambda night: night), "day")
    days = [replace(each, definition=replace(each.definition, id="", widget="day")) for each in days]
    band = {"name": "band", "type": "ANOMALY", "band": {}}
    falls = band | {"name": "falls", "direction": "down", "scope": {"widget": "day"}, "overrides": ["band"]}
    found = alerts([*named(rolling(daily, 7), "week"), *days], day(44), rules=[band, falls])
    assert [flag.series.entity for flag in found] == ["widget:week"]


def test_a_rolling_total_that_departs_from_its_days_is_flagged():
    week, days = named(rolling(flat(57), 7), "week"), named(total(flat(57)[6:], opens=lambda night: night), "day")
    week[-1] = replace(week[-1], value=5000)
    assert [flag.series.entity for flag in alerts([*week, *days])] == ["widget:week"]


@pytest.mark.parametrize(("direction", "flagged", "back"), [("down", [34, 35, 38], [36, 39]), ("up", [31], [32])])
def test_a_one_sided_band(direction, flagged, back):
    rows = total([*[100] * 31, 200, 100, 100, 50, 50, 100, 100, None, 100], "ratio")
    rules = [{"name": "one-sided", "type": "ANOMALY", "direction": direction, "band": {}}]
    assert (alert_nights(rows, since=30, rules=rules), recoveries(rows, since=30, rules=rules)) == (flagged, back)


FALLS = [{"name": "falls", "type": "ANOMALY", "direction": "down", "band": {}}]


def test_a_fall_that_turns_into_a_leap_has_not_recovered():
    _, end = lived(total([*flat(40), 500, 100_000]), since=40, rules=FALLS)
    assert end.ending.kind == "retired" and "It is not back" in end.ending.sentence


@pytest.mark.parametrize(("after", "is_flagged"), [(1, False), (0.5, True)])
def test_the_way_back_from_an_unwatched_rise_is_no_fall(after, is_flagged):
    values = spoilt(spoilt(flat(105, 0.05), range(63, 78), 3), range(78, 105), after)
    assert bool(alert_nights(total(values), since=63, rules=FALLS)) == is_flagged


def test_a_one_sided_threshold():
    rules = [{"name": "falls", "type": "ANOMALY", "direction": "down", "threshold": 10}]
    assert alert_nights(total([100, 200, 200, 150]), rules=rules) == [3]


def test_a_range_takes_no_direction():
    with pytest.raises(ValidationError, match="takes a direction"):
        Rule(name="range", type="ANOMALY", max=1, direction="up")


def test_a_doubled_load_shows_in_its_pairs_though_rows_repeat_anyway(monitor):
    monitor.show(sql="SELECT day, n % 300 AS n FROM gold.daily WHERE day = current_date() - 1")
    monitor.spoil("DELETE FROM gold.daily WHERE n >= 330 + 60 * (dayofyear(day) % 2)")
    monitor.backfill(12)
    monitor.spoil("INSERT INTO gold.daily FROM gold.daily WHERE TONIGHT")
    (flag,) = (flag for flag in monitor.next() if flag.watch == "duplicates")
    assert flag.value == 100 and "ran twice" in flag.cause
    with reading(monitor.folder.project) as warehouse:
        assert warehouse.query(flag.sql) == [(100,)]


def events(text):
    return [replace(night, weight=night.value) for night in total([float(each) for each in text], "count")]


@pytest.mark.parametrize(
    "nights",
    ["0" * 24, "011" + "0" * 18 + "20001000", "00000100101000000000002000000002000", "01101110100000103001012"],
)
def test_a_tile_of_rare_events_is_no_news_when_it_has_none(nights):
    assert alert_nights(events(nights), 1) == []


@pytest.mark.parametrize("nights", ["0" * 24 + "9", "1" * 14 + "0", "1000000" * 5 + "0"])
def test_a_count_that_breaks_a_long_habit_is_news(nights):
    assert alert_nights(events(nights), 1) == [len(nights) - 1]
