"""A fault is flagged for as long as it lasts, and only its mend is a recovery."""

import random
from dataclasses import replace
from itertools import accumulate

import numpy as np
import pytest

from dashboard_monitor.model.observations import Standing
from dashboard_monitor_tests.detect.series import alert_nights, day, lived, recoveries, sliced, total
from dashboard_monitor_tests.detect.test_bands import month_to_date, weekly

ONLY_BANDS = {"rules": [{"name": "band", "type": "ANOMALY", "band": {}}]}


def flat(nights, noise=0.01, seed=7):
    chance = random.Random(seed)
    return [1000 * chance.gauss(1, noise) for _ in range(nights)]


def spoilt(values, nights, factor):
    return [value * factor if n in nights else value for n, value in enumerate(values)]


def rolling(daily, days):
    sums = [sum(daily[n : n + days]) for n in range(len(daily) - days + 1)]
    return total(sums, opens=lambda night: day((night - day(0)).days - days + 1))


def story(rows, **settings):
    """The nights that are flagged, and those that recover."""
    return alert_nights(rows, 28, **ONLY_BANDS | settings), recoveries(rows, 28, **ONLY_BANDS | settings)


@pytest.mark.parametrize("nights", [14, 70])
@pytest.mark.parametrize(
    "values",
    [flat(130), weekly(130), [value * 1.01**n for n, value in enumerate(weekly(130))]],
    ids=["flat", "weekly", "growing"],
)
def test_the_baseline_is_carried_through_a_fault_with_its_trend_and_rhythm(values, nights):
    fault = range(42, 42 + nights)
    assert story(total(spoilt(values, fault, 0.75)[: fault.stop + 10])) == (list(fault), [fault.stop])


def test_noise_does_not_carry_a_fault_back_into_the_band():
    values = [*flat(42, 0.05), 700, 830, 720, 840, 1000]
    assert story(total(values)) == ([42, 43, 44, 45], [46])


def test_a_threshold_compares_with_the_last_sound_value():
    rules = [{"name": "jump", "type": "ANOMALY", "threshold": 10}]
    assert story(total([*[100] * 30, 75, 75, 75, 100]), rules=rules) == ([30, 31, 32], [33])


def test_a_tile_that_is_still_blank_has_not_recovered():
    assert story(total([*flat(30), *[None] * 12, 1000], "ratio")) == (list(range(30, 42)), [42])


@pytest.mark.parametrize("form", ["count", "sum"])
def test_a_weekend_on_which_nothing_is_due_is_no_recovery(form):
    values = [round(value) * (n % 7 < 5) * (n not in range(39, 44)) for n, value in enumerate(flat(46))]
    assert story(total(values, form)) == ([39, 42, 43], [44])


def test_a_stalled_total_stays_flagged_through_a_weekend():
    daily = [value * (n % 7 < 5) * (n not in range(39, 44)) for n, value in enumerate(flat(46))]
    rows = total(list(accumulate(daily, initial=500_000))[1:], opens=lambda _: day(-500))
    assert story(rows) == ([39, 40, 41, 42, 43], [44])
    assert "but is still about 3,00" in lived(rows, 28, **ONLY_BANDS)[-1].message


@pytest.mark.parametrize("made_up", [45, 47])
def test_rows_that_are_made_up_for_raise_nothing(made_up):
    daily = flat(52)
    late = [0 if n in range(42, 45) else value + sum(daily[42:45]) * (n == made_up) for n, value in enumerate(daily)]
    rows = total(list(accumulate(late, initial=500_000))[1:], opens=lambda _: day(-500))
    assert story(rows) == ([42, 43, 44], [45])


def test_a_total_whose_past_is_wrong_is_flagged_although_it_grows_as_usual():
    running = list(accumulate(flat(52), initial=50_000))[1:]
    values = [value - 20_000 * (n in range(42, 49)) for n, value in enumerate(running)]
    assert story(total(values, opens=lambda _: day(-50))) == (list(range(42, 49)), [49])


