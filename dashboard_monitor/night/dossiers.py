"""Stored history, read for many dashboards in each statement and put before the detectors a dashboard at a time."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import chain
from typing import NamedTuple, TypeVar

from dashboard_monitor.collect.observer import Collected
from dashboard_monitor.detect.baseline.years import STRETCHES
from dashboard_monitor.detect.history import NIGHTS_READ, History, nights_to_read
from dashboard_monitor.detect.night import Examination, Night
from dashboard_monitor.detect.past.charts import ChartPast, chart_pasts
from dashboard_monitor.detect.profiles import METRICS_READ
from dashboard_monitor.engines.interface import Row
from dashboard_monitor.ledger.acceptances import standing_acceptances
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.nights import NO_DIMENSIONS
from dashboard_monitor.ledger.questions import Filter, Question, Wanted, periods_shown
from dashboard_monitor.ledger.schema import schema_of
from dashboard_monitor.ledger.tracks import TrackQuestion, tracks_in
from dashboard_monitor.model.decisions import Acceptance
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.past import PeriodValue, underlying
from dashboard_monitor.model.periods import DAY, Grain
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import COLLECTORS, WIDGET_STAGES, Stage
from dashboard_monitor.model.series import VALUE, Series
from dashboard_monitor.model.tracks import observations_in
from dashboard_monitor.night.read_ahead import for_detection

WIDGET_NIGHTS_PER_STATEMENT = 500_000
"""It bounds what is in memory at once. One night is judged from some 170, so that is 3,000 widgets."""

_MEASURES_READ = frozenset((VALUE, *METRICS_READ))

T = TypeVar("T")
Seen = TypeVar("Seen", bound=Observation | PeriodValue)
Entities = Collection[str]


class Dossier(NamedTuple):
    history: History
    past: dict[Series, ChartPast]

    def on(self, night: Night, watched: Collection[Series] = ()) -> Examination:
        return Examination(night, self.history, watched, self.past)


@dataclass
class _Found:
    """Of some entities. Rows become records only when their dashboard's turn comes."""

    tracks: list[Row] = field(default_factory=list)
    periods: list[Row] = field(default_factory=list)
    earlier_periods: list[Row] = field(default_factory=list)
    results: list[Row] = field(default_factory=list)
    unrecorded: list[Collected] = field(default_factory=list)


def _together(found: Iterable[_Found]) -> _Found:
    whole = _Found()
    for each in found:
        for name, rows in vars(each).items():
            getattr(whole, name).extend(rows)
    return whole


