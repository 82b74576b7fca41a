"""What an earlier night's widget shows on today's rows, by setting the clock back where that is sound."""

import logging
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple

from dashboard_monitor.detect.causes.drilling import Ask
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.past import is_unchanged
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor.model.series import Dimensions
from dashboard_monitor.model.values import as_number
from dashboard_monitor.queries.anatomy import narrowed

_log = logging.getLogger(__name__)


class Look(NamedTuple):
    value: float | None
    """None for a blank."""

    def mends(self, flag: Result) -> bool:
        """The flag's limits would have let it pass, and it has come at least half of the way back."""
        now = self.value
        if now is None or (flag.low is not None and now < flag.low) or (flag.high is not None and now > flag.high):
            return False
        if flag.value is None or flag.expected is None:
            return now != (flag.value or 0)
        return abs(now - flag.value) > abs(now - flag.expected)

    def repeats(self, flag: Result, then: Observation) -> bool:
        blank = 0 if then.definition.form.adds_up else None
        now, was = (blank if value is None else value for value in (self.value, flag.value))
        return is_unchanged(now, was)

    def verdict(self, flag: Result, then: Observation, tonight: Observation) -> tuple[Outcome, str | None]:
        """Whether the flagged value has been mended, and what it shows, if that can be said."""
        shows = "has no rows" if self.value is None else f"shows {then.show_exactly(self.value)}"
        if self.repeats(flag, then):
            return Outcome.FAILED, f"still {shows}"
        has_slid = (tonight.period.first_day or date.min) > (then.period.first_day or date.min)
        if has_slid and not is_one_day(then) and (self.value or 0) < (flag.value or 0):
            return Outcome.NOT_EVALUATED, f"now {shows}"  # the table may only have dropped the window's oldest days
        if self.mends(flag):
            return Outcome.PASSED, f"now {shows}"
        # Rows that have all gone are no evidence, as the table may not keep its past.
        return (Outcome.FAILED, f"now {shows}") if self.value else (Outcome.NOT_EVALUATED, None)


@dataclass
class SecondLooks:
    ask: Ask | None
    most: int
    """How many statements it may send."""
    _taken: dict[tuple[str, date], Look | None] = field(default_factory=dict)

    @property
    def is_spent(self) -> bool:
        return len(self._taken) >= self.most

    def at(self, then: Observation, dimensions: Dimensions) -> Look | None:
        """At a widget's total, or at one slice of it. None if it could not look."""
        anatomy, statement = then.definition.anatomy, then.definition.statement
        if not (self.ask and anatomy and statement and can_be_set_back(then)):
            return None
        try:
            key = narrowed(anatomy, statement, dimensions), then.date
            if key not in self._taken and not self.is_spent:
                self._taken[key] = None  # so that a failure is not tried again
                rows = self.ask(then, *key)
                self._taken[key] = Look(as_number(rows[0][0]) if rows else None)
        except Exception:  # a look only adds to what is said, so none may fail the night
            _log.info("%s could not be recomputed for %s", then.name, then.date, exc_info=True)
            return None
        return self._taken.get(key)


def has_plain_window(seen: Observation) -> bool:
    """Its days are known, which they are not for a window of hours or one that follows the data."""
    return bool(seen.period.first_day and seen.period.last_day and not seen.period.other_terms)


def is_one_day(seen: Observation) -> bool:
    return has_plain_window(seen) and seen.period.first_day == seen.period.last_day


def can_be_set_back(then: Observation) -> bool:
    """A window with no end would now take in later rows, and a row that is picked may now be another."""
    ends_in_time = has_plain_window(then) and (then.period.last_day or date.max) <= then.date
    return ends_in_time and then.definition.keeps_to_its_period and not (then.grain or then.period_shown)
