"""FAILURE for what has dropped out of monitoring: a dashboard that is gone, a rule or metric that matches nothing."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from datetime import timedelta
from functools import cached_property

from dashboard_monitor.detect.failures import Coverage
from dashboard_monitor.detect.rulebook import Rulebook, covers
from dashboard_monitor.model.incidents import Ending, EndingKind, Symptom
from dashboard_monitor.model.results import Result, Subject
from dashboard_monitor.model.runs import COLLECTORS, Outcome
from dashboard_monitor.model.series import EntityKind, Series
from dashboard_monitor.project.rules import FlagType, Severity

COVERAGE = "coverage"
"""The measure of these flags' series."""

_NIGHTS_MISSED = timedelta(days=7)


@dataclass
class Lapses:
    rulebook: Rulebook
    tonight: Coverage
    before: Coverage
    """The last night on which tiles were collected."""
    still_open: Collection[Symptom]

    def results(self) -> Iterator[Result]:
        if self.tonight.finished(COLLECTORS):
            yield from self._of_dashboards()
            if not self.tonight.unread:  # which has a flag of its own, and may hold whatever is missing
                yield from self._of_settings()

    @cached_property
    def _open(self) -> dict[Series, Symptom]:
        return {each.series: each for each in self.still_open if each.series.measure == COVERAGE}

    def _of_dashboards(self) -> Iterator[Result]:
        with_tiles, had_tiles = ({tile.dashboard for tile in night.tiles} for night in (self.tonight, self.before))
        present, here = self.tonight.dashboards, {each.series.entity for each in self.tonight.parts}
        renamed = {each.dashboard for each in self.before.parts if each.series.entity in here} - present
        left = {name for name in self.before.dashboards - renamed if name in had_tiles or name not in present}
        followed = {each.dashboard or "" for each in self._open.values() if each.dashboard}
        for name in sorted((left - with_tiles | followed) - self.tonight.unread):
            subject = _subject(EntityKind.DASHBOARD.id(name), dashboard=name)
            first = self._open[subject.series].first if subject.series in self._open else None
            if name in with_tiles:
                yield self._end(subject, f"The dashboard {name} has widgets again.")
            elif first and self.tonight.date - first.night >= _NIGHTS_MISSED:
                yield self._end(subject, f"Retired: {name} has had no widgets since {first.night}.", EndingKind.RETIRED)
            else:
                state = "has no widgets left" if name in present else "is gone or empty"
                cause = "Its widgets were removed, or its file was deleted or moved out of `dashboards`."
                yield self._flag(subject, f"The dashboard {name} {state}, so it is not being watched.", cause)

    def _of_settings(self) -> Iterator[Result]:
        tonight, before = _matches(self.rulebook, self.tonight), _matches(self.rulebook, self.before)
        subjects = {name: _subject(EntityKind.MONITOR.id(name)) for name in tonight}
        for name, subject in subjects.items():
            symptom = self._open.get(subject.series)
            if not tonight[name]:
                used_to = before[name] or (symptom and symptom.severity is not Severity.INFO)
                cause = "What it named was renamed or removed." if used_to else "Look for a misspelt name."
                message = f"The {name} matches nothing, so it checks nothing."
                yield self._flag(subject, message, cause, Severity.HIGH if used_to else Severity.INFO)
            elif symptom:
                yield self._end(subject, f"The {name} matches again.")
        for series in self._open.keys() - {subject.series for subject in subjects.values()}:
            if EntityKind.MONITOR.has(series.entity):
                sentence = f"Retired: the {series.entity.partition(':')[2]} was removed."
                yield self._end(_subject(series.entity), sentence, EndingKind.RETIRED)

    def _flag(self, subject: Subject, message: str, cause: str, severity: Severity = Severity.HIGH) -> Result:
        origins = (f"lapse {subject.dashboard or severity}",)
        return subject.result(date=self.tonight.date, severity=severity, message=message, cause=cause, origins=origins)

    def _end(self, subject: Subject, message: str, kind: EndingKind | None = None) -> Result:
        ending = Ending(kind, message) if kind else None
        return subject.result(date=self.tonight.date, outcome=Outcome.PASSED, message=message, ending=ending)


def _subject(entity: str, dashboard: str | None = None) -> Subject:
    return Subject(series=Series(entity, measure=COVERAGE), type=FlagType.FAILURE, dashboard=dashboard)


def _matches(rulebook: Rulebook, night: Coverage) -> dict[str, bool]:
    """Each rule with a scope, each metric and each binding, by name. A slice or a column may be yet to appear."""
    tiles = [rulebook.subject(FlagType.ANOMALY, tile) for tile in night.tiles]
    datasets = [Subject(**each.names(), series=each.series) for each in night.failures if each.dataset]
    datasets += [Subject(**each.definition.names(), series=each.series) for each in night.datasets]
    found = {}
    for rule in rulebook.raising:
        scope = rule.scope.model_copy(update={"column": None, "slice": None})
        if scope.model_dump(exclude_none=True):
            found[f"rule {rule.name}"] = any(covers(scope, each) for each in (*tiles, *datasets))
    places = {(tile.dashboard, page, tile.widget) for tile in tiles for page in (tile.page, None)}
    for name, metric in rulebook.metrics.items():
        if metric.titles:
            found[f"metric {name}"] = any(tile.metric == name for tile in tiles)
        for each in metric.tiles:
            where = "/".join(filter(None, (each.dashboard, each.page, each.widget)))
            found[f"binding of {where} to the metric {name}"] = (each.dashboard, each.page, each.widget) in places
    return found