def test_a_month_to_date_that_lacks_a_day_is_flagged_until_the_day_matters_little():
    values = month_to_date(spoilt(flat(90), [57], 0))  # the 3rd of March
    flagged, recovered = story(total(values, opens=lambda night: night.replace(day=1)))
    assert flagged == list(range(57, recovered[0])) and day(recovered[0]).day >= 24


def test_a_short_day_is_flagged_while_it_is_in_a_rolling_window():
    assert story(rolling(spoilt(weekly(70), [51], 0), 7)) == (list(range(45, 52)), [52])


def test_a_long_window_is_judged_by_its_step():
    flagged, recovered = story(rolling(spoilt(flat(110), [71], 0.5), 30))
    assert (flagged, recovered) == ([42, 43, 44], [45])


def test_a_slice_that_stops_is_named_in_a_rolling_window():
    chance = random.Random(3)
    rows_a_day = [round(chance.gauss(60, 60**0.5)) * (n < 75) for n in range(80)]
    west = [(100 * sum(rows_a_day[n : n + 30]), sum(rows_a_day[n : n + 30])) for n in range(51)]
    rows = sliced(west=west, east=[(3_000_000, 30_000)] * 51)
    rows = [replace(row, period=row.period._replace(first_day=day((row.date - day(0)).days - 29))) for row in rows]
    named = [(each.date - day(0)).days for each in lived(rows, 28) if each.slice == "west" and each.tripped]
    assert named and named == list(range(named[0], 51)) and named[0] in (46, 47, 48)


@pytest.mark.parametrize("rate", [0.99, 1.01, 0.995])
def test_a_slow_drift_is_flagged_and_stays_flagged(rate):
    values = [value * rate ** max(n - 60, 0) for n, value in enumerate(weekly(100))]
    flagged, recovered = story(total(values))
    assert 0.86 < rate ** (flagged[0] - 60) < 1.16
    assert (flagged, recovered) == (list(range(flagged[0], 100)), [])


@pytest.mark.parametrize("growth", [lambda n: 1.01**n, lambda n: 1 + 0.02 * n, lambda n: 1.005 ** min(n, 60)])
def test_steady_growth_is_quiet_and_so_is_its_levelling_off(growth):
    assert story(total([value * growth(n) for n, value in enumerate(weekly(110))])) == ([], [])


def test_a_backfill_adopts_a_level_that_has_held_for_three_weeks():
    rows = total(spoilt(weekly(100), range(42, 100), 2), standing=Standing.RECONSTRUCTED)
    *flags, adoption = lived(rows, 28, **ONLY_BANDS)
    assert [flag.date for flag in flags] == [day(n) for n in range(42, 63)]
    assert (adoption.ending.kind, adoption.since) == ("accepted", day(42))


@pytest.mark.parametrize("first", [0, 3, 5, 6])
@pytest.mark.parametrize("weekend", [0, 0.2])
def test_a_first_week_raises_no_alert_whichever_day_it_starts_on(first, weekend):
    values = [value * (weekend if n % 7 > 4 else 1) for n, value in enumerate(flat(first + 16))]
    assert alert_nights(total(values)[first:], first, **ONLY_BANDS) == []


def test_a_first_saturday_informs_of_a_fall_and_alerts_on_a_rise():
    (fall,), (rise,) = (lived(total([*flat(5), saturday]), 5, **ONLY_BANDS) for saturday in (0, 2000))
    assert (fall.severity, rise.severity) == ("info", "high")
    assert fall.message.endswith("This is its first Saturday.")


def test_a_blocking_rule_does_not_excuse_a_first_saturday():
    (flag,) = lived(total([*flat(5), 0]), 5, rules=[{"name": "hold", "type": "ANOMALY", "band": {}, "blocking": True}])
    assert (flag.severity, flag.blocking) == ("high", True)


def test_a_second_saturday_is_judged_by_the_first():
    assert alert_nights(total([*flat(12), 0]), **ONLY_BANDS) == [12]


def with_another(flagged, other):
    twin = [replace(row, series=row.series._replace(entity="widget:other")) for row in total(other)]
    return [*total(flagged), *twin]


