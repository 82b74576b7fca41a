"""Which rules, suppressions and governed metrics apply to what."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import Any

from dashboard_monitor.model.definitions import Place
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.results import Result, Subject
from dashboard_monitor.model.series import Series, slice_name
from dashboard_monitor.project.calendars import WEEKDAYS, WorkingDays
from dashboard_monitor.project.metrics import GovernedMetrics, folded
from dashboard_monitor.project.rules import (
    FALSE_ALERTS_A_MONTH,
    FlagType,
    Rule,
    Scope,
    Severity,
    SpecialDays,
    Suppression,
)


@dataclass(frozen=True)
class Rulebook:
    rules: Sequence[Rule]
    metrics: GovernedMetrics = field(default_factory=GovernedMetrics)
    calendar: Sequence[SpecialDays] = ()
    suppressions: Sequence[Suppression] = ()
    only: Collection[str] | None = None
    """When given, rules with other names raise nothing, though they still override."""
    working: WorkingDays = WEEKDAYS
    false_alerts_a_month: float = FALSE_ALERTS_A_MONTH

    @cached_property
    def raising(self) -> list[Rule]:
        return [rule for rule in self.rules if rule.enabled and (self.only is None or rule.name in self.only)]

    def applying_to(self, subject: Subject) -> list[Rule]:
        matching = [
            rule
            for rule in self.rules
            if rule.enabled and (rule.type, rule.watch) == (subject.type, subject.watch) and covers(rule.scope, subject)
        ]
        overridden = {name for rule in matching for name in rule.overrides}
        return [
            rule for rule in matching if rule.name not in overridden and (self.only is None or rule.name in self.only)
        ]

    def named(self, name: str | None) -> Rule | None:
        return next((rule for rule in self.rules if rule.name == name), None)

    def metric_of(self, place: Place) -> str | None:
        if place.widget is None:  # a dataset may have the title of a tile
            return None
        return self.metrics.governing(place.dashboard, place.page, place.widget, place.title)

    def subject(self, kind: FlagType, tile: Observation, series: Series | None = None) -> Subject:
        """A tile or, given its series, one of its slices."""
        definition, columns = tile.definition, tile.definition.anatomy.columns if tile.definition.anatomy else []
        series = series or tile.series
        return Subject(
            **definition.names(),
            series=series,
            type=kind,
            name=tile.name_of(series),
            metric=self.metric_of(definition),
            slice_column=series.column or None,
            slice=series.member,
            period=tile.period.first_day if tile.is_of_a_period else None,
            reads=(*columns, *(["*"] if definition.form.adds_up else [])),
        )

    def suppressed(self, flag: Result) -> Result:
        """One that breaks blocking rules is suppressed only if each of them is named. It keeps those that are not."""
        matched = [suppression for suppression in self.suppressions if takes_in(suppression, flag)]
        if not (matched and flag.blocking):
            return replace(flag, suppression=matched[0].name) if matched else flag
        lifters = {name: suppression.name for suppression in reversed(matched) for name in suppression.unblocks}
        if standing := tuple(name for name in flag.blocking_rules if name not in lifters):
            return replace(flag, blocked_by=standing)
        return replace(flag, suppression=lifters[flag.blocking_rules[0]])


def covers(scope: Scope, subject: Subject) -> bool:
    dimensions = dict(subject.series.dimensions if subject.slice_column else ())
    offered = (
        (scope.dashboard, [subject.dashboard]),
        (scope.page, [subject.page]),
        (scope.widget, [subject.widget, subject.title] if subject.widget is not None else []),
        (scope.metric, [subject.metric]),
        (scope.viewer, [subject.viewer]),
        (scope.dataset, [subject.dataset]),
        (scope.column, [subject.column, subject.slice_column, *dimensions]),
        (scope.slice, list(map(slice_name, (subject.slice, *dimensions.values()))) if subject.has_slice else []),
    )
    return all(
        wanted is None or any(name is not None and folded(name) == folded(wanted) for name in names)
        for wanted, names in offered
    )


def suppresses(suppression: Suppression, flag: Result) -> bool:
    """By itself, whatever other suppressions there are."""
    return takes_in(suppression, flag) and all(name in suppression.unblocks for name in flag.blocking_rules)


def takes_in(suppression: Suppression, flag: Result) -> bool:
    """A failure is silenced only by a suppression that names its type: known noise must not hide a broken tile."""
    is_of_type = suppression.type is flag.type or (suppression.type is None and flag.type is not FlagType.FAILURE)
    return is_of_type and flag.date <= (suppression.expires or date.max) and covers(suppression.scope, flag)


def worst(broken: Iterable[Rule]) -> Rule | None:
    return max(broken, key=lambda rule: (rule.severity.rank, rule.blocking), default=None)


def raised_by(broken: Sequence[Rule], *, only_informs: bool = False) -> dict[str, Any]:
    """A flag's fields. It blocks if any of the rules that it breaks does."""
    rule = worst(broken)
    assert rule is not None
    if only_informs:
        return {"rule": rule.name, "severity": Severity.INFO}
    blocked_by = tuple(other.name for other in broken if other.blocking)
    raised = {"rule": rule.name, "fingerprint": rule.fingerprint, "severity": rule.severity}
    return raised | {"blocking": bool(blocked_by), "blocked_by": blocked_by}
