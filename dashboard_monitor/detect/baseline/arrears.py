"""A total of many days is off by the sum of its odd steps, however often a bad day is loaded again.

Its baseline cannot tell that closely. One that is carried through a fault gathers the noise of every night, and one
that starts again after a fault has the missing amount in it.
"""

from typing import NamedTuple, Self

import numpy as np

from dashboard_monitor.detect.baseline.arrays import Floats, Ints, Mask, divide, known_or
from dashboard_monitor.detect.baseline.bands import Expectation
from dashboard_monitor.detect.baseline.panel import WEEK
from dashboard_monitor.project.rules import Band

_ODD = 3
"""In standard deviations. A band is wider, but in a total that was lately wrong a further jump is likely."""
_NEAR = 1 / 2, 5 / 3
"""The shares of a fault that a correction undoes. With more, it has swung about as far off on the other side."""
_ROUGH = 1 / 3, 3
"""The same, for an odd step that leaves no more than chance explains."""
_QUIETEST = 0.25
"""Of tonight's variance, so that a day on which nothing is due has some."""


class _Steps(NamedTuple):
    """One for each night of a total's period, or 0 where it has no value."""

    surprises: Floats
    variances: Floats
    is_odd: Mask


class _Reckoning(NamedTuple):
    """Of one total. Deviations are of the noise that its odd steps have between them."""

    left: float = np.nan
    """What its odd steps come to."""
    earlier: float = 0
    """The part of that which came before its open episode, and so is in its baseline."""
    deviations: float = np.nan
    """Of the least that may be left."""
    has_swung: float = False
    """Its last odd step took it about as far off on the other side."""
    once_undone: float = np.nan
    """The deviations that are left, if its arrears have just been undone."""


class Arrears:
    """Of the totals that are wrong, or lately were. Each array has one number for each series."""

    def __init__(self, found: Expectation) -> None:
        self._found, faults, roster, totals = found, found.faults, found.panel.roster, found.panel.totals
        reckonings = np.tile(np.array(_Reckoning(), dtype=float), (len(totals), 1))
        self._left, self._earlier, self._deviations, self._has_swung, self._once_undone = reckonings.T
        # A slice that moves with its tile is not flagged itself.
        was_wrong = found.is_faulty | faults.aftermath.any(axis=1)
        has_steps = found.days.is_summed & ~found.levelling.applies & ~found.learning & ~np.isnan(found.value)
        is_followed = (was_wrong | was_wrong[totals]) & has_steps
        if not (rows := np.flatnonzero(is_followed)).size:
            return
        noise = np.mean(found.scale.reach(found.size[:, None], found.sigma[:, None]), axis=0)[:, 0]
        steps = {row: _steps(found, row, noise[row]) for row in {*rows, *totals[rows]}}
        flagged = ~np.isnan(faults.stand_ins)
        troubled = {each: flagged[roster.dashboards == each].any(axis=0) for each in set(roster.dashboards[rows])}
        onsets = np.where(found.is_faulty, np.argmax(faults.current, axis=1), len(found.panel.days) - 1)
        for row in rows:
            # A thin slice's noise can hide a step that its tile shows.
            is_odd = (steps[row].is_odd | steps[totals[row]].is_odd) & (steps[row].variances > 0)
            # Its first bad step may have passed, within the band or as the echo of a daily series.
            leads = np.flatnonzero(flagged[row] | flagged[totals[row]]) - np.flatnonzero(is_odd)[:, None]
            starts = np.flatnonzero(is_odd)[((leads >= 0) & (leads < max(found.days.window[row], WEEK))).any(axis=1)]
            if (known := starts[troubled[roster.dashboards[row]][starts]]).size:
                own, onset = steps[row]._replace(is_odd=is_odd), max(onsets[row], known[0])
                reckonings[row] = _reckoning(own, starts[starts <= onset], known[known <= onset], onset)

    @property
    def gap(self) -> Floats:
        """How far off it is, with what its baseline took in. 0 if that may be no more than the baseline's noise."""
        gap = self._found.value - self._found.own + self._earlier
        # Steps that were too small to be odd may have made up for the odd ones.
        return np.where((self._deviations <= _ODD) | (divide(gap, self._left) <= 0.5), 0, gap)

    def is_settled(self, band: Band) -> Mask:
        """A correction has just put it right."""
        found = self._found
        # A load that did not come can undo one that came twice, and is no correction.
        return np.asarray((self._once_undone <= found.width(band)) & ~found.presence.empty[found.panel.totals, -1])

    def lingers(self, band: Band) -> Mask:
        """It is surely still off, on whichever side."""
        found = self._found
        is_sure = (self._deviations > found.width(band)) | (self._has_swung == 1)
        is_large = (np.abs(self._left) > found.floor(band)) & (self.gap != 0)
        return np.asarray(found.is_faulty & is_sure & is_large)


