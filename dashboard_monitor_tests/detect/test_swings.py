"""A total of many days whose bad day is loaded wrongly again before it is corrected."""

from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from dashboard_monitor_tests.detect.series import day, lived, sliced, total
from dashboard_monitor_tests.detect.test_lasting_faults import ONLY_BANDS

BAD = 59
"""Thursday the 5th of March."""
WEEK = (1.1, 1.15, 1.1, 1.1, 1.2, 0.8, 0.55)
OPENS = {
    "month": lambda night: night.replace(day=1),
    "seven days": lambda night: night - timedelta(days=6),
    "all time": lambda _: day(0),
}


def nightly(window, loads, seed, rows=250):
    """`loads` says how many times the bad day's rows are there, from so many nights after it."""
    last = BAD + max(loads) + 4
    days = np.random.default_rng(seed).poisson([rows * WEEK[n % 7] for n in range(last)])
    times = [next((loads[at] for at in reversed(loads) if n >= BAD + at), 1) for n in range(last)]
    firsts = [max((OPENS[window](day(n)) - day(0)).days, 0) for n in range(last)]
    return [float(days[a : n + 1].sum() + days[BAD] * (times[n] - 1) * (a <= BAD)) for n, a in enumerate(firsts)]


def shown(window, loads, seed):
    older = 100_000 * (window == "all time")
    return total([older + each for each in nightly(window, loads, seed)], "count", opens=OPENS[window])[7:]


def told(rows, **settings):
    """The nights after the bad one that are flagged, and what is said on those that end a flag."""
    found = [((each.date - day(BAD)).days, each) for each in lived(rows, BAD, **settings) if each.since]
    return sorted({n for n, each in found if each.tripped}), {n: each.message for n, each in found if not each.tripped}


@pytest.mark.parametrize("window", ["month", "seven days"])
@pytest.mark.parametrize(
    "loads", [{0: 0, 1: 2, 2: 1}, {0: 0, 4: 2, 6: 1}, {0: 2, 3: 0, 5: 1}, {0: 0, 2: 3, 3: 2, 5: 0, 6: 1}], ids=str
)
def test_it_is_flagged_until_the_night_on_which_it_is_right(window, loads):
    for seed in range(2):
        flagged, ends = told(shown(window, loads, seed), **ONLY_BANDS)
        assert (flagged, list(ends)) == (list(range(max(loads))), [max(loads)])
        assert "still" not in ends[max(loads)]


def test_a_total_of_all_time_that_had_resumed_is_told_its_true_excess_and_not_of_its_correction():
    flagged, ends = told(shown("all time", {0: 0, 4: 3, 8: 1}, 0), **ONLY_BANDS)
    assert (flagged, list(ends)) == ([0, 4], [1, 5])
    excess = float(ends[5].removesuffix(" too high.").split()[-1])
    wrong, right = (nightly("all time", {0: times}, 0)[BAD] for times in (3, 1))
    assert excess == pytest.approx(wrong - right, rel=0.2)


@pytest.mark.parametrize("loads", [{0: 2, 2: 1}, {0: 0, 1: 2, 4: 1}], ids=str)
def test_slices_that_went_wrong_with_their_tile_are_not_flagged_when_it_is_corrected(loads):
    states = {name: [(v, v) for v in nightly("month", loads, seed, 100)] for seed, name in enumerate("abcd")}
    rows = [
        replace(row, period=row.period._replace(first_day=row.date.replace(day=1))) for row in sliced("count", **states)
    ]
    assert told(rows)[0] == list(range(max(loads)))


def test_a_load_that_does_not_come_is_no_correction_of_one_that_came_twice():
    *rows, last = shown("all time", {0: 2}, 0)
    assert told([*rows, replace(last, value=rows[-1].value)], **ONLY_BANDS)[0] == [0, 3]
