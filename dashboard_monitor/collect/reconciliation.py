"""Do a tile's slices add up to the total that was computed apart from them?

Each aggregate is rolled up by itself, so a ratio reconciles when its numerator and denominator do.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from enum import StrEnum
from typing import Any

from dashboard_monitor.model.values import Plain, as_number, plain
from dashboard_monitor.queries.aggregates import Rollup

_FLOAT_ERROR = 1e-9


class Reconciliation(StrEnum):
    RECONCILES = "reconciles"
    EXPECTED_DIVERGENCE = "expected_divergence"
    MISMATCH = "mismatch"
    NOT_EVALUATED = "not_evaluated"


@dataclass(frozen=True)
class SlicedPart:
    """One aggregate's value in each slice and, for an average, how many values are behind each."""

    rollup: Rollup
    values: Sequence[Any]
    weights: Sequence[int]


def reconcile(parts: Mapping[str, SlicedPart], totals: Mapping[str, Plain] | None) -> tuple[Reconciliation, str | None]:
    """The worst outcome among the parts, and the reason unless all is well."""
    if not totals:
        return Reconciliation.NOT_EVALUATED, "the tile's total was not computed"
    outcomes = [_reconcile_part(name, part, totals.get(name)) for name, part in parts.items()]
    return max(outcomes, key=lambda outcome: list(Reconciliation).index(outcome[0]))


def _reconcile_part(name: str, part: SlicedPart, total: Plain) -> tuple[Reconciliation, str | None]:
    present = [value for value in part.values if value is not None]
    if not present and not total:
        return Reconciliation.RECONCILES, None
    is_extreme = part.rollup in (Rollup.MIN, Rollup.MAX)
    if part.rollup is Rollup.NONE or (not is_extreme and any(as_number(value) is None for value in present)):
        return Reconciliation.EXPECTED_DIVERGENCE, f"{name} cannot be rolled up from slices"
    rolled, slack = _rolled_up(part, present) if present else (None, 0.0)
    found, expected = as_number(rolled), as_number(total)
    if plain(rolled) == total or (found is not None and expected is not None and abs(found - expected) <= slack):
        return Reconciliation.RECONCILES, None
    difference = f"{name} is {total} in total, but {plain(rolled)} rolled up from its slices"
    if part.rollup is Rollup.DISTINCT_COUNT and present and max(present) <= (expected or 0) < (found or 0):
        return Reconciliation.EXPECTED_DIVERGENCE, f"{difference}, as a value can be in several"
    return Reconciliation.MISMATCH, difference


def _rolled_up(part: SlicedPart, present: list[Any]) -> tuple[object, float]:
    """The rolled-up value, and how far rounding alone could put it from the total."""
    if part.rollup in (Rollup.MIN, Rollup.MAX):
        # NaN sorts above every number in Spark.
        return (min if part.rollup is Rollup.MIN else max)(present, key=lambda value: (value != value, value)), 0.0
    if part.rollup is Rollup.WEIGHTED_MEAN:
        pairs = [(float(v), weight) for v, weight in zip(part.values, part.weights, strict=True) if v is not None]
        last_place = 10.0 ** int(present[0].as_tuple().exponent) if isinstance(present[0], Decimal) else 0.0
        mean = math.fsum(value * weight for value, weight in pairs) / sum(weight for _, weight in pairs)
        return mean, last_place + _FLOAT_ERROR * max(1.0, *(abs(value) for value, _ in pairs))
    if isinstance(present[0], float):
        return math.fsum(present), _FLOAT_ERROR * max(1.0, math.fsum(map(abs, present)))
    return sum(present), 0.0
