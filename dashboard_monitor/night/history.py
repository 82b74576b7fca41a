"""Stored history, read back a dashboard at a time and put before the detectors."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import date, timedelta
from functools import cache, partial

from dashboard_monitor.collect.running import Runner
from dashboard_monitor.detect.failures import Coverage
from dashboard_monitor.detect.history import NIGHTS_READ, History
from dashboard_monitor.detect.profiles import METRICS_READ
from dashboard_monitor.detect.rulebook import Rulebook
from dashboard_monitor.ledger.acceptances import standing_acceptances
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.nights import failures_between, latest_runs
from dashboard_monitor.ledger.rules import current_rules, seed_rules
from dashboard_monitor.ledger.suppressions import current_suppressions
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import COLLECTORS, Stage
from dashboard_monitor.model.series import VALUE
from dashboard_monitor.model.values import as_number
from dashboard_monitor.night.calendar import dates
from dashboard_monitor.project.folder import Project
from dashboard_monitor.project.rules import FlagType, Rule, Watch, read_calendar
from dashboard_monitor.queries.anatomy import source_of

_MEASURES_READ = (VALUE, *METRICS_READ)
_ONE_OF_EACH = (VALUE, "row_count", "profile_skipped")
"""The measures that every tile and every dataset has exactly one of."""


def rules_in_force(project: Project, ledger: Ledger) -> list[Rule]:
    seed_rules(ledger, project.seed_rules)
    return current_rules(ledger)


def rulebook_of(project: Project, ledger: Ledger, rules: Sequence[Rule]) -> Rulebook:
    return Rulebook(rules, project.metrics, read_calendar(project.root), current_suppressions(ledger))


def stages_judged_by(rules: Iterable[Rule]) -> set[Stage]:
    needed = {Stage.KPIS}
    for rule in rules:
        if rule.type is FlagType.SLICE_DEVIATION:
            needed.add(Stage.SLICES)
        elif rule.watch not in (None, Watch.DEFINITION):
            needed.add(Stage.PROFILES)
    return needed


def read_coverage(ledger: Ledger, first: date, last: date) -> dict[date, Coverage]:
    nights = {day: Coverage(day) for day in dates(first, last)}
    for each in ledger.current(Observation, first, last, stage=(Stage.KPIS, Stage.PROFILES), measure=_ONE_OF_EACH):
        (nights[each.date].tiles if each.stage is Stage.KPIS else nights[each.date].datasets).append(each)
    for run in latest_runs(ledger, first, last):
        nights[run.date].runs.append(run)
    for failure in failures_between(ledger, first, last):
        nights[failure.date].failures.append(failure)
    return nights


class HistoryReader:
    """Reads all that is needed to judge the nights from `first` to `last`."""

    def __init__(self, ledger: Ledger, first: date, last: date, unrecorded: Sequence[Observation] | None = None):
        """`unrecorded` observations take the place of the last night's."""
        self._ledger, self._since, self._last, self._unrecorded = (
            ledger,
            first - timedelta(days=NIGHTS_READ),
            last,
            unrecorded,
        )
        self.accepted = standing_acceptances(ledger)
        self._results: dict[str, list[Result]] = defaultdict(list)
        for result in ledger.current(Result, self._since, last, stage=Stage.FLAGS):
            self._results[result.series.entity].append(result)
        self.of_tiles = cache(partial(self.read, stages=[Stage.KPIS]))

    def read(self, entities: Collection[str], stages: Collection[Stage] = COLLECTORS) -> History:
        until = self._last if self._unrecorded is None else self._last - timedelta(days=1)
        found = self._ledger.current(
            Observation, self._since, until, entity=entities, stage=stages, measure=_MEASURES_READ
        )
        found += (
            each
            for each in self._unrecorded or ()
            if each.series.entity in entities and each.series.measure in _MEASURES_READ
        )
        results = (result for entity in entities for result in self._results.get(entity, ()))
        accepted = [each for each in self.accepted if each.series.entity in entities]
        return History(self._since, self._last, found, results, accepted)


def rerun(old: Observation, runner: Runner) -> float | None:
    """An earlier night's definition, on the runner's data and clock."""
    anatomy, statement = old.definition.anatomy, old.definition.statement
    assert anatomy and statement
    rows = runner.query(source_of(anatomy, statement), statement)
    return as_number(rows[0][0]) if rows else None
