import math
from dataclasses import replace
from datetime import date, timedelta

import numpy as np

from dashboard_monitor.ledger.tracks import TrackQuestion, tracks_in
from dashboard_monitor.model.observations import Observation, Standing
from dashboard_monitor.model.periods import Period
from dashboard_monitor.model.tracks import observations_in, tracks_of
from dashboard_monitor_tests.ledger import test_ledger
from dashboard_monitor_tests.ledger.test_ledger import AT, MONDAY, sample

ledger = test_ledger.ledger

VALUES = 0.1 + 0.2, None, -1.2345678901234567e300, 5e-324, math.inf, 0.0


def nights_of(first):
    days = [MONDAY + timedelta(days=number) for number in range(len(VALUES))]
    return [
        replace(
            first,
            date=day,
            seen_at=AT + (day - MONDAY),
            value=value,
            weight=value and 7.0,
            display=(value and str(value)) or None,
            period=Period(date(1969, 1, 1) if value else None, day + timedelta(days=3) if value else None, "terms"),
        )
        for day, value in zip(days, VALUES, strict=True)
    ]


def stored_tracks(ledger, observations, **more):
    ledger.append(observations)
    return tracks_in(ledger, *ledger.rows([TrackQuestion(Observation, **more)]))


def by_night(observations):
    return sorted(observations, key=lambda each: each.date)


def test_a_track_gives_back_what_went_in(ledger):
    observations = nights_of(sample(Observation))
    (track,), (direct,) = stored_tracks(ledger, observations), tracks_of(observations)
    assert by_night(observations_in([track])) == observations
    np.testing.assert_array_equal(track.numbers[track.numbers[:, 0].argsort()], direct.numbers)


def test_a_night_that_differs_in_more_than_numbers_is_another_track(ledger):
    *usual, last = nights_of(sample(Observation))
    observations = [*usual, replace(last, standing=Standing.HELD)]
    tracks = stored_tracks(ledger, observations)
    assert sorted(len(each.numbers) for each in tracks) == [1, len(usual)]
    assert by_night(observations_in(tracks)) == observations


def test_only_totals_come_whole_from_before_the_nights_that_are_judged(ledger):
    slices = nights_of(sample(Observation))
    totals = [replace(each, series=each.series.total) for each in slices]
    found = by_night(observations_in(stored_tracks(ledger, [*slices, *totals], whole_since=slices[-1].date)))
    assert [each for each in found if not each.series.dimensions] == totals
    *earlier, last = (each for each in found if each.series.dimensions)
    assert last == slices[-1]
    assert [(each.value, each.parts) for each in earlier] == [(value, {}) for value in VALUES[:-1]]
