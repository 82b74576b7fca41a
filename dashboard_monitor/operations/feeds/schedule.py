"""The schedule that a table's days keep, which one night can see, and whether its rows have now missed it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from itertools import islice, pairwise

from dashboard_monitor.ledger.feeds import Arrival
from dashboard_monitor.model.feeds import usual_gap, usual_waits
from dashboard_monitor.model.periods import DAY
from dashboard_monitor.model.wording import counted
from dashboard_monitor.operations.feeds.pace import NIGHTS_TO_BE_SURE

_SLACK = 0.2
"""A monthly load comes on no fixed day."""
_LONG_AGO = 14


@dataclass
class Schedule:
    """Until loads have been seen, each day's rows are taken to come by themselves."""

    arrivals: Sequence[Arrival]
    is_day_off: Callable[[date], bool]

    @cached_property
    def is_a_feed(self) -> bool:
        """An outage makes its days uneven for a while, and chance makes those of rare events even for a while."""
        known = [gap is not None for gap in self._gaps]
        return any(known) and (known[-1] or 2 * sum(known) >= len(known))

    @property
    def had_ended(self) -> bool:
        """Long before the monitor first looked, as an archive has, or a lookup table that was filled over some days."""
        return not self._moves[1:] and (self.last_moved - self.last_day).days > self.limit + _LONG_AGO

    @property
    def last_day(self) -> date:
        return self._moves[-1].day

    @property
    def last_moved(self) -> date:
        return self._moves[-1].night

    @property
    def is_ahead(self) -> bool:
        """Of due dates, or of the time of a load."""
        return self.last_day > self.last_moved

    @cached_property
    def spacing(self) -> int:
        """The most days that it usually has from one with rows to the next."""
        return next(filter(None, reversed(self._gaps)))

    @cached_property
    def limit(self) -> int:
        """The wait that is a stop."""
        return self._usual_wait + max(NIGHTS_TO_BE_SURE, round(_SLACK * self._usual_wait))

    @property
    def habit(self) -> str:
        if not self._moves[1:]:
            return f"Its days are at most {counted(self.spacing, 'day')} apart, and no load has been seen yet."
        return f"It usually has new rows within {counted(self._usual_wait, 'night')}."

    def has_stopped(self, night: date, last_day_wanted: date) -> bool:
        if (last_day_wanted - self.last_day).days < self.spacing:
            return False
        since = self._waiting_since
        steps = (step * DAY for step in range(1, (night - since).days + 1))
        # A day off may have no load, and no rows for a later night's load to bring.
        missed = (step for step in steps if not any(self.is_day_off(start + step) for start in (since, self.last_day)))
        return len(list(islice(missed, self.limit))) == self.limit

    @property
    def _waiting_since(self) -> date:
        """Old rows that come late leave it as far behind as if they had come on time."""
        lags = usual_waits([(each.night - each.day).days for each in self._moves[:-1]])
        on_time = self.last_day + lags[-1] * DAY if lags else date.max
        return max(self.last_day, min(self.last_moved, on_time))

    @cached_property
    def _usual_wait(self) -> int:
        """In nights, from one load to the next. A weekly load may bring the rows of every day."""
        steps = [max(new.day - old.day, new.night - old.night).days for old, new in pairwise(self._moves)]
        return max([self.spacing, *usual_waits(steps)])

    @cached_property
    def _gaps(self) -> list[int | None]:
        """At each arrival. A table that keeps only its last few days shows its schedule by those that it has had."""
        *earlier, last = [each.gap for each in self.arrivals] or [None]
        return [*earlier, last or usual_gap([each.day for each in self._moves])]

    @cached_property
    def _moves(self) -> list[Arrival]:
        """Going back to an earlier day, as after a rollback, brings no new rows."""
        moves: list[Arrival] = []
        for each in self.arrivals:
            if not moves or each.day > moves[-1].day:
                moves.append(each)
        return moves
