"""What earlier nights recorded about a flagged day. It is read only once the day is seen to have changed."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import NamedTuple

from dashboard_monitor.detect.baseline.arrays import known
from dashboard_monitor.detect.growth import usual_growth
from dashboard_monitor.detect.history import History
from dashboard_monitor.detect.night import Examination, Night
from dashboard_monitor.detect.second_looks import can_be_set_back, is_one_day
from dashboard_monitor.detect.usual_slices import usual_limits
from dashboard_monitor.model.extents import Extent, UsualSlice
from dashboard_monitor.model.observations import Observation, Standing
from dashboard_monitor.model.past import underlying
from dashboard_monitor.model.periods import DAY, Grain, Period
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.series import Dimensions, Series

Read = Callable[[Observation, date, date, tuple[Observation, ...]], Examination]
"""A widget's dashboard, for judging the nights from the first date to the last. The last has only the values given."""
_NO_LIMITS = UsualSlice((), None, None, may_be_empty=True)
_MOST_NIGHTS_MISSED = 7


class Yardstick(NamedTuple):
    """What one widget must show of a day, for that day to count as mended."""

    then: Observation
    extent: Extent
    dimensions: Dimensions
    """Of the value that `is_sound` judges. The extent has the limits of the widget's slices."""
    is_sound: Callable[[float | None], bool]
    expected: float | None


class Neighbour(NamedTuple):
    """A tile on a night when it was not flagged."""

    then: Observation
    recorded: dict[Dimensions, float | None]
    """Its total and its slices."""


@dataclass
class Recall:
    night: Night
    read: Read
    _others: dict[tuple[object, ...], list[Yardstick]] = field(default_factory=dict)

    def other_widgets(self, flag: Result, days: Period) -> list[Yardstick]:
        """Those that would have judged these days of the same rows, on any dashboard. Their flags are left out."""
        if not (flag.extent and days.last_day):
            return []
        if (key := (days, flag.extent.tables, flag.viewer)) not in self._others:
            self._others[key] = [
                yardstick
                for widgets in self._over_its_rows(flag)
                for examination, seen in self._showing(days, widgets)
                for yardstick in _yardsticks(examination, seen)
            ]
        own = flag.series.total, flag.extent.period
        return [each for each in self._others[key] if (each.then.series, each.then.period) != own]

    def datasets(self, flag: Result, days: Period) -> Iterator[Observation]:
        """The row count of each that would have had just these days of the same rows, on the night for that."""
        for widget, *_ in self._over_its_rows(flag):
            history = self.read(widget, flag.date, self.night.date, ()).history
            nights = history.nights[flag.date], *history.before(flag.date)
            for profile in next((each.profiles for each in nights if each.profiles), {}).values():
                then = profile.row_count if profile.row_count.period == days else _blank(profile.row_count, days)
                if then and then.date < self.night.date and can_be_set_back(then) and self._shares_rows(flag, then):
                    yield then

    def days_missed_beside(self, flagged: Yardstick) -> Iterator[Period]:
        """Of the skipped or held nights on either side of a daily tile's, as its fault may have spoilt them too."""
        then = flagged.then
        if not is_one_day(then) or flagged.extent.place_on_axis:
            return
        assert then.period.last_day
        seen = (night.tiles.get(then.series) for night in self._history(then).nights.values())
        observed = {then.date, self.night.date, *(e.date for e in seen if e and e.standing is Standing.OBSERVED)}
        first = max((night + DAY for night in observed if night < then.date), default=then.date)
        last = min((night - DAY for night in observed if night > then.date), default=then.date)
        for nights in range((first - then.date).days, (last - then.date).days + 1):
            if 0 < abs(nights) <= _MOST_NIGHTS_MISSED:
                day = then.period.last_day + nights * DAY
                yield Period(day, day)

    def earlier(self, then: Observation) -> list[Neighbour]:
        """The likeliest to have grown alike, and then the nearest, as a table may not keep a week."""
        history = self._history(then)

        def unlikeness(seen: Observation) -> tuple[bool, ...]:
            is_edited = seen.definition.fingerprint != then.definition.fingerprint
            is_backfilled = seen.standing is not Standing.OBSERVED
            return not seen.value, is_edited, is_backfilled, seen.date.weekday() != then.date.weekday()

        sound = [each for each in reversed(_sound_nights(history, then.series)) if each.date < then.date]
        chosen = dict.fromkeys([min(sound, key=unlikeness), sound[0]] if sound else [])
        return [_neighbour(history, each) for each in chosen]

    def later(self, then: Observation) -> Neighbour | None:
        """The nearest that has none of its days, as a mend would pass for growth."""
        history, last_day = self._history(then), then.period.last_day or date.max
        sound = (each for each in _sound_nights(history, then.series) if each.standing is Standing.OBSERVED)
        later = (each for each in sound if each.value and (each.period.first_day or date.min) > last_day)
        return next((_neighbour(history, each) for each in later), None)

    def last_night(self, then: Observation) -> Neighbour | None:
        """None unless it was sound."""
        history = self._history(then)
        last = (each for each in _sound_nights(history, then.series) if each.date == self.night.date - DAY)
        return next((_neighbour(history, each) for each in last), None)

    def _over_its_rows(self, flag: Result) -> list[list[Observation]]:
        """Tonight's widgets that read the flagged rows, by dashboard."""
        seen = (each for each in self.night.tiles if each.series.context.viewer in (None, flag.viewer))
        widgets = [each for each in seen if self._shares_rows(flag, each)]
        return [[e for e in widgets if e.dashboard == name] for name in sorted({each.dashboard for each in widgets})]

    def _shares_rows(self, flag: Result, seen: Observation) -> bool:
        lineage = self.night.lineage
        return bool(flag.extent and lineage.read_by(flag.extent.tables) & lineage.behind(seen.definition.tables))

    def _history(self, then: Observation) -> History:
        return self.read(then, then.date, self.night.date, ()).history

    def _showing(
        self, period: Period, widgets: Sequence[Observation]
    ) -> Iterator[tuple[Examination, list[Observation]]]:
        """Of one dashboard: the night on which each widget showed just those days, or would have, had it been seen."""
        assert period.last_day
        latest = self.read(widgets[0], period.last_day, self.night.date, ())
        unseen = {each.series: each for each in widgets}
        for night in (each for each in latest.history.nights.values() if each.date >= period.last_day):
            own = [night.tiles[series] for series in night.tiles if underlying(series) in unseen]
            if seen := [each for each in own if _shows_just(each, period)]:
                yield Examination(replace(self.night, date=night.date), latest.history, past=latest.past), seen
            for each in seen:
                unseen.pop(underlying(each.series), None)
        blanks = list(filter(None, (_blank(each, period) for each in unseen.values())))
        for day in sorted({each.date for each in blanks if each.date < self.night.date}):
            own = [each for each in blanks if each.date == day]
            yield self.read(widgets[0], day, day, tuple(own)), own


