"""The steps that one total of many days took from night to night, and how far each was from what was due."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from dashboard_monitor.detect.baseline.arrays import Floats, Ints, Mask, divide, known_or
from dashboard_monitor.detect.baseline.bands import Expectation

ODD = 3
"""In standard deviations. A band is wider, but in a total that was lately wrong a further jump is likely."""
_QUIETEST = 0.25
"""Of tonight's variance, so that a day on which nothing is due has some."""


@dataclass(frozen=True)
class Steps:
    """Each array has one number for each night, which is 0 outside the total's period and where it has no value."""

    surprises: Floats
    variances: Floats
    is_odd: Mask

    @classmethod
    def of(cls, found: Expectation, row: int, noise: float) -> Self:
        """`noise` is the standard deviation of tonight's step. A step that follows missed nights includes theirs."""
        values, in_period = found.faults.actual[row], found.days.in_period[row]
        seen = np.flatnonzero(in_period & ~np.isnan(values))
        due = np.where(in_period, known_or(found.due[row], 0), 0)
        surprises, variances, is_onset = np.zeros_like(values), np.zeros_like(values), np.zeros_like(in_period)

        # A flagged night recorded what was due on it, which may have been a monthly or a yearly peak.
        gaps, gaps_before = _recorded_gaps(found, row, seen)
        surprises[seen] = known_or(gaps - known_or(gaps_before, 0), _against(due, found, row, seen))
        is_onset[seen] = ~np.isnan(gaps) & np.isnan(gaps_before)
        is_onset[-1] = False  # tonight has not been flagged yet

        busyness = 1 if found.days.rolls[row] else np.fmax(divide(due, found.size[[row]]), _QUIETEST)
        # Where no night has ever been off, only rounding is.
        noise = np.fmax(noise, 1e-9 * (1 + abs(found.own[row])))
        variances[seen] = np.diff(np.cumsum(in_period * busyness)[seen], prepend=0) * noise**2
        return cls(surprises, variances, is_onset | (surprises**2 > ODD**2 * variances))

    def odd_with(self, tile: Self) -> Self:
        """A thin slice's noise can hide a step that its tile shows."""
        return replace(self, is_odd=(self.is_odd | tile.is_odd) & (self.variances > 0))

    def counting_tonight(self) -> Self:
        return replace(self, is_odd=np.append(self.is_odd[:-1], True))

    def net(self, start: int, end: int | None = None) -> float:
        """What the odd steps come to, from one night up to the night before another."""
        return float((self.surprises * self.is_odd)[start:end].sum())

    def deviations(self, start: int) -> float:
        """How large their net is from a night on, against the noise that they have between them."""
        return float(abs(self.net(start)) / np.sqrt((self.variances * self.is_odd)[start:].sum()))

    def share_undone(self, start: int, turn: int) -> float:
        """Of the fault that built up from `start`, by the odd steps from `turn` on. It is 0 if none had built up."""
        fault = self.net(start, turn)
        return -self.net(turn) / fault if fault else 0


def _against(due: Floats, found: Expectation, row: int, seen: Ints) -> Floats:
    """A period's first step is from 0. Otherwise the first is unknown, and nothing is known of a declared date's."""
    first = 0 if found.days.restarts[row].any() else np.nan
    surprises = np.diff((found.faults.actual[row] - due.cumsum())[seen], prepend=first)
    return np.where(found.special[row, seen], 0, known_or(surprises, 0))


def _recorded_gaps(found: Expectation, row: int, seen: Ints) -> tuple[Floats, Floats]:
    """How far each flagged night, and tonight, was from its baseline, and the same of the night before each."""
    faults = found.faults
    gaps = (faults.actual[row] - np.append(faults.stand_ins[row, :-1], found.own[row]))[seen]
    before = np.append(np.nan, gaps[:-1])
    if not (found.is_faulty[row] or faults.spoilt[row, -2]):
        before[-1:] = np.nan  # tonight's baseline starts from the value, as that fault is over
    return gaps, before
