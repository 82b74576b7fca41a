"""Learned bands: how far each series may stray from what was expected, and what stands in while it learns."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dashboard_monitor.detect.baseline.arrays import (
    Floats,
    Ints,
    Mask,
    count,
    divide,
    known_or,
    last_known,
    mean,
    median,
    ranked,
)
from dashboard_monitor.detect.baseline.faults import Faults
from dashboard_monitor.detect.baseline.forecasts import Forecast, forecast
from dashboard_monitor.detect.baseline.panel import WEEK, Panel
from dashboard_monitor.detect.baseline.peers import company_moves
from dashboard_monitor.detect.baseline.sampling import chance, shares
from dashboard_monitor.detect.baseline.spread import Spread, spread_of
from dashboard_monitor.model.definitions import Form
from dashboard_monitor.project.rules import Band

NIGHTS_TO_LEARN = 10

_SMALL_RATE, _MOST_UNSTEADINESS = 0.05, 0.8
_SHARE_OF_A_SWING, _MOST_FOR_A_SWING = 0.5, 0.03
_LEAST_SHARE_OF_A_RUNNING_TOTAL = 0.0005
_MOST_NOISE_FROM_PEERS = 4
_STAND_IN_SIGMAS = 4
_FREAK = 10
_NIGHTS_TO_SHOW_GROWTH = 3


@dataclass(frozen=True)
class Expectation:
    """One number for each series, on the last night of a panel."""

    value: Floats
    previous: Floats
    own: Floats
    """What the series' own history suggests."""
    expected: Floats
    """Of the values that would be no surprise, the nearest to tonight's."""
    spread: Spread
    least_sigma: Floats
    """The deviation that comes from having few rows, or a weekly rhythm, whatever history says."""
    chance: Floats
    small_rate: Floats
    """The usual value of a small rate, and NaN for any other series."""
    taught: Floats
    """The earlier nights, mended."""
    fortnight: Floats
    """Of those, the last two weeks' that were sound."""
    surprises: Floats
    scale: Floats
    least_move: Floats
    nights: Ints
    learning: Mask
    accumulates: Mask
    rolls: Mask
    in_points: Mask

    # For a series that was wrong on earlier nights.
    is_faulty: Mask
    """It has not been seen to be back."""
    resting: Floats
    fault_gap: Floats
    """How far off it would be tonight if its fault went on."""
    settled_gap: Floats
    """For a total of many days, how far off it would be if its fault had stopped and nothing had been made up."""
    is_quiet_day: Mask
    least_reach: Floats
    """That of its last band, where too few sound nights remain to learn another from."""

    def limits(self, band: Band) -> tuple[Floats, Floats, Floats]:
        """What is expected, and the lowest and highest values that pass. NaN where the band has no opinion."""
        floor = self.floor(band)
        if band.method == "plain":
            centre = np.where(self.learning | self.accumulates, np.nan, mean(self.fortnight))
            squares = np.nansum((self.fortnight - centre[:, None]) ** 2, axis=1)
            reach = np.fmax(band.width * np.sqrt(divide(squares, np.maximum(count(self.fortnight) - 1.0, 0))), floor)
            return centre, centre - reach, centre + reach

        below, above = np.fmax(self.spread.reach(band.width), np.fmax(band.width * self.least_sigma, self.least_reach))
        # A small rate that is never steady strays by multiples of itself.
        unsteadiness = np.fmin(divide(self.spread.sigma, self.small_rate), _MOST_UNSTEADINESS)
        above = np.fmax(above, self.small_rate * np.expm1(np.fmin(band.width, 4) * unsteadiness))
        wide = band.while_learning * np.where(self.in_points, 1, np.abs(self.expected) / 100)
        stand_in = np.fmax(wide * (1 - 1e-9), _STAND_IN_SIGMAS * self.chance)  # a move of exactly that is caught
        below, above = (np.fmax(np.where(self.learning, stand_in, reach), floor) for reach in (below, above))
        # A value that nothing explains is reported against the series' own baseline.
        is_explained = (self.value >= self.expected - below) & (self.value <= self.expected + above)
        centre = np.where(is_explained, self.expected, self.own)
        return centre, centre - below, centre + above

    def floor(self, band: Band) -> Floats:
        days = np.where(self.rolls, 2, 1)  # one enters and one leaves
        return np.fmax(np.fmax(days * self.scale * band.min_percent / 100, band.min_absolute), self.least_move)

    def lingers(self, band: Band) -> Mask:
        """Nearer to its fault than to its baseline. Noise would otherwise carry a lasting fault into the band."""
        gap = np.fmin(*((self.value - sound) * np.sign(self.fault_gap) for sound in (self.own, self.resting)))
        return np.asarray(self.is_faulty & (gap > np.fmax(np.abs(self.fault_gap) / 2, self.floor(band))))

    def has_resumed(self, band: Band) -> Mask:
        """A total that grows as usual again, and is still off only by too little of itself to matter."""
        _, low, high = self.limits(band)
        gap = self.value - self.own
        is_in_step = np.abs(gap - self.settled_gap) < np.fmin(high - low, self.scale) / 2
        return np.asarray(self.is_faulty & is_in_step & (np.abs(gap) < np.abs(self.own) * band.min_percent / 100))