def _shows_just(seen: Observation, period: Period) -> bool:
    """Each night judges a chart's latest whole week or month afresh, and nobody is told what a backfill saw."""
    is_told = seen.grain is Grain.DAY or (seen.grain is None and seen.standing is Standing.OBSERVED)
    return seen.period == period and seen.is_judged and is_told


def _blank(tile: Observation, day: Period) -> Observation | None:
    """In place of a daily value on a night that was skipped or held, so that its limits can be worked out."""
    if tile.grain or not (is_one_day(tile) and tile.period.last_day and day.last_day and day.first_day == day.last_day):
        return None
    night = day.last_day + (tile.date - tile.period.last_day)
    return replace(tile, date=night, period=day, standing=Standing.RECONSTRUCTED, value=None, weight=None)


def _yardsticks(examination: Examination, widgets: Sequence[Observation]) -> Iterator[Yardstick]:
    history = examination.history
    limits = usual_limits(examination, {each.series for each in widgets})
    results = history.results_before(history.last)
    for seen in widgets:
        flagged = {each.series for each in results if _flags(each, seen)}
        own = {series.dimensions: each for series, each in limits.get(seen.series, {}).items() if series not in flagged}
        total = own.pop((), _NO_LIMITS)
        # A value that was outside its limits has been flagged or excused, and is no reason to doubt this mend.
        was_off = seen.value is not None and not total.lets_pass(seen.value)
        then = replace(seen, grain=None, period_shown=None) if seen.grain else seen
        if seen.series in flagged or was_off or seen.series not in limits or not can_be_set_back(then):
            continue
        past = examination.past.get(underlying(seen.series))
        growth = usual_growth(past, {(), *own}) if past else ()
        extent = Extent(seen.period, seen.definition.tables, None, None, seen.place_on_axis, (*own.values(),), growth)
        expected = known(examination.judgement.expectation.own[history.panel.rows[seen.series]])
        yield Yardstick(then, extent, (), total.lets_pass, expected)


def _flags(result: Result, seen: Observation) -> bool:
    """A chart's missed day is flagged on a later night than its own."""
    is_of_its_days = result.extent.period == seen.period if result.extent else result.date == seen.date
    return result.tripped and result.series.total == seen.series and is_of_its_days


def _sound_nights(history: History, tile: Series) -> list[Observation]:
    """Oldest first."""
    results = history.results_before(history.last)
    flagged = {each.date for each in results if each.tripped and each.series.total == tile}
    seen = (night.tiles.get(tile) for night in history.nights.values() if night.date not in flagged)
    return [each for each in seen if each and can_be_set_back(each)]


def _neighbour(history: History, then: Observation) -> Neighbour:
    slicings = history.nights[then.date].slicings
    slices = (each for key in slicings if key[0] == then.series for each in slicings[key] if not each.is_other)
    return Neighbour(then, {each.series.dimensions: each.value for each in (then, *slices)})
