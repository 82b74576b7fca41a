"""How often a dataset's date column gets new rows, and whether it has now gone without them for clearly longer."""

from calendar import day_name
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from itertools import islice, pairwise
from statistics import median_high, median_low
from typing import NamedTuple

from dashboard_monitor.ledger.date_columns import Span
from dashboard_monitor.model.feeds import usual_waits
from dashboard_monitor.model.periods import DAY
from dashboard_monitor.model.wording import counted, listed

_WEEK = 7 * DAY
_FEWEST_MOVES = 3
_NIGHTLY = 0.65
"""The share of its moves that must come straight after another. A feed of weekdays has four in five."""
NIGHTS_TO_BE_SURE = 2
"""One late load is not a stop."""


class _Stay(NamedTuple):
    """The nights on which a column's rows were seen to reach no further than one day."""

    day: date
    first: date
    last: date
    is_foretold: bool
    """The day was in the future when it was first seen."""

    @property
    def lag(self) -> timedelta:
        return self.first - self.day


@dataclass
class Pace:
    """It counts nights without new rows, so a feed that is always some days behind is as steady as any other."""

    spans: Sequence[Span]
    is_day_off: Callable[[date], bool] = lambda _: False

    @cached_property
    def follows_the_nights(self) -> bool:
        """Weeks, months, due dates and rare events do not."""
        moves = list(pairwise(self._stays))
        nightly = sum(
            before.first == before.last and after.day - before.day < _WEEK and not after.is_foretold
            for before, after in moves
        )
        return nightly >= max(_FEWEST_MOVES, _NIGHTLY * len(moves))

    @property
    def last_day(self) -> date:
        return self.spans[-1].latest

    @property
    def last_moved(self) -> date:
        return self._stays[-1].first

    @property
    def is_ahead(self) -> bool:
        return self.spans[-1].is_ahead

    @property
    def habit(self) -> str:
        weekdays, wait = [day_name[each] for each in sorted(self.weekdays)], self.usual_wait
        nights = "every night" if len(weekdays) == len(day_name) else f"on the nights of {listed(weekdays, most=6)}"
        gaps = f", with gaps of up to {counted(wait, 'night')}" if wait else ""
        return f"It usually has new rows {nights}{gaps}."

    @cached_property
    def weekdays(self) -> set[int]:
        """Those on whose nights it usually moves. One that has yet to be seen is not among them."""
        first, *later = self._stays
        # Nobody saw the first rows come, but they were new if they were as recent as any since.
        seen = [first, *later] if first.lag <= min(each.lag for each in later) else later
        moves = Counter(each.first.weekday() for each in seen)
        return {weekday for weekday, count in moves.items() if 2 * count >= max(moves.values())}

    @property
    def usual_wait(self) -> int:
        """How many of those nights in a row it may go without new rows."""
        return self._waits[-1]

    @property
    def spacing(self) -> int:
        """How far apart its moves may be, to say which of two columns is the steadier."""
        return self.limit

    @property
    def limit(self) -> int:
        """The wait that is a stop. The less even its waits are, the longer the next may be by chance."""
        return self.usual_wait + NIGHTS_TO_BE_SURE + 2 * (self.usual_wait - median_low(self._waits))

    def has_stopped(self, night: date, last_day_wanted: date) -> bool:
        stay = self._stays[-1]
        # Old rows that come late leave it as far behind as if they had come on time.
        stay = stay._replace(first=min(stay.first, stay.day + self._usual_lag(stay)))
        if last_day_wanted < night:
            night = min(night, last_day_wanted + stay.lag)
        return len(list(islice(self._missed(stay, night), self.limit))) == self.limit

    def _usual_lag(self, stay: _Stay) -> timedelta:
        """Of that weekday's rows, as Friday's may always come on Monday."""
        alike = [each.lag for each in self._stays[:-1] if each.day.weekday() == stay.day.weekday()]
        return median_high(alike) if alike else max(each.lag for each in self._stays[:-1])

    @cached_property
    def _waits(self) -> list[int]:
        """Shortest first."""
        return usual_waits([len(list(self._missed(each, each.last))) for each in self._stays[:-1]])

    def _missed(self, stay: _Stay, until: date) -> Iterator[date]:
        """A day off may have no load, and no rows for a later night's load to bring."""
        for step in range(1, (until - stay.first).days + 1):
            night, day = stay.first + step * DAY, stay.day + step * DAY
            if night.weekday() in self.weekdays and not (self.is_day_off(night) or self.is_day_off(day)):
                yield night

    @cached_property
    def _stays(self) -> list[_Stay]:
        """A backfill sees every day's rows on time, however late they came, so it says nothing of a feed's pace."""
        stays: list[_Stay] = []
        foretold = {each.latest for each in self.spans if each.is_in_the_future}
        for span in (each for each in self.spans if not (each.is_backfilled or each.is_in_the_future)):
            if stays and span.latest <= stays[-1].day:
                stays[-1] = stays[-1]._replace(last=span.night)
            else:
                stays.append(_Stay(span.latest, span.night, span.night, span.latest in foretold))
        return stays
