"""Numbers and intervals as they are written."""

import re
from decimal import Decimal

from dashboard_monitor.errors import QueryError

from .datatypes import (
    BIGINT,
    DOUBLE,
    MAX_PRECISION,
    MICROS_IN,
    MONTHS_IN,
    Type,
    decimal,
    interval,
)
from .values import Value, integer

# For each unit: the field of the interval's type that it counts towards, and its size.
_UNITS = {
    **{unit: (unit, size) for unit, size in (MONTHS_IN | MICROS_IN).items()},
    "week": ("day", 7 * MICROS_IN["day"]),
    "millisecond": ("second", 1000),
    "microsecond": ("second", 1),
}
_FIELDS = [*MONTHS_IN, *MICROS_IN]
_AMOUNT_AND_UNIT = r"([+-]?\s*\d+(?:\.\d+)?)\s+([a-z]+?)s?\b\s*"


def number(text: str) -> Value:
    if not re.fullmatch(r"-?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", text):
        raise QueryError(f"{text} is not a number")
    if "e" in text.lower():
        return constant(float(text), DOUBLE)
    if "." not in text and -(2**63) <= int(text) < 2**63:
        return integer(int(text)) if abs(int(text)) < 2**31 else constant(int(text), _integer_type(int(text)))
    _, digits, exponent = Decimal(text).as_tuple()
    precision = max(len(digits), -int(exponent))
    if precision > MAX_PRECISION:
        raise QueryError(f"{text} has more than {MAX_PRECISION} digits")
    return constant(Decimal(text), decimal(precision, -int(exponent)))


def _integer_type(value: int) -> Type:
    return Type("int") if value == -(2**31) else BIGINT


def constant(value: int | float | Decimal, of: Type) -> Value:
    text = f"{value:f}" if isinstance(value, Decimal) else str(value)
    return Value(f"CAST('{text}' AS {of.duckdb})", of, value)


def interval_literal(text: str) -> Value:
    """From `1 day 2 hours` or `1 02 day to hour`."""
    parts = _spanned_parts(text) if " to " in text else _listed_parts(text.removeprefix("interval ").strip())
    if not parts or any(unit not in _UNITS or ("." in amount and unit != "second") for amount, unit in parts):
        raise QueryError(f"{text!r} is not a valid interval")
    fields = sorted((_UNITS[unit][0] for _, unit in parts), key=_FIELDS.index)
    total = sum(Decimal(amount.replace(" ", "")) * _UNITS[unit][1] for amount, unit in parts)
    return constant(int(total), interval(fields[0], fields[-1]))


def _listed_parts(text: str) -> list[tuple[str, str]]:
    return re.findall(_AMOUNT_AND_UNIT, text) if re.fullmatch(f"(?:{_AMOUNT_AND_UNIT})+", text) else []


def _spanned_parts(text: str) -> list[tuple[str, str]]:
    found = re.fullmatch(r"([+-]?)(\d+(?:[-: ]\d+)+(?:\.\d+)?) (\w+) to (\w+)", text)
    if not found:
        return []
    first, last = interval(found[3], found[4]).names
    units, amounts = _FIELDS[_FIELDS.index(first) : _FIELDS.index(last) + 1], re.split("[-: ]", found[2])
    return [(found[1] + a, unit) for a, unit in zip(amounts, units, strict=True)] if len(units) == len(amounts) else []
