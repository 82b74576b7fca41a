"""What the built-in bands flag, and what they leave alone."""

import random
from dataclasses import replace
from itertools import accumulate

import pytest

from dashboard_monitor.detect.detectors.moves import still_learning
from dashboard_monitor.model.observations import Standing
from dashboard_monitor_tests.detect.series import alert_nights, alerts, day, examine, flags, sliced, total

WEEK = [1000, 1020, 990, 1010, 950, 300, 250]


def weekly(nights, noise=0.01):
    chance = random.Random(7)
    return [round(WEEK[n % 7] * chance.gauss(1, noise)) for n in range(nights)]


def month_to_date(daily):
    return [sum(daily[max(n + 1 - day(n).day, 0) : n + 1]) for n in range(len(daily))]


@pytest.mark.parametrize("nights", [7, 30])
def test_a_value_does_not_train_its_own_baseline(nights):
    (flag,) = alerts(total([100] * nights + [10_000]))
    assert (flag.value, flag.expected, flag.learning) == (10_000, 100, nights == 7)


def test_later_nights_change_nothing():
    values = [*weekly(40), 5000]
    (later,), (then,) = flags(total([*values, 5000, 5000, 5000]), day(40)), flags(total(values))
    assert replace(later, found_at=then.found_at) == then


def test_an_old_spike_does_not_hide_the_next():
    (flag,) = alerts(total([100, 102, 98, 101, 99, 100, 1000, 101, 99, 100, 102, 98, 100, 140]))
    assert flag.expected == pytest.approx(100, abs=2)
    assert flag.high < 115


def test_a_trivial_change_on_a_steady_series_is_quiet():
    assert flags(total([50_000] * 14 + [50_003], "count")) == []


def test_a_flat_history_catches_a_modest_jump():
    assert alert_nights(total([100] * 30 + [106])) == [30]


def test_weekends_are_expected_and_a_weekday_like_one_is_not():
    assert alert_nights(total([*weekly(70), 300]), since=7) == [70]


def test_a_weekend_like_a_weekday_is_a_flag():
    assert [flag.expected for flag in alerts(total([*weekly(40), 1000]))] == [pytest.approx(300, rel=0.03)]


def test_a_business_that_closes_at_weekends():
    values = [value if n % 7 < 5 else None for n, value in enumerate(weekly(63))]
    assert alert_nights(total([*values, None]), since=14) == [63]


@pytest.mark.parametrize("growth", [lambda n: 1 + 0.03 * n, lambda n: 1.02**n, lambda n: 0.985**n])
def test_a_trend_is_followed(growth):
    values = [value * growth(n) for n, value in enumerate(weekly(71))]
    values[70] *= 0.7
    assert alert_nights(total(values), since=21) == [70]


def test_a_running_total_that_stalls():
    running = list(accumulate(weekly(63), initial=200_000))[1:]
    rows = total([*running, running[-1]], "count")
    assert alert_nights(rows, since=21) == [63]
    assert "This running total moved by 0, not by " in alerts(rows)[0].message


def test_a_running_total_recovers_from_a_glitch_without_a_second_flag():
    running = list(accumulate(weekly(50), initial=200_000))[1:]
    running[43] *= 2
    assert alert_nights(total(running), since=21) == [43]


def test_a_running_total_is_carried_over_nights_that_did_not_run():
    running = list(accumulate(weekly(50), initial=200_000))[1:]
    running[42:45] = [...] * 3
    assert alert_nights(total(running), since=21) == []


@pytest.mark.parametrize("opens", [lambda night: night.replace(day=1), None], ids=["declared", "inferred"])
def test_month_to_date_resets_only_on_the_first(opens):
    values = month_to_date(weekly(101))
    values[100] = 1000
    assert alert_nights(total(values, opens=opens), since=21) == [100]


def test_heavy_tails_widen_the_band():
    chance = random.Random(3)
    values = [chance.lognormvariate(3, 0.9) for _ in range(156)]
    assert len(alert_nights(total(values, "other"), since=56)) <= 3
    assert alerts(total([*values, 2000], "other"))


