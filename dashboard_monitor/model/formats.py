"""A value as its widget shows it."""

import math
import re
from dataclasses import dataclass
from datetime import date, datetime
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Literal

BLANK = "blank"

_CURRENCY_SIGNS = {"USD": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "INR": "₹"}
_MAGNITUDES = ("", "K", "M", "B", "T")
_HALF_UP = Context(prec=400, rounding=ROUND_HALF_UP)  # enough digits for any double

Style = Literal["automatic", "number", "percent", "currency", "date"]
Rounding = Literal["at_most", "exactly", "none"]


@dataclass(frozen=True, kw_only=True)
class NumberFormat:
    style: Style = "automatic"
    currency: str = "USD"
    is_compact: bool = False
    """1.5K for 1,500."""
    places: int = 2
    rounding: Rounding = "at_most"
    groups_digits: bool = True
    prefix: str = ""
    suffix: str = ""
    template: str | None = None
    """Text in which `{formatted}` and `{value}` stand for the number."""


_AUTOMATIC = NumberFormat()


def display(value: object, number_format: NumberFormat | None = None) -> str:
    if value is None:
        return BLANK
    number_format = number_format or _AUTOMATIC
    slots = {"formatted": _formatted(value, number_format), "value": str(value)}
    return re.sub(r"\{(formatted|value)\}", lambda slot: slots[slot[1]], number_format.template or "{formatted}")


def _formatted(value: object, number_format: NumberFormat) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float | Decimal) and math.isfinite(value):
        number = Decimal(str(value))
        return _number(number, _fitting(number) if number_format.style == "automatic" else number_format)
    if isinstance(value, date) and number_format.style == "date":
        return f"{value:%b} {value.day}, {value.year}"
    return value.isoformat(" ") if isinstance(value, datetime) else str(value)


def _fitting(number: Decimal) -> NumberFormat:
    """Three significant digits below 1, so that a small rate never reads as zero."""
    return NumberFormat(places=min(max(2, 2 - number.adjusted()), 20))


def _number(number: Decimal, number_format: NumberFormat) -> str:
    unit, ending = "", ""
    if number_format.style == "percent":
        number, ending = number * 100, "%"
    elif number_format.style == "currency":
        unit = _CURRENCY_SIGNS.get(number_format.currency, f"{number_format.currency} ")
    size, step, magnitude = abs(number), Decimal(10) ** -number_format.places, 0
    if number_format.is_compact:
        while size.quantize(step, context=_HALF_UP) >= 1000 and magnitude < len(_MAGNITUDES) - 1:
            size, magnitude = size / 1000, magnitude + 1
    rounded = size.normalize() if number_format.rounding == "none" else size.quantize(step, context=_HALF_UP)
    digits = format(rounded, ",f" if number_format.groups_digits else "f")
    if number_format.rounding != "exactly" and "." in digits:
        digits = digits.rstrip("0").rstrip(".")
    sign = "-" if number < 0 and rounded else ""
    return f"{number_format.prefix}{sign}{unit}{digits}{_MAGNITUDES[magnitude]}{ending}{number_format.suffix}"
