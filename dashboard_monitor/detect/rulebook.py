"""Which rules, suppressions and governed metrics apply to what."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import Any, NamedTuple

from dashboard_monitor.ledger.records.monitoring import Flag, KpiSnapshot
from dashboard_monitor.project.metrics import Metric
from dashboard_monitor.project.rules import FlagType, Rule, Scope, Severity, SpecialDays, Suppression, Watch

NULL_SLICE = "(null)"


class Target(NamedTuple):
    """What a flag would be about, under the names of the flag's own fields."""

    type: FlagType
    dashboard: str
    page: str | None = None
    widget: str | None = None
    parameter_set: str | None = None
    title: str | None = None
    metric: str | None = None
    dataset: str | None = None
    column: str | None = None
    slice_column: str | None = None
    slice: str | None = None
    watch: Watch | None = None


@dataclass(frozen=True)
class Rulebook:
    rules: Sequence[Rule]
    metrics: Mapping[str, Metric] = field(default_factory=dict)
    calendar: Sequence[SpecialDays] = ()
    suppressions: Sequence[Suppression] = ()
    only: Collection[str] | None = None
    """When given, rules with other names raise nothing, though they still override."""

    @cached_property
    def raising(self) -> list[Rule]:
        return [rule for rule in self.rules if rule.enabled and (self.only is None or rule.name in self.only)]

    def applying_to(self, target: Target) -> list[Rule]:
        matching = [
            rule
            for rule in self.rules
            if rule.enabled and (rule.type, rule.watch) == (target.type, target.watch) and covers(rule.scope, target)
        ]
        overridden = {name for rule in matching for name in rule.overrides}
        return [
            rule for rule in matching if rule.name not in overridden and (self.only is None or rule.name in self.only)
        ]

    def metric_of(self, tile: KpiSnapshot) -> str | None:
        """An explicit binding wins over a title."""
        for page in (tile.page, None):
            if bound := self._bindings.get((tile.dashboard, page, tile.widget)):
                return bound
        return self._titles.get(folded(tile.title))

    def target(self, kind: FlagType, tile: KpiSnapshot) -> Target:
        return Target(kind, *tile.tile, tile.title, self.metric_of(tile), tile.dataset)

    def suppressed(self, flag: Flag) -> Flag:
        matched = next((suppression for suppression in self.suppressions if suppresses(suppression, flag)), None)
        return replace(flag, suppressed=True, suppression=matched.name) if matched else flag

    @cached_property
    def _titles(self) -> dict[str, str]:
        return {folded(title): name for name, metric in self.metrics.items() for title in metric.titles}

    @cached_property
    def _bindings(self) -> dict[tuple[str, str | None, str], str]:
        return {(b.dashboard, b.page, b.widget): name for name, metric in self.metrics.items() for b in metric.tiles}


def covers(scope: Scope, target: Target | Flag) -> bool:
    has_slice = target.type is FlagType.SLICE_DEVIATION or target.watch is Watch.CATEGORY_MIX
    offered = (
        (scope.dashboard, [target.dashboard]),
        (scope.page, [target.page]),
        (scope.widget, [target.widget, target.title]),
        (scope.metric, [target.metric]),
        (scope.dataset, [target.dataset]),
        (scope.column, [target.column, target.slice_column]),
        (scope.slice, [slice_name(target.slice)] if has_slice else []),
    )
    return all(
        wanted is None or any(name is not None and folded(name) == folded(wanted) for name in names)
        for wanted, names in offered
    )


def suppresses(suppression: Suppression, flag: Flag) -> bool:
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
    return {"rule": rule.name, "severity": rule.severity, "blocking": any(other.blocking for other in broken)}


def slice_name(value: str | None) -> str:
    return NULL_SLICE if value is None else value


def folded(text: str) -> str:
    return " ".join(text.casefold().split())
