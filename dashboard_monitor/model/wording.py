"""Counts, shares, times, moves and rows, as messages put them."""

import math
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from decimal import Decimal


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def out_of(count: int, total: int, one: str) -> str:
    return f"{count:,} of {counted(total, one)}"


def percent(share: float) -> str:
    """Two significant digits however small it is, so that a rare fault never reads as 0%."""
    return f"{Decimal(f'{100 * share:.2g}'):f}%" if share < 0.1 else f"{100 * share:.4g}%"


def spelled(row: Mapping[str, object]) -> str:
    return ", ".join(f"{name} = {'NULL' if value is None else value}" for name, value in row.items())


def elapsed(time: timedelta) -> str:
    hours, minutes = divmod(int(time.total_seconds()) // 60, 60)
    if hours >= 48:
        return f"{hours // 24} days"
    if hours and minutes:
        return f"{hours} h {minutes} min"
    return f"{hours} h" if hours else f"{minutes} min"


def moment(time: datetime) -> str:
    """Its date is written as `--date` takes one. A time with no zone is UTC, as in the ledger and the outbox."""
    return f"{time:%Y-%m-%d %H:%M} {time.tzname() or 'UTC'}"


def listed(items: Sequence[str], most: int = 3) -> str:
    named = [*items[:most], *([f"{len(items) - most} more"] if len(items) > most else [])]
    return " and ".join(filter(None, [", ".join(named[:-1]), *named[-1:]]))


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