def test_the_mend_of_a_series_that_the_fault_only_grazed_raises_nothing():
    fault = range(42, 56)
    rows = with_another(spoilt(flat(64), fault, 0.5), spoilt([1000] * 64, fault, 0.71))
    rules = [{"name": "band", "type": "ANOMALY", "band": {"min_percent": 30}}]
    assert story(rows, rules=rules) == (list(fault), [56])


def test_one_series_fault_does_not_blunt_anothers_band():
    rows = with_another(spoilt(weekly(52), range(42, 52), 0.5), spoilt(weekly(52), [50], 0.85))
    flags = [each for each in lived(rows, 28, **ONLY_BANDS) if each.series.entity == "widget:other" and each.tripped]
    assert [flag.date for flag in flags] == [day(50)]


@pytest.mark.parametrize("seed", range(3))
def test_a_noisy_slice_that_halves_is_named_within_four_nights(seed):
    states = {name: flat(50, 0.08, seed * 10 + n) for n, name in enumerate(["west", "east", "north", "south"])}
    states["west"] = spoilt(states["west"], range(42, 49), 0.5)
    found = [each for each in lived(sliced(**states), 28) if each.slice and each.type == "SLICE_DEVIATION"]
    nights = [(each.date - day(0)).days for each in found if each.tripped]
    assert {each.slice for each in found} == {"west"} and nights[0] <= 45 and nights == list(range(nights[0], 49))


def test_a_window_that_moves_back_as_a_fault_recovers_is_not_excused_without_a_look():
    daily, window = spoilt(flat(60), range(42, 50), 0.5), [30_000 + 6000 * (n >= 50) for n in range(60)]
    long = [replace(row, period=row.period._replace(first_day=day(-40), last_day=day(-10))) for row in total(window)]
    rows = [*total(daily), *(replace(row, series=row.series._replace(entity="widget:other")) for row in long)]
    assert story(rows) == (list(range(42, 60)), [50])


def test_a_total_is_not_back_while_the_slice_that_holds_its_fault_is_wrong():
    west = [*flat(42, 0.02), *[2000] * 4, 1000]
    east = [*flat(42, 0.15, seed=1), 1400, 1300, 400, 1000, 1000]
    rows = sliced(west=west, east=east)
    twin = [replace(row, series=row.series._replace(entity="widget:other")) for row in rows if not row.series.is_slice]
    found = [each for each in lived([*rows, *twin], 42) if each.type == "ANOMALY" and each.since]
    for entity in {each.series.entity for each in rows + twin}:
        assert [each.tripped for each in found if each.series.entity == entity] == [True] * 4 + [False]


@pytest.mark.parametrize(("loss_a_night", "is_flagged"), [(0, False), (0.015, True)])
def test_a_leak_shows_in_a_count_whose_only_noise_is_chance(loss_a_night, is_flagged):
    def ends_flagged(seed):
        counts = np.random.default_rng(seed).poisson([260 * (1 - loss_a_night * max(n - 70, 0)) for n in range(100)])
        return 99 in alert_nights(total(counts.tolist(), "count"), 70, **ONLY_BANDS)

    assert [ends_flagged(seed) for seed in range(3)] == [is_flagged] * 3


def orders(rows_a_day, seed):
    """A weekday business's count and total, with rows that arrive at random and amounts that are lognormal."""
    chance = np.random.default_rng(seed)
    counts = chance.poisson([rows * (n % 7 < 5) for n, rows in enumerate(rows_a_day)]).tolist()
    sums = total([float(chance.lognormal(3, 1, count).sum()) for count in counts])
    return [
        [replace(row, weight=count) for row, count in zip(rows, counts, strict=True)]
        for rows in (total(counts, "count"), sums)
    ]


@pytest.mark.parametrize(("loss_a_night", "is_flagged"), [(0, False), (0.015, True)])
def test_a_leak_shows_in_a_weekday_total_of_uneven_amounts(loss_a_night, is_flagged):
    rows_a_day = [300 * (1 - loss_a_night * max(n - 70, 0)) for n in range(100)]
    found = [bool(alert_nights(orders(rows_a_day, seed)[1], 84, **ONLY_BANDS)) for seed in range(3)]
    assert found == [is_flagged] * 3
