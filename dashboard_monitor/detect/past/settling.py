"""How long a series' periods take to settle, and how far late rows move them meanwhile."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from statistics import median_low

from dashboard_monitor.detect.past.charts import LONGEST_LATENESS
from dashboard_monitor.detect.past.revisions import Revision, Revisions
from dashboard_monitor.model.periods import Grain

A_WEEK = 7
"""Feeds keep weekly habits, so a week of nights is watched before any lateness is ruled out."""

_LEAST_DAYS = 2
_NIGHTS_TO_SHOW_A_HABIT = 5
_LEAST_UNUSUAL_SHARE = 0.1


@dataclass(frozen=True)
class Settling:
    days: int
    """A period may change until it is this old."""
    days_of_habit: int
    """Periods this old change on most nights, so even a change that was flagged is nothing."""
    greatest_fall: float = 1
    greatest_rise: float = 1
    """The shares of itself by which a younger one may move in a night."""

    @classmethod
    def declared(cls, days: int) -> "Settling":
        return cls(days, days)

    def is_too_large(self, revision: Revision) -> bool:
        total = revision.drawn[()]
        return total.then is not None and not -self.greatest_fall <= total.share <= self.greatest_rise


def learn_settling(
    seen: Revisions, night: date, grain: Grain | None, teaches: Callable[[Revision], bool], *, adds_up: bool
) -> Settling:
    nights = [each for each in seen.nights if each < night]
    by_night: dict[date, list[Revision]] = defaultdict(list)
    for revision in seen.revisions:
        by_night[revision.night].append(revision)
    oldest = [max((each.age for each in by_night[day]), default=0) for day in nights]
    habit = _with_margin(median_low(oldest)) if len(nights) >= _NIGHTS_TO_SHOW_A_HABIT else 0
    has_learned = len(nights) >= A_WEEK
    first_nights = seen.nights[:A_WEEK] if grain in (Grain.DAY, Grain.WEEK) else []
    runs = ([each for each in by_night[day] if day == night or teaches(each)] for day in first_nights)
    days = max([habit, *(_with_margin(_run_of_late_rows(run, grain, adds_up=adds_up)) for run in runs)])

    late = []
    for revision in sorted(seen.revisions, key=lambda each: each.age):
        if revision.night < night and teaches(revision) and 1 <= revision.age <= max(days, A_WEEK):
            days = max(days, _with_margin(revision.age))
            late += [revision.drawn[()].share] if revision.drawn[()].then is not None else []
    # A daily chart shows every age each night. A longer period passes through each age too seldom to rule one out.
    days = max(days, _LEAST_DAYS if has_learned and grain is Grain.DAY else A_WEEK)
    fall, rise = (max([_LEAST_UNUSUAL_SHARE, *(2 * sign * share for share in late)]) for sign in (-1, 1))
    # Late rows add to a total, so a large fall is news from the first night.
    return Settling(days, habit, fall if has_learned or adds_up else 1, rise if has_learned else 1)


def _with_margin(age: int) -> int:
    """Half as long again, as the latest row yet seen is seldom the latest that there will be."""
    return age + age // 2 + 1 if age > 0 else 0


def _run_of_late_rows(revisions: Sequence[Revision], grain: Grain | None, *, adds_up: bool) -> int:
    """How far back one night's changes run unbroken from the newest period. Late rows fade out; a rewrite does not."""
    reach, step = 0, A_WEEK if grain is Grain.WEEK else 3
    for revision in sorted(revisions, key=lambda each: each.age):
        if revision.age <= reach + step and (revision.drawn[()].amount >= 0 or not adds_up):
            reach = revision.age
    return reach if reach <= LONGEST_LATENESS else 0