class HistoryReader:
    """Reads all that is needed to judge the nights from `first` to `last`."""

    def __init__(self, ledger: Ledger, first: date, last: date, unrecorded: Sequence[Collected] | None = None):
        """`unrecorded` rows take the place of the last night's."""
        self._ledger, self._first, self._last, self._unrecorded = ledger, first, last, unrecorded
        self._since, self._nights = first - timedelta(days=NIGHTS_READ), nights_to_read(first, last)
        self._until = last if unrecorded is None else last - DAY
        self._page: dict[str, _Found] = {}
        """What the latest statement read, by entity."""
        self._tiles: dict[frozenset[str], History] = {}
        self.accepted = standing_acceptances(ledger)

    def read(self, entities: Entities, stages: Collection[Stage] = COLLECTORS) -> Dossier:
        return next(self.read_each([entities], stages))

    def read_each(self, dashboards: Iterable[Entities], stages: Collection[Stage] = COLLECTORS) -> Iterator[Dossier]:
        """Each dashboard is given by its entities. The first statement is sent at once."""
        return self.read_together([[each] for each in dashboards], stages)

    def read_together(self, groups: Iterable[Sequence[Entities]], stages: Collection[Stage]) -> Iterator[Dossier]:
        """One dossier for each group of dashboards."""
        most = WIDGET_NIGHTS_PER_STATEMENT // len(self._nights)
        pages = list(packed(groups, lambda group: sum(map(len, group)), most))
        self._turn_to(pages[0] if pages else [], stages)
        return self._dossiers(pages, stages)

    def of_tiles(self, groups: Sequence[frozenset[str]]) -> list[History]:
        """The totals of each group of widgets, whatever dashboards they are on."""
        new = [group for group in groups if group not in self._tiles]
        elsewhere = set[str]().union(*new) - self._page.keys()
        totals = self._tracks(elsewhere, stage=WIDGET_STAGES, dimensions=NO_DIMENSIONS)
        page = self._page | (self._read(elsewhere, [("tracks", totals)], WIDGET_STAGES) if elsewhere else {})
        for group in new:
            found = _together(page[entity] for entity in sorted(group))
            tracks = [each for each in tracks_in(self._ledger, found.tracks) if _is_a_total(each.sample)]
            tonight = (each for each in found.unrecorded if isinstance(each, Observation) and _is_a_total(each))
            results = self._ledger.records(Result, found.results)
            self._tiles[group] = History(self._since, self._last, tonight, results, self._accepted(group), tracks)
        return [self._tiles[group] for group in groups]

    def _dossiers(self, pages: Sequence[list[Sequence[Entities]]], stages: Collection[Stage]) -> Iterator[Dossier]:
        for number, page in enumerate(pages):
            if number:
                self._turn_to(page, stages)
            yield from map(self._dossier, page)

    def _turn_to(self, groups: Iterable[Sequence[Entities]], stages: Collection[Stage]) -> None:
        self._page, entities = {}, set[str]().union(*chain.from_iterable(groups))
        values = self._tracks(entities, stage=set(stages) - {Stage.CHARTS}, measure=_MEASURES_READ)
        questions = [("tracks", values)]
        if Stage.CHARTS in stages:
            # A daily chart needs only its recent days. Weeks and months are few, and are all read.
            longer = periods_shown(self._since - DAY, {"entity": entities, "grain": set(Grain) - {Grain.DAY}})
            questions += [
                ("tracks", self._tracks(entities, stage=Stage.CHARTS)),
                ("periods", Question(PeriodValue, self._of(entities, self._until), is_current=True)),
                ("earlier_periods", longer),
            ]
        self._page = self._read(entities, questions, stages)

    def _read(
        self, entities: Entities, questions: Sequence[tuple[str, Question]], stages: Collection[Stage]
    ) -> dict[str, _Found]:
        """Each question comes with the field of `_Found` that its answer goes in."""
        flags = Question(Result, self._of(entities, self._last - DAY, stage=Stage.FLAGS), is_current=True)
        asked, page = [*questions, ("results", flags)], {entity: _Found() for entity in entities}
        for (name, question), rows in zip(asked, self._answers([each for _, each in asked]), strict=True):
            place = schema_of(question.table).places["entity"]
            for row in rows:
                getattr(page[row[place]], name).append(row)
        for each in self._unrecorded or ():
            is_read = each.stage is Stage.CHARTS or each.series.measure in _MEASURES_READ
            if is_read and each.stage in stages and each.series.entity in page:
                page[each.series.entity].unrecorded.append(each)
        return page

    def _answers(self, questions: Sequence[Question]) -> list[list[Row]]:
        return self._ledger.rows_reading_ahead(questions, lambda _: None)

    def _tracks(self, entities: Entities, **where: Wanted) -> Question:
        matching = self._of(entities, self._until, **where)
        return TrackQuestion(Observation, matching, is_current=True, whole_since=self._first)

    def _of(self, entities: Entities, until: date, **where: Wanted) -> Filter:
        return Filter.of(min(self._nights), until, {"date": self._nights, "entity": entities, **where})

    def _dossier(self, dashboards: Sequence[Entities]) -> Dossier:
        entities = set[str]().union(*dashboards)
        ledger, found = self._ledger, _together(self._page[entity] for entity in sorted(entities))
        tracks = tracks_in(ledger, found.tracks)
        tonight = [each for each in found.unrecorded if isinstance(each, Observation)]
        over_time = [*observations_in(each for each in tracks if each.sample.grain), *(e for e in tonight if e.grain)]
        periods = ledger.records(PeriodValue, found.periods)
        periods += (each for each in found.unrecorded if isinstance(each, PeriodValue))
        recent = self._since, self._last
        earlier = ledger.records(PeriodValue, found.earlier_periods)
        past = chart_pasts(_between(over_time, *recent), [*earlier, *_between(periods, *recent)])
        newest = [each for chart in past.values() for each in chart.observations(self._since)]
        for first, last in (stretch.around(self._first, self._last) for stretch in STRETCHES):
            span = first, min(last, self._since - DAY)
            then = chart_pasts(_between(over_time, *span), _between(periods, *span))
            newest += (each for chart in then.values() for each in chart.observations(first))
        results = (
            past[total].brought_up_to_date(result) if (total := underlying(result.series)) in past else result
            for result in ledger.records(Result, found.results)
        )
        history = History(*recent, [*tonight, *newest], results, self._accepted(entities), tracks, dashboards)
        return Dossier(history, past)

    def _accepted(self, entities: Entities) -> list[Acceptance]:
        return [each for each in self.accepted if each.series.entity in entities]


class TonightsReader(HistoryReader):
    """For an observed night, whose own rows a run's ledger has in memory and need not write in order to read back.

    All else that the flags step lacks is read ahead in the same statement as the history.
    """

    def __init__(self, ledger: Ledger, night: date) -> None:
        super().__init__(ledger, night, night, unrecorded=())

    def _answers(self, questions: Sequence[Question]) -> list[list[Row]]:
        ledger, night = self._ledger, self._last
        answers = ledger.rows_reading_ahead(questions, lambda ahead: for_detection(ahead, night))
        self._unrecorded = self._unrecorded or [
            *ledger.current(Observation, night, night, stage=COLLECTORS),
            *ledger.current(PeriodValue, night, night),
        ]
        return answers


def _is_a_total(seen: Observation) -> bool:
    return seen.stage in WIDGET_STAGES and not seen.series.dimensions


def packed(items: Iterable[T], size: Callable[[T], int], most: int) -> Iterator[list[T]]:
    """In order, as many together as come to no more than `most`. One that is larger goes alone."""
    pack: list[T] = []
    filled = 0
    for item in items:
        if pack and filled + size(item) > most:
            yield pack
            pack, filled = [], 0
        pack.append(item)
        filled += size(item)
    if pack:
        yield pack


def _between(rows: Iterable[Seen], first: date, last: date) -> list[Seen]:
    return [each for each in rows if first <= each.date <= last]
