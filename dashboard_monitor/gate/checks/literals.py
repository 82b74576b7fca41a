"""Values from `monitor.yaml`, written as SQL."""

from collections.abc import Iterable
from ctypes import c_float
from datetime import date, datetime
from math import inf

from dashboard_monitor.sql.syntax import quote_text


def literal(value: object) -> str:
    if isinstance(value, date):
        return f"{'TIMESTAMP' if isinstance(value, datetime) else 'DATE'} '{value}'"
    return quote_text(value) if isinstance(value, str) else str(value).upper()


def unless_rounded(condition: str, column: str, values: Iterable[object]) -> str:
    """A FLOAT holds 0.3 as 0.30000001, which must still count as the 0.3 that was written."""
    numbers = [each for each in values if isinstance(each, int | float)]
    inexact = [each for each in numbers if c_float(each).value not in (each, inf, -inf)]
    if not inexact:
        return condition
    rounded = ", ".join(f"TRY_CAST({literal(each)} AS FLOAT)" for each in inexact)
    is_one = f"TYPEOF({column}) = 'float' AND COALESCE(TRY_CAST({column} AS FLOAT) IN ({rounded}), FALSE)"
    return f"({condition}) AND NOT ({is_one})"