def expect(panel: Panel, special: Mask, faults: Faults, nights_to_learn: int = NIGHTS_TO_LEARN) -> Expectation:
    """The last night of a mended panel, from those before it. A series learns nothing from its `special` nights."""
    nights = count(np.where(special[:, :-1], np.nan, panel.values[:, :-1]))
    panel = panel.forgetting(_freaks(panel))
    found, value = forecast(panel, special, faults), panel.values[:, -1]
    taught = np.where(special[:, :-1], np.nan, panel.values[:, :-1])
    adds_up, usual = panel.is_form(Form.COUNT, Form.SUM), median(np.abs(taught))
    is_running = (found.accumulates & adds_up) | found.rolls
    has_few_errors = (count(found.errors) < 3) & np.isnan(faults.reach)
    learning = (nights < nights_to_learn) | np.isnan(found.expected) | has_few_errors | faults.was_learning
    # "Last month" holds still for weeks, and that says nothing about the next month.
    learning |= found.starts_afresh & ~found.accumulates

    learned = np.column_stack([found.expected, found.alternatives])
    guesses = _while_learning(panel, taught, found)
    guesses = np.pad(guesses, ((0, 0), (0, learned.shape[1] - guesses.shape[1])), constant_values=np.nan)
    options = np.where(learning[:, None], guesses, learned)
    options[(options < 0) & ~(taught < 0).any(axis=1, keepdims=True)] = 0
    own = options[:, 0]
    factor, with_company = company_moves(panel, own, adds_up, np.where(is_running & ~learning, own - found.scale, 0))
    expected = _nearest(np.column_stack([options, with_company, *_once_mended(panel, faults, found, own)]), value)

    in_points = panel.in_points
    # A null rate that is always 0 is steady, where a total that is mostly 0 is sparse.
    level = np.where(is_running, found.scale, np.where(in_points & (usual == 0), 100, usual))
    spread = spread_of(found.errors, level)
    thinning = np.fmax(divide(median(panel.weights[:, :-1]), panel.weights[:, -1]), 1)
    thinning **= np.where(found.accumulates, 1, 0.5)
    growth = np.fmax(divide(found.scale, usual), 1)
    by_chance = chance(panel, taught, expected, found, spread.sigma)
    # A rhythm is never kept exactly: a series that swings through the week also shifts how it swings.
    by_rhythm = np.fmin(_SHARE_OF_A_SWING * found.swing, _MOST_FOR_A_SWING) * found.scale
    rounding = np.abs(expected) * np.where(is_running, _LEAST_SHARE_OF_A_RUNNING_TOTAL, 1e-9)
    is_summed = is_running & ~learning
    last_gap = np.where(found.starts_afresh, 0, faults.last_gap)
    # A night on which nothing is due cannot show that growth has resumed, and a rolling window hides which those are.
    shown_gap = np.where(found.rolls | found.is_quiet_day, faults.gaps[:, -_NIGHTS_TO_SHOW_GROWTH], last_gap)
    return Expectation(
        value=value,
        previous=last_known(panel.values[:, :-1])[0],
        own=own,
        expected=expected,
        spread=spread.times(np.where(adds_up, growth, thinning) * np.clip(factor, 1, _MOST_NOISE_FROM_PEERS)),
        least_sigma=np.fmax(by_chance, by_rhythm),
        chance=by_chance,
        small_rate=np.where(shares(panel, taught, usual) < _SMALL_RATE, usual, np.nan),
        taught=taught,
        fortnight=np.where(faults.spoilt[:, :-1], np.nan, taught)[:, -2 * WEEK :],
        surprises=found.surprises,
        scale=np.where(is_summed, found.scale, np.abs(expected)),
        least_move=np.fmax(median(panel.least_moves[:, :-1]), rounding),
        nights=nights,
        learning=learning,
        accumulates=found.accumulates,
        rolls=found.rolls,
        in_points=in_points,
        is_faulty=faults.is_open,
        resting=found.resting,
        fault_gap=np.where(is_summed, last_gap, faults.gap_tonight(own, in_points)),
        settled_gap=np.where(is_summed & (shown_gap != 0), shown_gap, np.nan),
        is_quiet_day=found.is_quiet_day,
        least_reach=np.where(count(found.errors) < 2 * WEEK, faults.reach * np.abs(own), np.nan),
    )


