"""Stored history, read back a dashboard at a time and put before the detectors."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from datetime import date, timedelta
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
from dashboard_monitor.engines.interface import Row
from dashboard_monitor.ledger.acceptances import standing_acceptances
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.nights import NO_DIMENSIONS, failures_between, latest_runs
from dashboard_monitor.ledger.questions import Filter, Question, Wanted, periods_shown
from dashboard_monitor.ledger.rules import current_rules, seed_rules
from dashboard_monitor.ledger.schema import R, schema_of
from dashboard_monitor.ledger.suppressions import current_suppressions
from dashboard_monitor.model.decisions import Acceptance
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.past import PeriodValue, underlying
from dashboard_monitor.model.periods import DAY, Grain
from dashboard_monitor.model.records import Record
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import COLLECTORS, WIDGET_STAGES, Stage
from dashboard_monitor.model.series import VALUE, Series
from dashboard_monitor.model.values import as_number
from dashboard_monitor.night.calendar import dates
from dashboard_monitor.project.calendars import WorkingDays
from dashboard_monitor.project.folder import Project
from dashboard_monitor.project.rules import FlagType, Rule, Watch, read_calendar
from dashboard_monitor.queries.anatomy import narrowed, source_of

WIDGET_NIGHTS_PER_STATEMENT = 400_000
"""It bounds what is in memory at once. One night is judged from some 130, so that is 3,000 widgets."""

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
    """Reads all that is needed to judge the nights from `first` to `last`, for many dashboards in each statement."""

    def __init__(self, ledger: Ledger, first: date, last: date, unrecorded: Sequence[Collected] | None = None):
        """`unrecorded` rows take the place of the last night's."""
        self._ledger, self._first, self._last, self._unrecorded = ledger, first, last, unrecorded
        self._since, self._nights = first - timedelta(days=NIGHTS_READ), nights_to_read(first, last)
        self._ask_ahead: Callable[[Ledger], object] | None = None
        self._page = _Page(set())
        self._tiles: dict[frozenset[str], History] = {}
        self.accepted = standing_acceptances(ledger)

    def read(self, entities: Collection[str], stages: Collection[Stage] = COLLECTORS) -> Dossier:
        return next(self.read_each([entities], stages))

    def read_each(
        self,
        dashboards: Iterable[Collection[str]],
        stages: Collection[Stage] = COLLECTORS,
        ask_ahead: Callable[[Ledger], object] | None = None,
    ) -> Iterator[Dossier]:
        """Each dashboard is given by its entities. What `ask_ahead` asks is read ahead in the first statement."""
        self._ask_ahead = ask_ahead
        pages = list(_pages(dashboards, WIDGET_NIGHTS_PER_STATEMENT // len(self._nights)))
        self._turn_to(pages[0], stages)
        return self._dossiers(pages, stages)

    def of_tiles(self, groups: Sequence[frozenset[str]]) -> list[History]:
        """The totals of each group of widgets, whatever dashboards they are on."""
        new = [group for group in groups if group not in self._tiles]
        elsewhere = self._read_totals(set[str]().union(*new) - self._page.entities)
        for group in new:
            found = [row for page in (self._page, elsewhere) for row in page.of(group, self._ledger)[0]]
            totals = (each for each in found if each.stage in WIDGET_STAGES and not each.series.dimensions)
            results = [row for page in (self._page, elsewhere) for row in page.of(group, self._ledger)[1]]
            recent = _between(totals, self._since, self._last)
            self._tiles[group] = History(self._since, self._last, recent, results, self._accepted(group))
        return [self._tiles[group] for group in groups]

    def _dossiers(self, pages: Sequence[list[Collection[str]]], stages: Collection[Stage]) -> Iterator[Dossier]:
        for number, page in enumerate(pages):
            if number:
                self._turn_to(page, stages)
            yield from map(self._dossier, page)

    def _turn_to(self, dashboards: Iterable[Collection[str]], stages: Collection[Stage]) -> None:
        self._page = _Page(entities := set[str]().union(*dashboards))
        of_values = set(stages) - {Stage.CHARTS}
        questions = [self._question(Observation, entities, stage=of_values, measure=_MEASURES_READ)]
        if Stage.CHARTS in stages:
            questions += (
                self._question(Observation, entities, stage=Stage.CHARTS),
                self._question(PeriodValue, entities),
            )
            # A daily chart needs only its recent days. Weeks and months are few, and are all read.
            questions.append(periods_shown(self._since - DAY, {"entity": entities, "grain": set(Grain) - {Grain.DAY}}))
        self._fill(self._page, questions, stages)

    def _read_totals(self, entities: set[str]) -> "_Page":
        page = _Page(entities)
        if entities:
            totals = self._question(Observation, entities, stage=WIDGET_STAGES, dimensions=NO_DIMENSIONS)
            self._fill(page, [totals], WIDGET_STAGES)
        return page

    def _fill(self, page: "_Page", questions: list[Question], stages: Collection[Stage]) -> None:
        flags: dict[str, Wanted] = {"date": self._nights, "entity": page.entities, "stage": Stage.FLAGS}
        questions.append(Question(Result, Filter.of(min(self._nights), self._last - DAY, flags), is_current=True))
        answers = self._ledger.rows_reading_ahead(questions, self._ask_ahead or (lambda _: None))
        for question, rows in zip(questions, answers, strict=True):
            place = schema_of(question.table).places["entity"]
            for row in rows:
                page.rows[question.table, bool(question.last_by), row[place]].append(row)
        for each in self._last_night() or ():
            is_read = each.stage is Stage.CHARTS or each.series.measure in _MEASURES_READ
            if each.series.entity in page.entities and each.stage in stages and is_read:
                page.last_night[each.series.entity].append(each)

    def _last_night(self) -> Sequence[Collected] | None:
        """A run's ledger has tonight's rows in memory, and need not write them in order to read them back."""
        if self._unrecorded is None and self._ask_ahead:
            night = self._last
            observations = self._ledger.current(Observation, night, night, stage=COLLECTORS)
            return [*observations, *self._ledger.current(PeriodValue, night, night)]
        return self._unrecorded

    def _question(self, table: type[Seen], entities: set[str], **where: Wanted) -> Question:
        until = self._last if self._unrecorded is None and not self._ask_ahead else self._last - DAY
        where |= {"date": self._nights, "entity": entities}
        return Question(table, Filter.of(min(self._nights), until, where), is_current=True)

    def _dossier(self, entities: Collection[str]) -> Dossier:
        found, stored_results, periods, earlier_periods = self._page.of(entities, self._ledger)
        marks = [each for each in found if each.stage is Stage.CHARTS]
        charts = {each.series.entity for each in marks if each.date >= self._since}
        marks = [each for each in marks if each.series.entity in charts]
        totals = _between([each for each in marks if each.grain], self._since, self._last)
        past = chart_pasts(totals, [*earlier_periods, *_between(periods, self._since, self._last)])
        newest = [each for chart in past.values() for each in chart.observations(self._since)]
        for first, last in (stretch.around(self._first, self._last) for stretch in STRETCHES):
            span = first, min(last, self._since - DAY)
            then = chart_pasts(_between(marks, *span), _between(periods, *span))
            newest += (each for chart in then.values() for each in chart.observations(first))
        results = (
            past[total].brought_up_to_date(result) if (total := underlying(result.series)) in past else result
            for result in stored_results
        )
        observations = [*(each for each in found if each.stage is not Stage.CHARTS), *marks, *newest]
        return Dossier(History(self._since, self._last, observations, results, self._accepted(entities)), past)

    def _accepted(self, entities: Collection[str]) -> list[Acceptance]:
        return [each for each in self.accepted if each.series.entity in entities]


class _Page:
    """What one statement read. Rows become records a dashboard at a time."""

    def __init__(self, entities: set[str]) -> None:
        self.entities = entities
        self.rows: dict[tuple[type[Record], bool, str], list[Row]] = defaultdict(list)
        """By table, by whether they are the last of their kind, and by entity."""
        self.last_night: dict[str, list[Collected]] = defaultdict(list)

    def of(
        self, entities: Collection[str], ledger: Ledger
    ) -> tuple[list[Observation], list[Result], list[PeriodValue], list[PeriodValue]]:
        """Their observations, results, periods and earlier periods."""

        def records(table: type[R], *, earlier: bool = False) -> list[R]:
            return ledger.records(table, [row for each in sorted(entities) for row in self.rows[table, earlier, each]])

        tonight = [row for each in sorted(entities) for row in self.last_night[each]]
        return (
            [*records(Observation), *(each for each in tonight if isinstance(each, Observation))],
            records(Result),
            [*records(PeriodValue), *(each for each in tonight if isinstance(each, PeriodValue))],
            records(PeriodValue, earlier=True),
        )


def _pages(dashboards: Iterable[Collection[str]], most_entities: int) -> Iterator[list[Collection[str]]]:
    page: list[Collection[str]] = []
    for entities in dashboards:
        if page and sum(map(len, page)) + len(entities) > most_entities:
            yield page
            page = []
        page.append(entities)
    yield page


def _between(rows: Iterable[Seen], first: date, last: date) -> list[Seen]:
    return [each for each in rows if first <= each.date <= last]


def rerun(old: Observation, runner: Runner) -> float | None:
    """An earlier night's definition, on the runner's data and clock."""
    anatomy, statement = old.definition.anatomy, old.definition.statement
    assert anatomy and statement
    sql = narrowed(anatomy, statement, old.place_on_axis)
    rows = runner.query(source_of(anatomy, sql), sql)
    return as_number(rows[0][0]) if rows else None