def _reckoning(steps: _Steps, starts: Ints, known: Ints, onset: int) -> _Reckoning:
    """Any fault before its `onset` may have been mended unseen, so it counts from the start that leaves the least.

    Something was flagged on the `known` starts. Any other may be a real event, and by itself ends no flag.
    """
    # Tonight's step counts even if it is too small to be odd.
    tonight = _Tally.of(steps, np.append(steps.is_odd[:-1], True), starts)
    is_jump = steps.is_odd[-1] & (tonight.deviations <= _ODD)
    is_undone = tonight.is_undone(-1, *_NEAR) | (is_jump & tonight.is_undone(-1, *_ROUGH))
    # What opened its episode may itself have been a correction.
    odd = _Tally.of(steps, steps.is_odd, known)
    was_undone = odd.is_undone(onset, *_NEAR) & (odd.deviations <= _ODD) & (onset - known <= WEEK)
    once_undone = np.concatenate([tonight.deviations[is_undone], odd.deviations[was_undone]]).min(initial=np.inf)
    best = np.argmin(odd.deviations)
    left, deviations = odd.sums[known[best]], _Tally.of(steps, steps.is_odd, starts).deviations.min()
    has_swung = deviations > _ODD and odd.is_undone(np.flatnonzero(steps.is_odd)[-1], _NEAR[1], np.inf)[best]
    return _Reckoning(left, left - odd.sums[onset], deviations, has_swung, once_undone)


class _Tally(NamedTuple):
    starts: Ints
    sums: Floats
    """Of the steps that count, from each night on."""
    deviations: Floats
    """Of the sum from each start."""

    @classmethod
    def of(cls, steps: _Steps, counts: Mask, starts: Ints) -> Self:
        sums, variances = (np.cumsum((each * counts)[::-1])[::-1] for each in (steps.surprises, steps.variances))
        return cls(starts, sums, np.abs(sums[starts]) / np.sqrt(variances[starts]))

    def is_undone(self, night: int, least: float, most: float) -> Mask:
        """For each start, whether the steps from a night on undo such a share of those before it."""
        share = divide(-self.sums[[night]], self.sums[self.starts] - self.sums[night])
        return np.asarray((share > least) & (share < most))


def _steps(found: Expectation, row: int, noise: float) -> _Steps:
    """`noise` is the standard deviation of tonight's step. A step that follows missed nights includes theirs."""
    faults, in_period = found.faults, found.days.in_period[row]
    values, due = faults.actual[row], np.where(in_period, known_or(found.due[row], 0), 0)
    seen = np.flatnonzero(in_period & ~np.isnan(values))
    surprises = np.diff((values - due.cumsum())[seen], prepend=0 if found.days.restarts[row].any() else np.nan)
    surprises[found.special[row, seen]] = 0
    # A flagged night recorded what was due on it, which may have been a monthly or a yearly peak.
    gaps = (values - np.append(faults.stand_ins[row, :-1], found.own[row]))[seen]
    before = np.append(np.nan, gaps[:-1])
    if not (found.is_faulty[row] or faults.spoilt[row, -2]):
        before[-1:] = np.nan  # tonight's baseline starts from the value, as that fault is over
    is_recorded = ~np.isnan(gaps)
    surprises = np.where(is_recorded, gaps - known_or(before, 0), known_or(surprises, 0))
    busyness = 1 if found.days.rolls[row] else np.fmax(divide(due, found.size[[row]]), _QUIETEST)
    # Where no night has ever been off, only rounding is.
    noise = np.fmax(noise, 1e-9 * (1 + abs(found.own[row])))
    variances = np.diff(np.cumsum(in_period * busyness)[seen], prepend=0) * noise**2
    is_onset = is_recorded & np.isnan(before) & (seen < len(values) - 1)
    steps = _Steps(np.zeros_like(values), np.zeros_like(values), np.zeros_like(in_period))
    steps.surprises[seen], steps.variances[seen] = surprises, variances
    steps.is_odd[seen] = is_onset | (surprises**2 > _ODD**2 * variances)
    return steps
