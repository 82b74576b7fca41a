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
from dashboard_monitor.app.evidence import AFTERMATH, NIGHTS_CHARTED, Redefinition, ask_what_bands_need, redefinitions
from dashboard_monitor.app.slices import SliceChange, period_changes, slice_changes, slices_of
from dashboard_monitor.detect.baseline.panel import LOOKBACK_NIGHTS
from dashboard_monitor.ledger.holds import published_tables
from dashboard_monitor.ledger.incidents import open_incidents
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.nights import check_results, flags_between, latest_runs, widgets_between
from dashboard_monitor.model.decisions import Acknowledgement
from dashboard_monitor.model.definitions import Placement
from dashboard_monitor.model.gate import HoldEvent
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
    """By night, oldest first."""

    @classmethod
    def read(cls, visit: Visit, series: Series, asked: date | None, *, whole_year: bool = False) -> Self:
        """With no night asked for, the last on which the widget was computed."""
        night, last = visit.night_asked(asked), visit.night_asked(date.max)
        _read_ahead(visit.ledger, series, night)
        since, until = (night - _YEAR, last) if whole_year else _around(night)
        rows = widgets_between(visit.ledger, since, until, **_rows_of(series))
        rows = [row for row in rows if row.series.measure == series.measure]
        contexts = {row.series.context for row in rows}
        if series.context == DEFAULT_CONTEXT and series.context not in contexts:  # it may have only viewers
            series = series._replace(context=min(contexts, key=str, default=DEFAULT_CONTEXT))
        totals = {row.date: row for row in sorted(rows, key=lambda row: row.date) if row.series == series.total}
        night_shown = night if asked else min(night, max(totals, default=date.min))
        if totals and (whole_year or night_shown == night):
            return cls(visit, series, night_shown, totals)
        if whole_year:
            raise HTTPException(404, f"No night since {since} has seen this widget.")
        return cls.read(visit, series, asked, whole_year=True)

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
        last = min(self.night + AFTERMATH, max(self.night, *self.totals))
        return dates(last - timedelta(days=NIGHTS_CHARTED - 1), last)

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
        return self.days[0] - AFTERMATH - DAY if min(self.totals) < self.days[0] else None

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
        """Those that are flagged, and then the rest by column, largest first."""
        if self.tile.date != self.night or (self.tile.grain and not self.tile.is_evidence):  # it recorded no periods
            return []
        if self.tile.grain:
            found = period_changes((row for row in self.periods if row.series.total == self.series.total), self.night)
        else:
            found = slice_changes(self.visit.ledger, self.tile, self.night, self.night)
        found.sort(key=lambda each: (each.series.column, -abs(each.after or 0), each.name))
        return sorted(found, key=lambda each: each.series.dimensions not in self.slice_flags)

    @property
    def slice_columns(self) -> set[str]:
        """On a night that was not judged, all that it may have."""
        if self.tile.is_evidence and self.tile.date == self.night:
            return {name for each in self.slices for name, _ in each.series.dimensions}
        anatomy = self.tile.definition.anatomy
        return {*(anatomy.groups if anatomy else ()), *self.visit.project.settings.slice_by}

    @cached_property
    def slice_flags(self) -> dict[Dimensions, Result]:
        """The night's worst, by the slice's dimensions."""
        return {flag.series.dimensions: flag for flag in reversed(self._flags) if flag.date == self.night}

    @cached_property
    def marks(self) -> list[Observation]:
        """Of every measure of a chart with no time axis, on the night."""
        where = _rows_of(self.series)
        found = self.visit.ledger.current(Observation, self.night, self.night, stage=Stage.CHARTS, **where)
        return [row for row in found if row.series.dimensions]

    @cached_property
    def periods(self) -> list[PeriodValue]:
        """Of every measure of a chart over time, as they were last recorded by the night."""
        if self.tile.grain is None:
            return []
        where = _rows_of(self.series) | {"grain": {self.tile.grain.value}}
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
            where = _rows_of(self.series) | {"measure": {self.series.measure}}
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


def _around(night: date) -> tuple[date, date]:
    """The nights that are read. They take in the line on a card, and a night before all those that are listed."""
    return night - timedelta(days=LOOKBACK_NIGHTS), night + AFTERMATH


def _rows_of(series: Series) -> dict[str, set[str]]:
    return {"entity": {series.entity}} | narrowed_to([series])


def _read_ahead(ledger: Ledger, series: Series, night: date) -> None:
    """Most of what the page will ask, in one statement."""
    since, until = _around(night)
    with ledger.reading_ahead() as ahead:
        ask_what_bands_need(ahead)
        for table in (Acknowledgement, HoldEvent):
            ahead.select(table)
        open_incidents(ahead)
        latest_runs(ahead, night, night)
        published_tables(ahead)
        published_tables(ahead, night)
        slices_of(ahead, series.total, night, night)
        widgets_between(ahead, since, until, **_rows_of(series))
        widgets_between(ahead, night, night, entity=series.entity)
        flags_between(ahead, since, until, entity=series.entity)
        check_results(ahead, night, night)
        ahead.select(Placement, entity=series.entity)
