"""What each series should show tonight, and how wrong the same method was on the nights before.

Four methods compete: a level or a nightly step, each with or without a weekly rhythm.
"""

from dataclasses import dataclass
from datetime import date, timedelta

import numpy as np

from dashboard_monitor.detect.baseline.arrays import (
    Floats,
    Mask,
    count,
    divide,
    known_or,
    last_known,
    mean,
    median,
    ranked,
    trimmed_mean,
    windows,
)
from dashboard_monitor.detect.baseline.faults import Faults
from dashboard_monitor.detect.baseline.panel import WEEK, Panel
from dashboard_monitor.model.definitions import Form

# A step follows a lasting fault after one night, where a level takes four, so it has to be clearly better.
_HANDICAPS = np.array([1.0, 1.05, 1.3, 1.35])[:, None]
_WANDERING = 2
_FEWEST_ERRORS = 5
_LEAST_TREND = 0.4
_NIGHTS_THAT_DOUBLE_THE_VARIANCE = 20


@dataclass(frozen=True)
class Forecast:
    expected: Floats
    alternatives: Floats
    """Other values that would be no surprise tonight, such as a return to normal after a spike."""
    resting: Floats
    """Where a rolling total that has been wrong should come to rest."""
    errors: Floats
    """On each earlier night that was sound, scaled to what is expected tonight."""
    surprises: Floats
    """How far each night's step, tonight's included, was from what was due."""
    scale: Floats
    """What a move is a percentage of: the value or, for a total of many days, one day's worth."""
    is_quiet_day: Mask
    """Little is due on this weekday."""
    swing: Floats
    """How much it varies with the weekday, as a share of its level."""
    accumulates: Mask
    rolls: Mask
    """A total over a window that moves with the clock."""
    starts_afresh: Mask
    """Tonight begins a period that the last value was no part of."""


def forecast(panel: Panel, special: Mask, faults: Faults) -> Forecast:
    """The last night of a mended panel is forecast from the others. `special` nights teach nothing."""
    values, adds_up = panel.values[:, :-1], panel.is_form(Form.COUNT, Form.SUM)
    restarts, spoilt = _restarts(panel, adds_up), faults.spoilt[:, :-1]
    steps = np.where(special, np.nan, _steps(panel.values, restarts & adds_up[:, None]))[:, :-1]
    levels = np.where(special[:, :-1], np.nan, values)
    # The step back from a fault is no more usual than the fault.
    rejoins = np.pad(spoilt, ((0, 0), (1, 0)))[:, :-1] & ~spoilt
    taught_steps = np.where(rejoins, np.nan, steps)

    methods = [method(taught) for taught in (levels, taught_steps) for method in (_steady, _weekly)]
    predictions, factors = (np.stack(found) for found in zip(*methods, strict=True))
    lag = _lag(divide(levels - predictions[:2, :, :-1], factors[:2, :, :-1]), faults)
    predictions[:2] += known_or(lag, 0)[..., None] * factors[:2]
    errors = np.stack([levels, levels, taught_steps, taught_steps]) - predictions[..., :-1]
    losses = known_or(_loss(errors), np.inf) * _HANDICAPS
    trends = np.abs(lag[0]) > losses[0]
    accumulates, rolls = _accumulates(panel), _rolls(panel) & adds_up
    losses[:2, (accumulates | rolls) & np.isfinite(losses[2])] = np.inf
    best, each = np.argmin(np.where(np.isnan(predictions[..., -1]), np.inf, losses), axis=0), np.arange(len(values))
    prediction, factor, error, by_step = predictions[best, each], factors[best, each], errors[best, each], best >= 2

    tonight = prediction[:, -1]
    start, missed = _starting_point(values, prediction, restarts & adds_up[:, None])
    expected = np.where(by_step, start + tonight, tonight)
    starts_afresh = (restarts[:, ::-1] & (np.arange(restarts.shape[1]) <= missed[:, None])).any(axis=1)
    noise = np.where(factor > 1, factor, np.sqrt(np.maximum(factor, 0.04)))
    # The longer that a baseline is carried forward, the less sure it is.
    carried = np.where(starts_afresh, 0, faults.current.sum(axis=1))
    doubt = np.where(by_step, missed + carried, (carried / _NIGHTS_THAT_DOUBLE_THE_VARIANCE) ** 2)
    stretch = noise[:, -1] * np.sqrt(1 + doubt)

    # A spike leaves a snapshot on the next night, and a rolling window when the window has passed it.
    span = known_or(panel.spans[:, -1], WEEK).astype(int)
    surprises = _steps(faults.actual, restarts & adds_up[:, None]) - prediction
    leaving = np.where(accumulates | (span > error.shape[1]), np.nan, ranked(surprises, error.shape[1] - span))
    # Rows that a fault kept back may be made up for during the week after it.
    arrears = np.nansum(np.where(faults.aftermath, surprises, 0), axis=1) * (accumulates | rolls)
    stays_off = np.where(faults.is_one_off & ~starts_afresh, faults.last_gap, 0)
    shifts = [-np.where(spoilt[:, -1], 0, error[:, -1]), -leaving, -arrears, stays_off, stays_off - leaving]
    rhythm = np.where((by_step & ~accumulates)[:, None], factors[1], factor)
    long_run = median(divide(levels, rhythm[:, :-1])[:, -4 * WEEK :]) * rhythm[:, -1]
    wanders = accumulates | (losses[:2].min(axis=0) > _WANDERING * losses[2:].min(axis=0))
    wanders |= np.abs(lag[np.argmin(losses[:2], axis=0), each]) > losses[:2].min(axis=0)
    # A window's last sound value may have held an odd day, which has since left it.
    sound = np.where(spoilt, np.nan, levels)[:, -5 * WEEK :]
    resting = np.where(rolls & ~trends & (faults.is_open | faults.aftermath.any(axis=1)), median(sound), np.nan)
    alternatives = [
        resting,
        *(np.where(by_step, expected + shift, np.nan) for shift in shifts),
        np.where(wanders, np.nan, long_run),
        # Until the rhythm is known, last week's value is as good a guess.
        np.where((count(values) < 3 * WEEK) & ~(accumulates | rolls), values[:, -WEEK], np.nan),
    ]
    rolls &= by_step
    return Forecast(
        expected=expected,
        alternatives=np.stack(alternatives, axis=1),
        errors=np.where(spoilt, np.nan, error) / noise[:, :-1] * stretch[:, None],
        resting=resting,
        surprises=surprises,
        scale=np.abs(np.where(accumulates & adds_up & by_step, tonight, expected / np.where(rolls, span, 1))),
        is_quiet_day=(by_step == accumulates) & (np.abs(tonight) <= np.abs(mean(prediction[:, -WEEK:])) / 2),
        swing=rhythm[:, -WEEK:].std(axis=1),
        accumulates=accumulates,
        rolls=rolls,
        starts_afresh=np.asarray(starts_afresh),
    )


