"""What a widget or a dataset that has no history is compared with: its last sound night."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property

from dashboard_monitor.collect.observer import Collected
from dashboard_monitor.detect.history import History
from dashboard_monitor.detect.second_looks import is_one_day
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.lineage.graph import Lineage
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.past import PeriodValue, underlying
from dashboard_monitor.model.periods import DAY, Grain
from dashboard_monitor.model.series import Series, View
from dashboard_monitor.night.calendar import dates
from dashboard_monitor.night.wrong_nights import WrongNights

MOST_NIGHTS_BACK = 14
"""How far before the last published night a sound one is sought. An older one says little about tonight."""

_WEEK = 7 * DAY

_Shown = dict[Series, Observation]
"""One widget or dataset on one night."""


@dataclass
class StandIns:
    """It sends no statement until it meets something new."""

    ledger: Ledger
    lineage: Lineage
    published_night: Callable[[], date | None]
    collect_published: Callable[[date, bool], Sequence[Collected]]
    """Given a night, and whether it is `observed`."""
    _collected: dict[tuple[date, bool], dict[View, _Shown]] = field(default_factory=dict)

    def added_to(self, collected: Sequence[Collected], night: date, history: History) -> list[Collected] | None:
        """None if there is nothing to add for this history's dashboard."""
        tonight, earlier = history.nights[night], history.before(night)
        totals = [*tonight.tiles.values(), *(profile.row_count for profile in tonight.profiles.values())]
        new = [each for each in totals if not any(then.whole_of(underlying(each.series)) for then in earlier)]
        if not (new and (last := self._last)):
            return None
        rows = list(collected)
        for chart in (each for each in new if each.grain is Grain.DAY and each.is_of_a_period):
            rows = _without_wrong_days(rows, chart, self._wrong.of(chart.definition.tables))
        by_view = {each.series.view: self._for(each, last) for each in reversed(new) if not each.grain}
        return [*(row for shown in by_view.values() for row in shown.values()), *rows]

    def _for(self, total: Observation, last: date) -> _Shown:
        """Where any of several values may be the fair one, only a move from them all is a fault."""
        found = [each for each in self._candidates(total, last) if _value(total, each)]
        found += (each for each in self._a_week_before(total, last) if _value(total, each))
        return min(found, key=lambda each: abs(_value(total, each) - (total.value or 0)), default={})

    def _candidates(self, total: Observation, last: date) -> Iterator[_Shown]:
        wrong, latest = self._wrong.of(total.definition.tables), min(last, total.date - DAY)
        opens = min(total.period.first_day or total.date, total.date)
        nights = reversed(dates(last - MOST_NIGHTS_BACK * DAY, latest))
        sound = next((each for each in nights if wrong.isdisjoint(dates(each - (total.date - opens), each))), None)
        if sound and sound != last and self._can_be_set_back(total, sound):
            yield (set_back := self._shown(total, sound, observed=False))
            # Tonight's window still covers a wrong day, and the staged rows may not have mended it.
            if _value(total, set_back) and any((total.period.first_day or date.min) <= day <= latest for day in wrong):
                yield self._shown(total, latest, observed=latest == last)
        elif last not in wrong:
            # If tonight was published once already, that publish takes the place of the night before.
            yield {series: _moved(row, latest) for series, row in self._shown(total, last, observed=True).items()}

    def _a_week_before(self, total: Observation, last: date) -> Iterator[_Shown]:
        """A Monday is more like the last Monday than like Sunday. A window of many days has every weekday."""
        night = total.date - _WEEK
        is_sound = night < last and night not in self._wrong.of(total.definition.tables)
        if is_one_day(total) and is_sound and self._can_be_set_back(total, night):
            yield self._shown(total, night, observed=False)

    def _can_be_set_back(self, total: Observation, night: date) -> bool:
        then = self._shown(total, night, observed=False).get(total.series)
        if not (then and then.is_evidence and then.period.last_day):
            return False
        if then.widget and not then.definition.keeps_to_its_period:
            return False
        # A table that has let go of a window's first days would give only a part of its value.
        opens = then.period.first_day or then.period.last_day
        return opens == then.period.last_day or bool(_value(total, self._shown(total, opens, observed=False)))

    def _shown(self, total: Observation, night: date, *, observed: bool) -> _Shown:
        if (night, observed) not in self._collected:
            views = self._collected[night, observed] = {}
            for row in self.collect_published(night, observed):
                if isinstance(row, Observation):
                    views.setdefault(row.series.view, {})[row.series] = row
        return self._collected[night, observed].get(total.series.view, {})

    @cached_property
    def _last(self) -> date | None:
        return self.published_night()

    @cached_property
    def _wrong(self) -> WrongNights:
        assert self._last
        return WrongNights(self.ledger, self.lineage, self._last - MOST_NIGHTS_BACK * DAY, self._last)


def _value(total: Observation, shown: _Shown) -> float:
    then = shown.get(total.series)
    return (then.value or 0) if then and then.is_evidence else 0


def _moved(row: Observation, night: date) -> Observation:
    """With its window, as one that opens after its night counts as empty."""
    first_day, last_day = (day and day - (row.date - night) for day in (row.period.first_day, row.period.last_day))
    return replace(row, date=night, period=row.period._replace(first_day=first_day, last_day=last_day))


def _without_wrong_days(rows: list[Collected], newest: Observation, wrong: set[date]) -> list[Collected]:
    """A chart by day is compared with its own earlier days. The last sound one takes the place of each wrong one."""
    chart, wrong = underlying(newest.series), {day for day in wrong if day < (newest.period.first_day or newest.date)}
    own = [row for row in rows if isinstance(row, PeriodValue) and row.series.total == chart]
    dropped = {id(row) for row in own if row.first_day in wrong}
    kept = [row for row in rows if id(row) not in dropped]
    for day in wrong:
        sound = max((row.first_day for row in own if row.first_day < day and row.first_day not in wrong), default=None)
        kept += (replace(row, first_day=day, shown_from=day, last_day=day) for row in own if row.first_day == sound)
    return kept
