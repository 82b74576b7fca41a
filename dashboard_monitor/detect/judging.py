"""What the detectors share: measuring a move, choosing the rule, and wording the flag."""

import math
from collections.abc import Iterable
from typing import Any

from dashboard_monitor.ledger.records.monitoring import OfTile
from dashboard_monitor.project.rules import FlagType, Rule


def percent_from(expected: float | None, value: float | None) -> float:
    """Any move from zero, or to or from a blank, is infinite."""
    if value == expected:
        return 0.0
    return math.inf if not expected or value is None else 100 * abs(value - expected) / abs(expected)


def worst_broken(rules: Iterable[Rule], kind: FlagType, size: float) -> Rule | None:
    # Rounding error must not push a move of exactly the threshold over it.
    broken = [r for r in rules if r.type is kind and size > r.threshold and not math.isclose(size, r.threshold)]
    return max(broken, key=lambda rule: (rule.blocking, rule.severity.rank), default=None)


def raised_by(rule: Rule) -> dict[str, Any]:
    return {"type": rule.type, "severity": rule.severity, "rule": rule.name, "blocking": rule.blocking}


def about(tile: OfTile) -> dict[str, Any]:
    return {"date": tile.date, "title": tile.title, "dataset": tile.dataset, **tile.tile._asdict()}


def label(tile: OfTile) -> str:
    return f"{tile.title} ({tile.parameter_set})" if tile.parameter_set else tile.title


def movement(expected: float | None, value: float | None) -> str:
    size = percent_from(expected, value)
    if expected is None or value is None or math.isinf(size):
        return "against"
    return f"{size:,.1f}% {'above' if value > expected else 'below'}"