def _steps(values: Floats, restarts: Mask) -> Floats:
    before = np.pad(values, ((0, 0), (1, 0)), constant_values=np.nan)[:, :-1]
    return values - np.where(restarts, 0, before)


def _lag(misses: Floats, faults: Faults) -> Floats:
    """A median trails a trend by a steady amount. One that may be noise is not carried through a fault."""
    lag = median(misses[..., -3 * WEEK :], least=WEEK)
    scatter = median(np.abs(np.where(faults.spoilt[:, :-1], np.nan, misses) - lag[..., None]))
    return np.where(faults.is_open & (np.abs(lag) < _LEAST_TREND * scatter), 0, lag)


def _steady(series: Floats) -> tuple[Floats, Floats]:
    """For each night and then tonight: the median of the week before, and a weekday factor of 1."""
    level = median(windows(series, WEEK, 0, WEEK))
    known_first = np.argsort(np.isnan(series[:, ::-1]), axis=1, kind="stable")[:, :WEEK]
    last_week_known = median(np.take_along_axis(series[:, ::-1], known_first, axis=1))
    return np.column_stack([level[:, :-1], known_or(level[:, -1], last_week_known)]), np.ones_like(level)


def _weekly(series: Floats) -> tuple[Floats, Floats]:
    """The same with the weekday's effect taken out and put back: as a factor, unless the series crosses zero."""
    centre = median(_week_around(series), least=WEEK - 2)
    scales = ~((series < 0) | (centre <= 0)).any(axis=1, keepdims=True)

    def without(part: Floats) -> Floats:
        return np.where(scales, divide(series, part), series - part)

    # Under a trend, the median of a week with a rhythm climbs in stairs. A second pass smooths them.
    rough = _weekday_effects(without(centre))
    smooth = trimmed_mean(_week_around(without(rough[:, :-1])), least=WEEK - 2)
    effect = _weekday_effects(without(known_or(smooth, centre)))
    level, _ = _steady(without(effect[:, :-1]))
    return np.where(scales, level * effect, level + effect), np.where(scales, known_or(effect, 1), 1)


