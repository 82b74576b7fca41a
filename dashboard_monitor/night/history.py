"""Stored history, read back a dashboard at a time and put before the detectors."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import date, timedelta
from functools import cache, cached_property
from typing import NamedTuple, TypeVar

from dashboard_monitor.collect.observer import Collected
from dashboard_monitor.collect.running import Runner
from dashboard_monitor.detect.baseline.years import STRETCHES
from dashboard_monitor.detect.failures import Coverage
from dashboard_monitor.detect.history import NIGHTS_READ, History, nights_to_read
from dashboard_monitor.detect.night import Examination, Night
from dashboard_monitor.detect.past.charts import ChartPast, chart_pasts
from dashboard_monitor.detect.profiles import METRICS_READ
from dashboard_monitor.detect.rulebook import Rulebook
from dashboard_monitor.ledger.acceptances import standing_acceptances
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.nights import NO_DIMENSIONS, failures_between, latest_runs
from dashboard_monitor.ledger.questions import Wanted
from dashboard_monitor.ledger.rules import current_rules, seed_rules
from dashboard_monitor.ledger.suppressions import current_suppressions
from dashboard_monitor.model.decisions import Acceptance
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.past import PeriodValue, underlying
from dashboard_monitor.model.periods import DAY, Grain
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import COLLECTORS, WIDGET_STAGES, Stage
from dashboard_monitor.model.series import VALUE, Series
from dashboard_monitor.model.values import as_number
from dashboard_monitor.night.calendar import dates
from dashboard_monitor.project.calendars import WorkingDays
from dashboard_monitor.project.folder import Project
from dashboard_monitor.project.rules import FlagType, Rule, Watch, read_calendar
from dashboard_monitor.queries.anatomy import narrowed, source_of

_MEASURES_READ = (VALUE, *METRICS_READ)
_ONE_OF_EACH = ("row_count", "profile_skipped")
"""The measures that every dataset has exactly one of."""


def rules_in_force(project: Project, ledger: Ledger) -> list[Rule]:
    seed_rules(ledger, project.seed_rules)
    return current_rules(ledger)


def rulebook_of(project: Project, ledger: Ledger, rules: Sequence[Rule]) -> Rulebook:
    return Rulebook(
        rules,
        project.metrics,
        read_calendar(project.root),
        current_suppressions(ledger),
        working=WorkingDays(project.settings.holidays),
        false_alerts_a_month=project.settings.false_alerts_a_month,
    )


def stages_judged_by(rules: Iterable[Rule]) -> set[Stage]:
    needed = set(WIDGET_STAGES)
    for rule in rules:
        if rule.type is FlagType.SLICE_DEVIATION:
            needed.add(Stage.SLICES)
        elif rule.watch not in (None, Watch.DEFINITION):
            needed.add(Stage.PROFILES)
    return needed


def read_coverage(ledger: Ledger, first: date, last: date) -> dict[date, Coverage]:
    nights = {day: Coverage(day) for day in dates(first, last)}
    for each in ledger.current(Observation, first, last, stage=COLLECTORS, dimensions=NO_DIMENSIONS):
        if each.stage in WIDGET_STAGES:
            nights[each.date].tiles.append(each)
        elif each.series.measure in _ONE_OF_EACH:
            nights[each.date].datasets.append(each)
    for run in latest_runs(ledger, first, last):
        nights[run.date].runs.append(run)
    for failure in failures_between(ledger, first, last):
        nights[failure.date].failures.append(failure)
    return nights


Seen = TypeVar("Seen", bound=Observation | PeriodValue)


class Dossier(NamedTuple):
    history: History
    past: dict[Series, ChartPast]

    def on(self, night: Night, watched: Collection[Series] = ()) -> Examination:
        return Examination(night, self.history, watched, self.past)


class HistoryReader:
    """Reads all that is needed to judge the nights from `first` to `last`."""

    def __init__(self, ledger: Ledger, first: date, last: date, unrecorded: Sequence[Collected] | None = None):
        """`unrecorded` rows take the place of the last night's."""
        self._ledger, self._since, self._last, self._unrecorded = (
            ledger,
            first - timedelta(days=NIGHTS_READ),
            last,
            unrecorded,
        )
        self._nights = nights_to_read(first, last)
        self._stretches = [stretch.around(first, last) for stretch in STRETCHES]
        self.accepted = standing_acceptances(ledger)
        self._results: dict[str, list[Result]] = defaultdict(list)
        for result in ledger.current(Result, min(self._nights), last, date=self._nights, stage=Stage.FLAGS):
            self._results[result.series.entity].append(result)
        self.of_tiles = cache(self._of_tiles)

    def read(self, entities: Collection[str], stages: Collection[Stage] = COLLECTORS) -> Dossier:
        of_values = set(stages) - {Stage.CHARTS}
        found = self._current(Observation, entities, self._nights, stage=of_values, measure=_MEASURES_READ)
        found = [each for each in found if each.stage is not Stage.CHARTS and each.series.measure in _MEASURES_READ]
        charts = self._charts.intersection(entities) if Stage.CHARTS in stages else set()
        marks = self._current(Observation, charts, self._nights, stage=Stage.CHARTS) if charts else []
        totals = _between([each for each in marks if each.grain], self._since, self._last)
        periods = self._current(PeriodValue, {each.series.entity for each in totals}, self._nights) if totals else []
        past = chart_pasts(totals, [*self._earlier_periods(totals), *_between(periods, self._since, self._last)])
        newest = [each for chart in past.values() for each in chart.observations(self._since)]
        for first, last in self._stretches:
            span = first, min(last, self._since - DAY)
            then = chart_pasts(_between(marks, *span), _between(periods, *span))
            newest += (each for chart in then.values() for each in chart.observations(first))
        results = (
            past[total].brought_up_to_date(result) if (total := underlying(result.series)) in past else result
            for entity in entities
            for result in self._results.get(entity, ())
        )
        return Dossier(
            History(self._since, self._last, [*found, *marks, *newest], results, self._accepted(entities)), past
        )

    def _of_tiles(self, entities: Collection[str]) -> History:
        nights = dates(self._since, self._last)
        found = self._current(Observation, entities, nights, stage=WIDGET_STAGES, dimensions=NO_DIMENSIONS)
        totals = (each for each in found if each.stage in WIDGET_STAGES and not each.series.dimensions)
        results = (result for entity in entities for result in self._results.get(entity, ()))
        return History(self._since, self._last, totals, results, self._accepted(entities))

    def _earlier_periods(self, totals: Sequence[Observation]) -> list[PeriodValue]:
        """A daily chart needs only its recent days. Weeks and months are few, and are all read."""
        longer = {each.series.entity for each in totals if each.grain is not Grain.DAY}
        return self._ledger.past(self._since - DAY, entity=longer) if longer else []

    def _current(
        self, table: type[Seen], entities: Collection[str], nights: Collection[date], **where: Wanted
    ) -> list[Seen]:
        """`where` only spares the ledger work. Unrecorded rows are not held to it."""
        until = self._last if self._unrecorded is None else self._last - DAY
        unrecorded: list[Seen] = [each for each in self._unrecorded or () if isinstance(each, table)]
        recorded: list[Seen] = self._ledger.current(table, min(nights), until, date=nights, entity=entities, **where)
        return recorded + [each for each in unrecorded if each.series.entity in entities]

    def _accepted(self, entities: Collection[str]) -> list[Acceptance]:
        return [each for each in self.accepted if each.series.entity in entities]

    @cached_property
    def _charts(self) -> set[str]:
        """So that a dashboard of counters alone costs no statements for charts."""
        seen = self._ledger.latest(
            Observation, ["entity"], self._since, self._last, stage=Stage.CHARTS, dimensions=NO_DIMENSIONS
        )
        tonight = (each for each in self._unrecorded or () if each.stage is Stage.CHARTS)
        return {each.series.entity for each in (*seen, *tonight)}


def _between(rows: Iterable[Seen], first: date, last: date) -> list[Seen]:
    return [each for each in rows if first <= each.date <= last]


def rerun(old: Observation, runner: Runner) -> float | None:
    """An earlier night's definition, on the runner's data and clock."""
    anatomy, statement = old.definition.anatomy, old.definition.statement
    assert anatomy and statement
    sql = narrowed(anatomy, statement, old.place_on_axis)
    rows = runner.query(source_of(anatomy, sql), sql)
    return as_number(rows[0][0]) if rows else None
