"""What the ledger holds of one of a widget's series, around one night."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple, Self

from fastapi import HTTPException

from dashboard_monitor.app.cards import narrowed_to
from dashboard_monitor.app.charts import Chart, chart, whole_of
from dashboard_monitor.app.context import Visit
from dashboard_monitor.app.evidence import Redefinition, redefinitions
from dashboard_monitor.app.slices import SliceChange, period_changes, slice_changes
from dashboard_monitor.detect.baseline.panel import LOOKBACK_NIGHTS, WEEK
from dashboard_monitor.ledger.nights import flags_between, widgets_between
from dashboard_monitor.model.definitions import Placement
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.past import Aspect, PeriodValue, underlying
from dashboard_monitor.model.periods import DAY, Grain
from dashboard_monitor.model.results import Result, worst_first
from dashboard_monitor.model.runs import Stage
from dashboard_monitor.model.series import DEFAULT_CONTEXT, VALUE, Dimensions, Series
from dashboard_monitor.night.calendar import dates
from dashboard_monitor.night.hindsight import BandedValue, series_history
from dashboard_monitor.project.rules import FlagType, Severity

_YEAR = timedelta(days=365)
_AFTERMATH = timedelta(days=2 * WEEK)


class NightRow(NamedTuple):
    date: date
    tile: Observation | None
    """None if the widget was not computed."""
    reading: BandedValue | None
    flag: Result | None
    """The worst."""


class Revision(NamedTuple):
    """Of a period that had been seen before."""

    night: date
    period: str
    before: float | None
    after: float | None
    flag: Result | None


@dataclass
class WidgetHistory:
    visit: Visit
    series: Series
    night: date
    totals: dict[date, Observation]
    """By night, oldest first, from a year before this one."""

    @classmethod
    def read(cls, visit: Visit, series: Series, asked: date | None) -> Self:
        """With no night asked for, the last on which the widget was computed."""
        night = visit.night_asked(asked)
        where = {"entity": {series.entity}, "measure": {series.measure}} | narrowed_to([series])
        rows = widgets_between(visit.ledger, night - _YEAR, visit.night_asked(date.max), **where)
        contexts = {row.series.context for row in rows}
        if series.context == DEFAULT_CONTEXT and series.context not in contexts:  # it may have only viewers
            series = series._replace(context=min(contexts, key=str, default=DEFAULT_CONTEXT))
        totals = {row.date: row for row in sorted(rows, key=lambda row: row.date) if row.series == series.total}
        if not totals:
            raise HTTPException(404, f"No night since {night - _YEAR} has seen this widget.")
        return cls(visit, series, night if asked else min(night, max(totals)), totals)

    @cached_property
    def tile(self) -> Observation:
        """As it was on the night or, if it was not computed then, on the nearest."""
        return self.totals[min(self.totals, key=lambda day: abs(day - self.night))]

    @cached_property
    def views(self) -> list[Observation]:
        """Each of its measures in each context, on the night."""
        found = widgets_between(self.visit.ledger, self.night, self.night, entity=self.series.entity)
        return sorted(found, key=lambda each: (each.series.context.label(""), each.series.measure != VALUE, each.name))

    @cached_property
    def days(self) -> list[date]:
        """The nights that the page lists. They go on a little after its own, to show what came of it."""
        last = min(self.night + _AFTERMATH, max(self.night, *self.totals))
        return dates(last - timedelta(days=LOOKBACK_NIGHTS - 1), last)

    @cached_property
    def grain(self) -> Grain | None:
        """Of a chart over time, even on a night when it failed."""
        computed = (each for each in (self.tile, *reversed(self.totals.values())) if each.status == "ok")
        return next((each.grain for each in computed), None)

    @property
    def followed(self) -> Series:
        """A chart over time is judged by its newest period."""
        return Aspect.NEWEST_PERIOD.of(self.series, self.grain) if self.grain else self.series

    @property
    def earlier(self) -> date | None:
        """The night whose page lists the nights just before these, if there are any."""
        return self.days[0] - _AFTERMATH - DAY if min(self.totals) < self.days[0] else None

    def has_history(self, series: Series) -> bool:
        """A chart over time keeps its other slices only to explain its marks."""
        anatomy = self.tile.definition.anatomy
        return not (self.grain and anatomy) or [name for name, _ in series.dimensions] == anatomy.groups[1:]

    @cached_property
    def readings(self) -> list[BandedValue]:
        return series_history(self.visit.project, self.visit.ledger, self.followed, len(self.days), self.days[-1])

    @cached_property
    def rows(self) -> list[NightRow]:
        """Latest first, from the first night that has anything."""
        readings = {each.date: each for each in self.readings}
        of_the_night = (flag for flag in self._own_flags if not (self.grain and flag.type is FlagType.RESTATEMENT))
        flags = {flag.date: flag for flag in reversed(list(of_the_night))}
        first = min(*self.totals, *readings, date.max)
        return [
            NightRow(day, self.totals.get(day), readings.get(day), flags.get(day))
            for day in reversed(self.days)
            if day >= first
        ]

    @cached_property
    def chart(self) -> Chart | None:
        told = (flag for flag in self._own_flags if not flag.suppressed and flag.severity is not Severity.INFO)
        flagged = {flag.date for flag in told if flag.series == self.followed}
        return chart(self.readings, flagged, self.tile.show, whole_of(self.tile))

    @property
    def flags(self) -> list[Result]:
        """Those of the night."""
        return [flag for flag in self._own_flags if flag.date == self.night]

    @cached_property
    def slices(self) -> list[SliceChange]:
        """By column, largest first."""
        if self.tile.date != self.night:
            return []
        if self.tile.grain:
            found = period_changes((row for row in self.periods if row.series.total == self.series.total), self.night)
        else:
            found = slice_changes(self.visit.ledger, self.tile, self.night, self.night)
        return sorted(found, key=lambda each: (each.series.column, -abs(each.after or 0), each.name))

    @cached_property
    def slice_flags(self) -> dict[Dimensions, Result]:
        """The night's worst, by the slice's dimensions."""
        return {flag.series.dimensions: flag for flag in reversed(self._flags) if flag.date == self.night}

    @cached_property
    def marks(self) -> list[Observation]:
        """Of every measure of a chart with no time axis, on the night."""
        where = {"entity": {self.series.entity}} | narrowed_to([self.series])
        found = self.visit.ledger.current(Observation, self.night, self.night, stage=Stage.CHARTS, **where)
        return [row for row in found if row.series.dimensions]

    @cached_property
    def periods(self) -> list[PeriodValue]:
        """Of every measure of a chart over time, as they were last recorded by the night."""
        if self.tile.grain is None:
            return []
        where = {"entity": {self.series.entity}, "grain": {self.tile.grain.value}} | narrowed_to([self.series])
        return [row for row in self.visit.ledger.past(self.night, **where) if row.series.context == self.series.context]

    @cached_property
    def revisions(self) -> list[Revision]:
        """Latest first. Late rows revise a period too, and raise no flag."""
        flags: dict[date | None, list[Result]] = defaultdict(list)
        for flag in self._flags:
            if flag.type is FlagType.RESTATEMENT:
                flags[flag.period].append(flag)
        if self.grain is None:  # a closed window has no periods on record, but only its flags
            firsts = {(flag.period, flag.value): flag for own in flags.values() for flag in reversed(own)}
            found = [Revision(f.date, self._window_on(f.date), f.expected, f.value, f) for f in firsts.values()]
        else:
            where = {"entity": {self.series.entity}, "measure": {self.series.measure}} | narrowed_to([self.series])
            rows = self.visit.ledger.current(PeriodValue, self.days[0], self.days[-1], is_revision=True, **where)
            found = [
                Revision(row.date, row.grain.in_words(row.first_day), row.previous, row.value, flag)
                for row in sorted(rows, key=lambda row: row.first_day)
                # A period that is still running grows every night.
                if row.series == self.series and row.date > row.last_day
                for flag in [next((each for each in flags[row.first_day] if each.date == row.date), None)]
            ]
        return sorted(found, key=lambda each: each.night, reverse=True)

    @cached_property
    def edits(self) -> list[Redefinition]:
        return list(redefinitions(self.totals.values()))

    @cached_property
    def moves(self) -> list[tuple[Placement, Placement]]:
        """Each new name or place, latest first, after the one that it replaced."""
        placements = self.visit.ledger.select(Placement, entity=self.series.entity)
        return list(pairwise(sorted(placements, key=lambda each: each.recorded_at)))[::-1]

    def _window_on(self, night: date) -> str:
        return self.totals.get(night, self.tile).period.in_words

    @cached_property
    def _flags(self) -> Sequence[Result]:
        """Of the total and all of its parts. Each night's worst comes first."""
        found = flags_between(self.visit.ledger, self.days[0], self.days[-1], entity=self.series.entity)
        return worst_first(flag for flag in found if underlying(flag.series) == self.series.total)

    @cached_property
    def _own_flags(self) -> list[Result]:
        """Those that are suppressed come last."""
        own = (flag for flag in self._flags if self.series.dimensions in ((), flag.series.dimensions))
        return sorted(own, key=lambda flag: flag.suppressed)