def _week_around(series: Floats) -> Floats:
    return windows(series, WEEK // 2, WEEK // 2, WEEK)


def _weekday_effects(deviations: Floats) -> Floats:
    """For each night, the median over the same weekday of the other weeks: its own would flatter the errors."""
    weeks = deviations.shape[1] // WEEK
    by_weekday = deviations.reshape(len(deviations), weeks, WEEK).transpose(0, 2, 1)
    others = np.array([[other for other in range(weeks) if other != week] for week in range(weeks)])
    earlier = median(by_weekday[:, :, others]).transpose(0, 2, 1).reshape(deviations.shape)
    return np.column_stack([earlier, median(by_weekday[:, 0])])


def _loss(errors: Floats) -> Floats:
    """The mean error without its worst tenth. A median would overlook a weekend that is always wrong."""
    sizes, known = np.sort(np.abs(errors), axis=-1), count(errors)
    kept = np.arange(sizes.shape[-1]) < (known - np.maximum(known // 10, 1))[..., None]
    return np.where(known >= _FEWEST_ERRORS, mean(np.where(kept, sizes, np.nan)), np.nan)


def _starting_point(values: Floats, steps: Floats, restarts: Mask) -> tuple[Floats, Floats]:
    """Where each series stood last night, carried over any nights that were missed, and how many those were."""
    start, missed = last_known(values)
    nights = values.shape[1]
    usual = known_or(steps, steps[:, -1:])
    for night in range(nights - int(missed.max(initial=0)), nights):
        start = np.where(night >= nights - missed, np.where(restarts[:, night], 0, start) + usual[:, night], start)
    return np.where(restarts[:, -1], 0, start), missed.astype(float)


def _accumulates(panel: Panel) -> Mask:
    """Each night adds to what the last one held: the window grows or, with none known, the value keeps rising."""
    widening = np.diff(panel.spans, axis=1)
    basis = np.where(panel.is_form(Form.RATIO, Form.PERCENT)[:, None], panel.weights, panel.values)
    steps = np.diff(basis[:, :-1], axis=1)
    rising = (steps > 0).sum(axis=1) >= np.maximum(0.6 * count(steps), 2)
    seldom_falls = (steps < 0).sum(axis=1) <= 0.1 * count(steps)
    return np.asarray(np.where(count(widening) > 0, median(widening) == 1, rising & seldom_falls))


def _rolls(panel: Panel) -> Mask:
    moves = median(np.diff(panel.first_days, axis=1)) == 1
    return np.asarray(moves & (median(np.diff(panel.spans, axis=1)) == 0) & (panel.spans[:, -1] >= WEEK))


def _restarts(panel: Panel, adds_up: Mask) -> Mask:
    """The nights on which a month-to-date series, or the like, starts again."""
    opens = panel.first_days
    latest = np.maximum.accumulate(np.where(np.isnan(opens), 0, np.arange(opens.shape[1])), axis=1)[:, :-1]
    moved = opens[:, 1:] - np.take_along_axis(opens, latest, axis=1)
    restarts = np.pad(moved > np.arange(1, opens.shape[1]) - latest, ((0, 0), (1, 0)))
    # A total that was worked out upstream has no window to read, but has plainly been counted from the 1st.
    rows = np.flatnonzero(adds_up | panel.is_form(Form.OTHER))
    rows = rows[(count(opens[rows]) == 0) | (panel.spans[rows, -1] == 1)]
    values = panel.values[rows]
    for night in range(1, opens.shape[1]):
        if (day := panel.first + timedelta(days=night)).day == 1:
            restarts[rows, night] |= _counted_from_a_first(values[:, : night + 1], day)
    return restarts


def _counted_from_a_first(values: Floats, day: date) -> Mask:
    steps = np.diff(values[:, :-1], axis=1)[:, -3 * WEEK :]
    days = divide(values[:, -2], mean(steps))
    periods = [30.5, *([91.0] if day.month % 3 == 1 else []), *([365.0] if day.month == 1 else [])]
    fits = np.any([np.abs(days / period - 1) < 0.35 for period in periods], axis=0)
    return np.asarray(fits & ~(steps < 0).any(axis=1) & (values[:, -1] < values[:, -2] / 2))
