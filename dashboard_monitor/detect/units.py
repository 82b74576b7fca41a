"""How far apart two tiles are, once their formats and their own rounding are allowed for."""

import re

from dashboard_monitor.model.definitions import Form
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.wording import movement, percent_from
from dashboard_monitor.queries.rounding import rounding_unit

_SAYS_PERCENT = re.compile(r"%|\b(pct|percent|percentage)\b", re.IGNORECASE)
_SAYS_RATE = re.compile(r"(\b|_)(rate|share)(\b|_)", re.IGNORECASE)


def gap(reference: Observation, tile: Observation) -> float:
    """In percent, after allowing for percent formats and for a formula's own rounding."""
    for rounded, other in ((tile, reference), (reference, tile)):
        exact = in_units_of(rounded, other)
        unit = rounding_unit(rounded.definition.statement) if rounded.definition.statement else 0
        if unit and rounded.value is not None and exact is not None and abs(rounded.value - exact) <= unit * 0.5000001:
            return 0.0
    return percent_from(in_units_of(tile, reference), tile.value)


def in_units_of(tile: Observation, other: Observation) -> float | None:
    """`other`'s value, where one of the two may show 0.04 as a percentage and the other 4 as percentage points."""
    if other.value is None or tile.value is None:
        return other.value
    percentages = [
        side for side in (tile, other) if "%" in (side.display or "") or side.definition.form == Form.PERCENT
    ]
    scales = set(map(_is_percent_format, percentages))
    readings = [] if len(scales) == 2 else [other.value]
    if _may_be_points(tile, other):
        readings.append(other.value * 100)
    if _may_be_points(other, tile):
        readings.append(other.value / 100)
    return min(readings, key=lambda reading: abs(reading - (tile.value or 0)))


def movement_of(tile: Observation, expected: float | None, value: float | None) -> str:
    """A rate moves in points."""
    if expected is None or value is None or tile.definition.form.adds_up:
        return movement(expected, value)
    words, largest = f"{tile.title} {tile.display}", max(abs(expected), abs(value))
    says_percent = tile.definition.form == Form.PERCENT or _SAYS_PERCENT.search(words)
    is_surely_points = tile.definition.form == Form.PERCENT or "%" in (tile.display or "") or largest > 1
    if says_percent and is_surely_points and not _is_percent_format(tile):
        points = abs(value - expected)
    elif _is_percent_format(tile) or ((says_percent or _SAYS_RATE.search(words)) and largest <= 1):
        points = 100 * abs(value - expected)
    else:
        return movement(expected, value)
    return f"{points:,.{1 if points >= 1 else 2}f} points {'above' if value > expected else 'below'}"


def _may_be_points(tile: Observation, fraction: Observation) -> bool:
    says_so = tile.definition.form == Form.PERCENT or _SAYS_PERCENT.search(f"{tile.title} {tile.display}")
    has_sign = "%" in (fraction.display or "") and not _is_percent_format(fraction)
    return not _is_percent_format(tile) and not has_sign and bool(says_so or _is_percent_format(fraction))


def _is_percent_format(tile: Observation) -> bool:
    return tile.definition.format is not None and tile.definition.format.style == "percent"
