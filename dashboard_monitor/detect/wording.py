"""How flags name things and show numbers."""

import math
from collections.abc import Sequence

from dashboard_monitor.dashboards.display import display
from dashboard_monitor.dashboards.lakeview.model import Encoding
from dashboard_monitor.ledger.records.monitoring import KpiSnapshot, OfTile


def tile_name(tile: OfTile) -> str:
    return f"{tile.title} ({tile.parameter_set})" if tile.parameter_set else tile.title


def shown(value: float | None, tile: KpiSnapshot | None) -> str:
    """In the tile's own format. What is expected of a whole number is whole too."""
    if tile is None:
        return display(value)
    is_whole = tile.form in ("count", "sum") and (tile.value or 0) % 1 == 0
    whole = round(value) if value is not None and is_whole and (tile.form == "count" or abs(value) >= 100) else value
    return display(whole, Encoding.model_validate_json(tile.encoding) if tile.encoding else None)


def percent_from(expected: float | None, value: float | None) -> float:
    """Any move from zero, or to or from a blank, is infinite."""
    if value == expected:
        return 0.0
    return math.inf if not expected or value is None else 100 * abs(value - expected) / abs(expected)


def movement(expected: float | None, value: float | None) -> str:
    size = percent_from(expected, value)
    if expected is None or value is None or math.isinf(size):
        return "against"
    return f"{size:,.1f}% {'above' if value > expected else 'below'}" if size >= 0.05 else "just off"


def listed(items: Sequence[str], most: int = 3) -> str:
    named = [*items[:most], *([f"{len(items) - most} more"] if len(items) > most else [])]
    return " and ".join(filter(None, [", ".join(named[:-1]), *named[-1:]]))
