"""A value as its tile shows it."""

import math
import re
from datetime import date, datetime
from decimal import ROUND_HALF_UP, Context, Decimal

from dashboard_monitor.dashboards.lakeview.model import DecimalPlaces, Encoding, Format

BLANK = "blank"

_CURRENCY_SIGNS = {"USD": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "INR": "₹"}
_MAGNITUDES = ("", "K", "M", "B", "T")
_HALF_UP = Context(prec=400, rounding=ROUND_HALF_UP)  # enough digits for any double
_SLOT = re.compile(r"\{\{\s*@(formatted)?\s*\}\}")


def display(value: object, encoding: Encoding | None = None) -> str:
    if value is None:
        return BLANK
    encoding = encoding or Encoding()
    formatted = _formatted(value, encoding.format)
    if not encoding.format_template:
        return formatted
    return _SLOT.sub(lambda slot: formatted if slot[1] else str(value), encoding.format_template)


def _formatted(value: object, style: Format | None) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, int | float | Decimal) and math.isfinite(value):
        number = Decimal(str(value))
        return _number(number, style or _default_style(number))
    if isinstance(value, date) and style and style.type == "date":
        return f"{value:%b} {value.day}, {value.year}"
    return value.isoformat(" ") if isinstance(value, datetime) else str(value)


def _default_style(number: Decimal) -> Format:
    """Three significant digits below 1, so that a small rate never reads as zero."""
    return Format(decimal_places=DecimalPlaces(places=min(max(2, 2 - number.adjusted()), 20)))


def _number(number: Decimal, style: Format) -> str:
    places, unit, ending = style.decimal_places, "", ""
    if style.type == "number-percent":
        number, ending = number * 100, "%"
    elif style.type == "number-currency":
        unit = _CURRENCY_SIGNS.get(style.currency_code, f"{style.currency_code} ")
    size, step, magnitude = abs(number), Decimal(10) ** -places.places, 0
    if (style.abbreviation or "").startswith("compact"):
        while size.quantize(step, context=_HALF_UP) >= 1000 and magnitude < len(_MAGNITUDES) - 1:
            size, magnitude = size / 1000, magnitude + 1
    rounded = size.normalize() if places.type == "all" else size.quantize(step, context=_HALF_UP)
    digits = format(rounded, "f" if style.hide_group_separator else ",f")
    if places.type != "exact" and "." in digits:
        digits = digits.rstrip("0").rstrip(".")
    sign = "-" if number < 0 and rounded else ""
    return f"{style.prefix}{sign}{unit}{digits}{_MAGNITUDES[magnitude]}{ending}{style.suffix}"
