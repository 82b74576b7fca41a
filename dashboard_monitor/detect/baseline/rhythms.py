"""What the weekday and the place in the month add to a series. Values are on their scale, and without their trend."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import numpy as np

from dashboard_monitor.detect.baseline.arrays import (
    Floats,
    Mask,
    cautious_median,
    cautious_medians_of_others,
    deviation,
    known_or,
    mean,
    median,
    ranked,
)
from dashboard_monitor.detect.baseline.caching import cached_property
from dashboard_monitor.detect.baseline.panel import WEEK
from dashboard_monitor.project.calendars import WorkingDays, place_in_month, places

CLEAR_DEVIATIONS = 3
"""Two nights that are both this far out on one side are no coincidence."""
_LONE_DEVIATIONS = CLEAR_DEVIATIONS * np.sqrt(2)
"""One night must be this far out to say as much."""
_AGREEMENT = 0.8
"""A habit is of much the same size each month, and two storms are not."""


@dataclass(frozen=True)
class Months:
    """The calendar of a panel's nights, tonight included."""

    days: Sequence[date]
    working: WorkingDays
    declared: Mask
    """The nights that are declared for every month."""
    closed: Mask
    seen: Mask

    @cached_property
    def places(self) -> list[tuple[int, int | None]]:
        """Of each night in its month, of two kinds: among its days, and among its working days."""
        return [(place_in_month(day), self.working.place_in_month(day)) for day in self.days]

    def like_tonight(self, kind: int) -> list[int]:
        """The nights of the two months before that had tonight's place."""
        *earlier, tonight = (each[kind] for each in self.places)
        return [night for night, place in enumerate(earlier) if place and place == tonight][-2:]

    def is_shut_on(self, place: int | None) -> Mask:
        """Whether that day of tonight's month is one on which each series has no rows."""
        tonight = self.days[-1]
        forwards, backwards = places(tonight)
        ahead = (place or 0) - (forwards if place and place > 0 else backwards)
        return self.closed[:, ahead % WEEK - WEEK - 1]


def weekday_effects(values: Floats) -> Floats:
    """For each earlier night and then tonight, by median polish. They are zero where they forecast no better."""
    weeks = values.reshape(len(values), -1, WEEK)
    about_the_week = weeks - median(weeks, least=2)[..., None]
    rough = known_or(median(about_the_week.transpose(0, 2, 1)), 0)
    by_weekday = (weeks - median(weeks - rough[:, None, :], least=2)[..., None]).transpose(0, 2, 1)
    usual = cautious_median(by_weekday, least=2)
    # A night's own value would flatter its error, so each is given the effect that the other weeks show.
    effects = np.where(np.isnan(usual)[..., None], 0, known_or(cautious_medians_of_others(by_weekday), 0))
    effects = effects.transpose(0, 2, 1).reshape(values.shape)
    with_them, without = (mean(np.abs(np.diff(each, axis=1))) for each in (values - effects, values))
    helps = (with_them < without) | (np.isnan(without))
    return np.where(helps[:, None], np.column_stack([effects, known_or(usual[:, 0], 0)]), 0)


def monthly_effects(errors: Floats, months: Months) -> tuple[Floats, Floats]:
    """What tonight must add, and what it may, given that this place in the month stood out in both months before.

    It only may if the two differ much, or had a second place in common that tonight lacks, which could be the reason.
    That is ruled out if tonight is declared, if only tonight's place is a month's first or last day, or if the other
    is this month a day on which the series has no rows. It also may if the other month's night did not run.
    """
    where, noise = months.places, deviation(errors)
    must, may = np.zeros(len(errors)), np.zeros(len(errors))
    missed = ~months.seen & np.logical_or.accumulate(months.seen, axis=1)
    for kind, other in ((0, 1), (1, 0)):
        if len(nights := months.like_tonight(kind)) == 2:
            is_half_seen = missed[:, nights].any(axis=1)
            effect = np.where(is_half_seen, median(errors[:, nights]), cautious_median(errors[:, nights], least=2))
            is_clear = np.abs(effect) > CLEAR_DEVIATIONS * noise
            rival = where[nights[0]][other]
            has_no_rival = not rival == where[nights[1]][other] != where[-1][other]
            is_plainer = where[-1][kind] in (1, -1) and rival not in (1, -1)
            is_the_reason = (
                (has_no_rival or is_plainer) | months.declared[:, -1] | (other == 0 and months.is_shut_on(rival))
            )
            usual = median(errors[:, nights])
            # Each of the two is half of their difference from the usual, and noise alone makes them differ.
            agree = np.abs(usual - effect) < np.fmax((1 - _AGREEMENT) * np.abs(usual), CLEAR_DEVIATIONS * noise / 2)
            is_sure = is_clear & agree & is_the_reason & ~is_half_seen
            must, may = np.where(is_sure, usual, must), np.where(is_clear, usual, may)
    return must, np.where(must == 0, may, must)


def lapsed_effects(meant: Floats, months: Months) -> Floats:
    """What tonight may add, as this place in the month did in one of the two before, when it was no news.

    `meant` has the errors of what was expected in place of flagged nights, so a first occurrence is not among them.
    """
    nights = [night for kind in (0, 1) for night in months.like_tonight(kind)]
    if not nights:
        return np.zeros(len(meant))
    found = known_or(meant[:, nights], 0)
    effect = ranked(found, np.argmax(np.abs(found), axis=1))
    return np.where(np.abs(effect) > _LONE_DEVIATIONS * deviation(meant), effect, 0)
