"""A warehouse's values, in forms that can be stored and printed."""

import json
import math
from datetime import date
from decimal import Decimal

Plain = None | bool | int | float | str


def plain(value: object) -> Plain:
    """What JSON can hold: numbers stay numbers, and dates, NaN and nested values become text."""
    if isinstance(value, Decimal):
        return int(value) if value.as_tuple().exponent == 0 else float(value)
    if isinstance(value, float) and not math.isfinite(value):
        return json.dumps(value)
    if value is None or isinstance(value, bool | int | float):
        return value
    if isinstance(value, date):
        return value.isoformat()
    return json.dumps(value, default=plain) if isinstance(value, list | dict) else str(value)


def as_number(value: object) -> float | None:
    is_number = isinstance(value, int | float | Decimal) and not isinstance(value, bool)
    return float(value) if is_number and math.isfinite(value) else None  # type: ignore[arg-type]


def as_text(value: object) -> str | None:
    simple = plain(value)
    return simple if simple is None or isinstance(simple, str) else json.dumps(simple)