def _once_mended(panel: Panel, faults: Faults, found: Forecast, own: Floats) -> Iterator[Floats]:
    """A fault also moves some series too little to flag them. They learn it, and their return is no news."""
    values = panel.values[:, :-1]
    is_running = found.accumulates & panel.is_form(Form.COUNT, Form.SUM)
    nightly = np.where(is_running[:, None], np.diff(values, axis=1, prepend=np.nan), values)
    for onset in (night for night in faults.onsets if WEEK <= night <= values.shape[1] - WEEK // 2):
        during = nightly[:, onset : onset + WEEK]
        ratio = median(divide(during, nightly[:, onset - WEEK : onset][:, : during.shape[1]]))
        same_weekday = values[:, onset - WEEK + (values.shape[1] - onset) % WEEK]
        level = np.where(ratio > 0, divide(own, ratio), same_weekday)
        made_up = own + (divide(np.ones_like(own), ratio) - 1) * (np.nansum(nightly[:, onset:], axis=1) + found.scale)
        yield np.where(faults.is_open, np.nan, np.where(is_running, made_up, level))


def _freaks(panel: Panel) -> Mask:
    """One wild night that nothing flagged would, in the first weeks, pass for the habit of its weekday."""
    gaps = np.abs(panel.values[:, :-1] - median(panel.values[:, :-1])[:, None])
    runner_up = ranked(np.sort(gaps, axis=1), count(gaps) - 2)
    is_young = (count(gaps) > WEEK) & (count(gaps) < 4 * WEEK) & (runner_up > 0)
    # Last night's may be the start of something.
    return np.pad((gaps[:, :-1] > _FREAK * runner_up[:, None]) & is_young[:, None], ((0, 0), (0, 2)))


def _while_learning(panel: Panel, taught: Floats, found: Forecast) -> Floats:
    """The last value, unless that was a spike, the week has a rhythm, or the series is a running total."""
    last, missed = last_known(taught)
    spans = divide(panel.spans[:, -1], ranked(panel.spans[:, :-1], taught.shape[1] - 1 - missed))
    grown = last * np.where(panel.is_form(Form.COUNT, Form.SUM), known_or(spans, 1), 1)
    step = median(np.diff(taught, axis=1)[:, -WEEK:])
    stepped = np.where(found.accumulates, np.where(found.starts_afresh, step, last + step * (1 + missed)), np.nan)
    steady = [np.where(found.accumulates, np.nan, guess) for guess in (median(taught[:, -WEEK:]), taught[:, -WEEK])]
    return np.column_stack([grown, *steady, stepped, np.where(found.starts_afresh & found.accumulates, np.nan, last)])


def _nearest(options: Floats, value: Floats) -> Floats:
    return ranked(options, np.argmin(known_or(np.abs(options - value[:, None]), np.inf), axis=1))
