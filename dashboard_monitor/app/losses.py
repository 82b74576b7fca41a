"""Where rules watch less after a change than before it, whichever rule was edited and however."""

from collections import Counter
from collections.abc import Iterator, Mapping
from enum import Enum, auto
from typing import NamedTuple

from dashboard_monitor.project.metrics import folded
from dashboard_monitor.project.rules import Rule, Scope, Severity

Rules = Mapping[str, Rule]
Keys = frozenset[tuple[str, str]]
"""A scope. It also stands for a series that has these names, and no other that a rule knows."""

_OF_SEVERAL_NAMES = ("widget", "column", "slice")
"""One series can match two values of these, as a widget has a name and a title."""


class How(Enum):
    NARROWED = auto()
    """Its own scope or kind changed."""
    REPLACED = auto()
    """Another rule stands in for it somewhere new."""
    LOOSENED = auto()
    """A rule that already stood in for it lets more through."""


class Loss(NamedTuple):
    how: How
    rule: Rule
    """As it was before."""
    successor: Rule
    """Its new version, or the rule that stands in for it."""


def losses(before: Rules, after: Rules) -> Iterator[Loss]:
    """Of the rules that stay on. It goes by scopes, so it holds for widgets that are yet to be seen."""
    for name, old in before.items():
        if not (old.enabled and (new := after.get(name)) and new.enabled):
            continue
        if old.kind != new.kind or not keys_of(new.scope) <= keys_of(old.scope):
            yield Loss(How.NARROWED, old, new)
        for other in _standing_in_for(new, after) if alerts(old) else ():
            shared, was = keys_of(old.scope) | keys_of(other.scope), before.get(other.name)
            if not _can_be_matched(shared):
                continue
            if _is_overridden(new, shared, after) and not _is_overridden(old, shared, before):
                yield Loss(How.REPLACED, old, other)
            elif was and was.enabled and not _is_as_strict(other, was):
                yield Loss(How.LOOSENED, old, other)


def alerts(rule: Rule) -> bool:
    return rule.blocking or rule.severity is not Severity.INFO


def keys_of(scope: Scope) -> Keys:
    return frozenset((key, folded(value)) for key, value in scope if value is not None)


def _overriding(rule: Rule, rules: Rules) -> list[Rule]:
    return [each for each in rules.values() if each.enabled and each.kind == rule.kind and rule.name in each.overrides]


def _standing_in_for(rule: Rule, rules: Rules) -> list[Rule]:
    """Its exceptions, and theirs."""
    found = _overriding(rule, rules)
    for each in found:
        found += [further for further in _overriding(each, rules) if further not in found]
    return found


def _is_overridden(rule: Rule, keys: Keys, rules: Rules) -> bool:
    return any(keys_of(other.scope) <= keys for other in _overriding(rule, rules))


def _can_be_matched(keys: Keys) -> bool:
    return all(count == 1 or key in _OF_SEVERAL_NAMES for key, count in Counter(key for key, _ in keys).items())


def _is_as_strict(new: Rule, old: Rule) -> bool:
    """Whether it is sure to flag all that it did, and as loudly."""
    now, then = _allowances(new), _allowances(old)
    return (
        new.severity.rank >= old.severity.rank
        and new.direction in ("either", old.direction)
        and all(name in now and now[name] <= allowed for name, allowed in then.items())
        and (bool(then) or not now)
        and new.settles_after == old.settles_after
    )


def _allowances(rule: Rule) -> dict[str, float]:
    """Each of its limits, as a number that lets more through as it grows."""
    limits = {"threshold": rule.threshold, "max": rule.max, "min": None if rule.min is None else -rule.min}
    if band := rule.band:
        limits |= {f"{band.method} {name}": value for name, value in band if name != "method"}
    return {name: value for name, value in limits.items() if value is not None}