@pytest.mark.parametrize(("second", "is_flagged"), [(139, False), (140, True), (0, True), (None, True)])
def test_wide_thresholds_stand_in_from_the_second_night(second, is_flagged):
    found = flags(total([100, second], "ratio"))
    assert ["still learning (1 of 10 nights)" in flag.message for flag in found] == [True] * is_flagged


def test_a_series_says_that_it_is_learning():
    assert [(row.name, row.nights) for row in still_learning(examine(total([100] * 4)))] == [("Billed", 3)]
    assert not any(still_learning(examine(total([100] * 11))))


@pytest.mark.parametrize("standing", [Standing.HELD, Standing.UNDATED])
def test_only_evidence_trains_or_flags(standing):
    rows = [*total([100] * 14), *total([*[...] * 14, *[5] * 9], standing=standing)]
    assert alert_nights(rows) == []
    assert [flag.expected for flag in alerts([*rows, *total([*[...] * 23, 5])])] == [100]


def test_a_declared_date_only_informs():
    values = [300 if n == 85 else 100 for n in range(90)]  # the 31st of March
    close = {"name": "month-end close", "every_month": [-1], "expect": "higher"}
    assert alert_nights(total(values), since=84) == [85]
    assert alert_nights(total(values), since=84, calendar=[close]) == []
    assert "declared as month-end close" in flags(total(values), day(85), calendar=[close])[0].message
    assert alert_nights(total([*values[:85], 10]), since=85, calendar=[close]) == [85]
    assert alert_nights(total(values), since=85, calendar=[close | {"scope": {"dashboard": "other"}}]) == [85]


def slice_flags(rows):
    return {flag.slice: (flag.value, flag.expected) for flag in alerts(rows) if flag.type == "SLICE_DEVIATION"}


def test_a_vanished_slice_is_a_flag_and_a_new_one_is_learning():
    rows = sliced(TX=[100] * 15, CA=[100] * 14 + [None], NV=[None] * 14 + [100])
    assert [flag.message for flag in alerts(rows)] == ["Billed for state CA has no rows, where 100 was expected."]
    assert [row.name for row in still_learning(examine(rows))] == ["Billed for state NV"]


@pytest.mark.parametrize(("tonight", "flagged"), [((1 / 3, 3), set()), ((1 / 3, 3000), {"TX"})])
@pytest.mark.parametrize("nights", [3, 20])
def test_a_thin_slice_has_a_wider_band(nights, tonight, flagged):
    usual = (0.1, 3000)
    assert set(slice_flags(sliced("ratio", TX=[usual] * nights + [tonight], CA=[usual] * (nights + 1)))) == flagged


def test_each_flag_has_its_own_numbers_whatever_the_order_of_history():
    rows = sliced(TX=[100] * 14 + [300], CA=[200] * 14 + [440])
    random.Random(1).shuffle(rows)
    assert slice_flags(rows) == {"TX": (300, 100), "CA": (440, 200)}


def test_moving_with_the_whole_company_is_no_slices_fault():
    rows = sliced(TX=[100] * 14 + [51], CA=[200] * 14 + [98], NV=[50] * 14 + [25])
    (flag,) = alerts(rows)
    assert flag.type == "ANOMALY"
    assert "spread across state, with no slice standing out" in flag.cause


def test_the_slice_behind_a_move_is_named():
    found = alerts(sliced(TX=[100] * 15, CA=[1000] * 14 + [400], NV=[50] * 15))
    assert [flag.slice for flag in found] == [None, "CA"]
    assert "By state, all of the move is in CA (400, against 1,000)." in found[0].cause


@pytest.mark.parametrize(
    ("tonight", "cause"),
    [
        ((0.5, 4000), "all of the move is a change of mix, not of rate: CA, at 0.5, went from 50% to 80% of the whole"),
        ((0.9, 1000), "a change of rate, not of mix: by state, all of it is in CA (0.9, against 0.5)"),
    ],
)
def test_a_change_of_mix_is_told_from_a_change_of_rate(tonight, cause):
    assert cause in alerts(sliced("ratio", TX=[(0.1, 1000)] * 15, CA=[(0.5, 1000)] * 14 + [tonight]))[0].cause
