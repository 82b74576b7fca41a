"""What a night's detection shows of the incidents that flags raise."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar

from dashboard_monitor.detect.failures import Coverage, dashboards_in
from dashboard_monitor.detect.rulebook import Rulebook
from dashboard_monitor.model.incidents import (
    MOST_DETAILS,
    RECOVERED,
    Ending,
    EndingKind,
    Incident,
    Party,
    Symptom,
    Watcher,
)
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import COLLECTORS
from dashboard_monitor.model.series import EntityKind, Series
from dashboard_monitor.model.wording import percent_from
from dashboard_monitor.project.folder import Project
from dashboard_monitor.project.rules import FlagType, Severity, Watch

_TELLING_ORDER = (
    FlagType.FAILURE,
    FlagType.CONSISTENCY,
    FlagType.DRAFT,
    FlagType.ANOMALY,
    FlagType.SLICE_DEVIATION,
    FlagType.DRIFT,
)


@dataclass
class DetectionWitness:
    WATCHER: ClassVar[Watcher] = Watcher.DETECTION

    project: Project
    rulebook: Rulebook
    coverage: Coverage
    results: Sequence[Result]
    """All of the night's, passes and suppressed flags included."""

    def symptom(self, failure: Result) -> Symptom:
        """A series is one symptom whichever rule it breaks. A project's own detector stands apart."""
        is_own = failure.rule is not None and self.rulebook.named(failure.rule) is None
        return Symptom(str(failure.type), failure.series, failure.rule if is_own else None)

    def is_news(self, failure: Result, incident: Incident) -> bool:
        """Not if it only informs, nor if it is a slice of a tile in the incident, or the tile of a slice in it."""
        series = failure.series
        related = (series.total == other.series or series == other.series.total for other in incident.open_symptoms)
        return failure.severity is not Severity.INFO and not any(related)

    def ending(self, symptom: Symptom) -> Ending | None:
        if found := self._by_symptom.get(symptom):
            sentence = f"It is still flagged, but is now suppressed by {found.suppression}."
            return Ending(EndingKind.SUPPRESSED, sentence) if found.suppressed else RECOVERED
        rule = self.rulebook.named(symptom.rule)
        if symptom.rule and not symptom.check and not (rule and rule.enabled):
            return Ending(EndingKind.RETIRED, f"Its rule, {symptom.rule}, is no longer in force.")
        if not self._was_looked_for(symptom):
            return None
        if self._is_gone(symptom):
            return Ending(EndingKind.RETIRED, "What it was about is no longer monitored.")
        # These are raised whenever they are found, so it is enough that they were looked for.
        return RECOVERED if symptom.type in (FlagType.FAILURE, FlagType.DRAFT) else None

    def describe(self, incident: Incident, failures: Sequence[Result]) -> Incident:
        lead = min(failures, key=_telling)
        others = sorted(
            (flag for flag in failures if flag is not lead), key=lambda f: (-f.severity.rank, -_size(f), f.message)
        )
        parties = (Party(flag_owner(self.project, flag), flag.dashboard, flag.tags) for flag in (lead, *others))
        return replace(
            incident,
            type=str(lead.type),
            dashboard=lead.dashboard,
            message=lead.message,
            cause=lead.cause,
            customers_see=_customers_see([lead, *others]),
            details=tuple(flag.headline for flag in others[:MOST_DETAILS]),
            findings=len(failures),
            parties=tuple(dict.fromkeys(parties)),
        )

    @cached_property
    def _by_symptom(self) -> dict[Symptom, Result]:
        return {self.symptom(result): result for result in sorted(self.results, key=lambda each: each.tripped)}

    @cached_property
    def _present(self) -> set[Series]:
        coverage = self.coverage
        dashboards = (Series(EntityKind.DASHBOARD.id(name)) for name in dashboards_in([coverage]))
        parts = (
            Series(*each.series[:2]) for rows in (coverage.tiles, coverage.datasets, coverage.failures) for each in rows
        )
        return {*dashboards, *parts}

    def _was_looked_for(self, symptom: Symptom) -> bool:
        if not self.coverage.finished(COLLECTORS):
            return False
        # A pattern that matches no file is reported under the pattern, and may stand for any dashboard.
        unread = {each.dashboard for each in self.coverage.failures if EntityKind.DASHBOARD.has(each.series.entity)}
        is_read = (
            Series(EntityKind.DASHBOARD.id(symptom.dashboard or "")) in self._present
            and symptom.dashboard not in unread
        )
        return is_read or not unread or symptom.dashboard is None

    def _is_gone(self, symptom: Symptom) -> bool:
        series = symptom.series
        if series.is_slice and series.dimensions[0][0] not in self.project.settings.slice_by:
            return True
        return not EntityKind.MONITOR.has(series.entity) and Series(*series[:2]) not in self._present


def flag_owner(project: Project, flag: Result | Party) -> str | None:
    """That of its governed metric, or else of its dashboard."""
    names = (tag.removeprefix("metric:") for tag in flag.tags if tag.startswith("metric:"))
    metric = project.metrics.get(next(names, ""))
    return (metric and metric.owner) or project.settings.owner_of(flag.dashboard)


def _telling(flag: Result) -> tuple[object, ...]:
    """The worst severity; then an edit or a whole tile before a dataset or a slice; then the largest move."""
    place = _TELLING_ORDER.index(FlagType.DRAFT if flag.watch is Watch.DEFINITION else flag.type)
    return -flag.severity.rank, place, -percent_from(flag.expected, flag.value), flag.message


def _size(flag: Result) -> float:
    if flag.value is None or flag.expected is None:
        return 0
    return abs(flag.value - flag.expected) / (max(abs(flag.value), abs(flag.expected)) or 1)


def _customers_see(flags: Sequence[Result]) -> str:
    if all(flag.type is FlagType.FAILURE for flag in flags):
        return "unknown, as it could not be computed"
    whole = next((flag for flag in flags if flag.widget and flag.display and not flag.slice_column), None)
    return f"{whole.title} at {whole.display}, which is not held" if whole else "this data, which is not held"
