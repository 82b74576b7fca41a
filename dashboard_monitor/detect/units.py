"""How far apart two tiles are, once their formats and their own rounding are allowed for."""

import re
from decimal import Decimal

from dashboard_monitor.model.definitions import Form
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.wording import percent_from

_SAYS_PERCENT = re.compile(r"%|\b(pct|percent|percentage)\b", re.IGNORECASE)


def gap(reference: Observation, tile: Observation) -> float:
    """In percent, after allowing for percent formats and for a formula's own rounding."""
    for rounded, other in ((tile, reference), (reference, tile)):
        exact = in_units_of(rounded, other)
        if rounded.value is not None and exact is not None and "ROUND(" in (rounded.definition.statement or "").upper():
            places = re.findall(r",\s*(\d+)\s*\)", rounded.definition.statement or "")
            written = -int(Decimal(repr(rounded.value)).normalize().as_tuple().exponent)
            if abs(rounded.value - exact) <= 0.5 * 10.0 ** -max(written, int(places[-1]) if places else 0):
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


def _may_be_points(tile: Observation, fraction: Observation) -> bool:
    says_so = tile.definition.form == Form.PERCENT or _SAYS_PERCENT.search(f"{tile.title} {tile.display}")
    has_sign = "%" in (fraction.display or "") and not _is_percent_format(fraction)
    return not _is_percent_format(tile) and not has_sign and bool(says_so or _is_percent_format(fraction))


def _is_percent_format(tile: Observation) -> bool:
    return tile.definition.format is not None and tile.definition.format.style == "percent"
