"""A total of many days is off by the sum of its odd steps, however often a bad day is loaded again.

Its baseline cannot tell that closely. One that is carried through a fault gathers the noise of every night, and one
that starts again after a fault has the missing amount in it.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from dashboard_monitor.detect.baseline.arrays import Floats, Mask
from dashboard_monitor.detect.baseline.bands import Expectation
from dashboard_monitor.detect.baseline.caching import cached_property
from dashboard_monitor.detect.baseline.panel import WEEK
from dashboard_monitor.detect.baseline.steps import ODD, Steps
from dashboard_monitor.project.rules import Band

_LEAST_UNDONE, _MOST_UNDONE = 1 / 2, 5 / 3
"""The shares of a fault that a correction undoes. With more, it has swung about as far off on the other side."""
_ROUGHLY = 3
"""An odd step that leaves no more than chance explains may miss the fault's size by this factor."""


class Arrears:
    """Of the totals that are wrong, or lately were. Each answer has one number for each series."""

    def __init__(self, found: Expectation) -> None:
        self._found, self._accounts = found, dict(_accounts(found))

    @cached_property
    def gap(self) -> Floats:
        """How far off it is, with what its baseline took in. 0 if that may be no more than the baseline's noise."""
        gap = self._found.value - self._found.own
        for row, account in self._accounts.items():
            gap[row] = account.gap(gap[row])
        return gap

    def is_settled(self, band: Band) -> Mask:
        """A correction has just put it right."""
        found = self._found
        width, is_settled = found.width(band), np.zeros_like(found.is_faulty)
        for row, account in self._accounts.items():
            is_settled[row] = account.deviations_after_a_correction <= width[row]
        # A load that did not come can undo one that came twice, and is no correction.
        return np.asarray(is_settled & ~found.presence.empty[found.panel.totals, -1])

    def lingers(self, band: Band) -> Mask:
        """It is surely still off, on whichever side."""
        found = self._found
        width, floor, is_off = found.width(band), found.floor(band), np.zeros_like(found.is_faulty)
        for row, account in self._accounts.items():
            is_sure = account.deviations > width[row] or account.has_swung
            is_off[row] = is_sure and abs(account.owed) > floor[row] and self.gap[row] != 0
        return np.asarray(found.is_faulty & is_off)


@dataclass
class _Account:
    """Of one total. Its nights are places in the panel."""

    steps: Steps
    starts: list[int]
    """The odd steps with which its fault may have begun."""
    flagged_starts: list[int]
    """Those on which its dashboard had a flag. Any other may be a real event, and by itself ends no flag."""
    onset: int
    """Of its open episode, or else tonight."""

    @cached_property
    def start(self) -> int:
        """An earlier fault may have been mended unseen, so it counts from the start that leaves the least."""
        return min(self.flagged_starts, key=self.steps.deviations)

    @cached_property
    def owed(self) -> float:
        return self.steps.net(self.start)

    @cached_property
    def deviations(self) -> float:
        """Of the least that may be owed."""
        return min(map(self.steps.deviations, self.starts))

    @cached_property
    def has_swung(self) -> bool:
        """Its last odd step took it about as far off on the other side."""
        last = int(np.flatnonzero(self.steps.is_odd)[-1])
        return self.deviations > ODD and self.steps.share_undone(self.start, last) > _MOST_UNDONE

    @cached_property
    def deviations_after_a_correction(self) -> float:
        """Infinite if there has just been none."""
        return min([*self._corrected_tonight(), *self._corrected_at_its_onset()], default=np.inf)

    def gap(self, from_its_baseline: float) -> float:
        """What was owed before its episode is in its baseline."""
        gap = from_its_baseline + self.steps.net(self.start, self.onset)
        # Steps that were too small to be odd may have made up for the odd ones.
        return 0 if self.deviations <= ODD or gap / self.owed <= 0.5 else gap

    def _corrected_tonight(self) -> Iterator[float]:
        """Tonight's step counts even if it is too small to be odd."""
        steps = self.steps.counting_tonight()
        for start in self.starts:
            share, deviations = steps.share_undone(start, -1), steps.deviations(start)
            is_rough = self.steps.is_odd[-1] and deviations <= ODD and 1 / _ROUGHLY < share < _ROUGHLY
            if _is_a_correction(share) or is_rough:
                yield deviations

    def _corrected_at_its_onset(self) -> Iterator[float]:
        """What opened its episode may itself have been a correction."""
        for start in (each for each in self.flagged_starts if self.onset - each <= WEEK):
            deviations = self.steps.deviations(start)
            if deviations <= ODD and _is_a_correction(self.steps.share_undone(start, self.onset)):
                yield deviations


def _is_a_correction(share_undone: float) -> bool:
    return _LEAST_UNDONE < share_undone < _MOST_UNDONE


def _accounts(found: Expectation) -> Iterator[tuple[int, _Account]]:
    """By row, for each total whose odd steps can be tied to a flag."""
    faults, totals, dashboards = found.faults, found.panel.totals, found.panel.roster.dashboards
    if not (rows := np.flatnonzero(_is_followed(found)).tolist()):
        return
    noise = np.mean(found.scale.reach(found.size[:, None], found.sigma[:, None]), axis=0)[:, 0]
    steps_of = {row: Steps.of(found, row, noise[row]) for row in {*rows, *totals[rows]}}
    flagged = ~np.isnan(faults.stand_ins)
    had_a_flag = {each: flagged[dashboards == each].any(axis=0) for each in set(dashboards[rows])}
    onsets = np.where(found.is_faulty, np.argmax(faults.current, axis=1), len(found.panel.days) - 1)
    for row in rows:
        steps, is_flagged = steps_of[row].odd_with(steps_of[totals[row]]), flagged[row] | flagged[totals[row]]
        # Its first bad step may have passed, within the band or as the echo of a daily series.
        delay = int(max(found.days.window[row], WEEK))
        starts = [night for night in np.flatnonzero(steps.is_odd).tolist() if is_flagged[night : night + delay].any()]
        if flagged_starts := [night for night in starts if had_a_flag[dashboards[row]][night]]:
            onset = max(int(onsets[row]), flagged_starts[0])
            starts, flagged_starts = ([night for night in each if night <= onset] for each in (starts, flagged_starts))
            yield row, _Account(steps, starts, flagged_starts, onset)


def _is_followed(found: Expectation) -> Mask:
    was_wrong = found.is_faulty | found.faults.aftermath.any(axis=1)
    has_steps = found.days.is_summed & ~found.levelling.applies & ~found.learning & ~np.isnan(found.value)
    # A slice that moves with its tile is not flagged itself.
    return np.asarray((was_wrong | was_wrong[found.panel.totals]) & has_steps)
