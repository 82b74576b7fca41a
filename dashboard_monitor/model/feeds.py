"""A table's feed, as the days in one of its date columns show it."""

from collections.abc import Collection, Sequence
from datetime import date
from itertools import pairwise
from math import ceil

from dashboard_monitor.model.periods import DAY

NEWEST_DAY = "newest_day"
"""The measure of a feed's observation. Its text is that day, and its value is the usual gap between days, if any."""
RECENT_STEPS = 20

_WEEK = 7 * DAY
_DAYS_COMPARED = 40
_FEWEST_REPEATS = 3
_REPEATING = 0.75
"""The share of its days that must also have had rows a week before."""
_EVEN_GAPS = {range(1, 2): 4, range(13, 18): 3, range(27, 35): 3}
"""From one day, fortnight or month to the next, and how many such gaps in a row show a schedule."""
_WAITS_TO_TELL_AN_OUTAGE = 5
"""With fewer, a long wait may as well be the rule, as in a lookup table that was edited on a few days."""
_OUTAGES = 0.1
"""The share of its waits, longest first, that teach nothing."""


def usual_gap(days: Collection[date]) -> int | None:
    """The most days from one with rows to the next. None if they keep no schedule, as rare events do not."""
    recent = sorted(days)[-_DAYS_COMPARED:]
    gaps = [(after - before).days for before, after in pairwise(recent)][-RECENT_STEPS:]
    return usual_waits(gaps)[-1] if _repeats_weekly(recent) or _are_even(gaps) else None


def usual_waits(waits: Sequence[int]) -> list[int]:
    """Shortest first, and without those that were outages."""
    outages = ceil(_OUTAGES * len(waits)) if len(waits) >= _WAITS_TO_TELL_AN_OUTAGE else 0
    return sorted(waits)[: len(waits) - outages]


def _repeats_weekly(days: Sequence[date]) -> bool:
    """As the rows of every day, of weekdays, or of each Monday do."""
    repeats = [day - _WEEK in days for day in days if day - _WEEK >= days[0]]
    return sum(repeats) >= max(_FEWEST_REPEATS, _REPEATING * len(repeats))


def _are_even(gaps: Sequence[int]) -> bool:
    return any(len(gaps) >= fewest and all(gap in usual for gap in gaps) for usual, fewest in _EVEN_GAPS.items())
