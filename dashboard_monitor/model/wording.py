"""Counts, shares and rows, as messages put them."""

from collections.abc import Mapping
from datetime import timedelta
from decimal import Decimal


def counted(count: int, one: str, many: str | None = None) -> str:
    return f"{count:,} {one if count == 1 else many or one + 's'}"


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
