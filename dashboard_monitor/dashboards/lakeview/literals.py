"""A selected value as a typed SQL literal. This is the only way that a value enters SQL."""

import re
from datetime import datetime
from decimal import Decimal, InvalidOperation

from dashboard_monitor.errors import QueryError, UnsupportedError
from dashboard_monitor.sql import clock
from dashboard_monitor.sql.placeholders import unfilled_placeholder
from dashboard_monitor.sql.syntax import quote_text

SQL_TYPES = {
    "STRING": "STRING",
    "INTEGER": "INT",
    "DECIMAL": "DECIMAL(38, 10)",
    "DOUBLE": "DOUBLE",
    "FLOAT": "DOUBLE",
    "BOOLEAN": "BOOLEAN",
    "DATE": "DATE",
    "DATETIME": "TIMESTAMP",
}
_MOST_DIGITS = 38


def sql_type(data_type: str) -> str:
    if data_type not in SQL_TYPES:
        raise UnsupportedError(f"the data type {data_type} is not understood")
    return SQL_TYPES[data_type]


def is_blank(text: str | None, data_type: str) -> bool:
    return text is None or (text == "" and data_type != "STRING")


def literal(text: str | None, data_type: str, edge: clock.Edge = "start") -> str:
    """`edge` says which end of a range this is: the upper one takes in the whole of its last day or unit."""
    null = f"CAST(NULL AS {sql_type(data_type)})"
    if text is None or is_blank(text, data_type):
        return null
    if unfilled := re.search(r"\$\{[\w.-]+\}", text):
        raise unfilled_placeholder(unfilled[0])
    if data_type == "STRING":
        return quote_text(text)
    if data_type in ("DATE", "DATETIME"):
        return _moment(text.strip(), edge, as_date=data_type == "DATE")
    if data_type == "BOOLEAN":
        if text.lower() not in ("true", "false"):
            raise QueryError(f"{text!r} is not true or false")
        return text.upper()
    return _number(text, whole=data_type == "INTEGER")


def _number(text: str, *, whole: bool) -> str:
    try:
        number = Decimal(text)
    except InvalidOperation:
        raise QueryError(f"{text!r} is not a number") from None
    if not number.is_finite() or abs(number.adjusted()) >= _MOST_DIGITS:
        raise QueryError(f"{text!r} is out of range")
    if whole and number != int(number):
        raise QueryError(f"{text!r} is not a whole number")
    digits = str(int(number)) if whole else f"{number:f}"
    # After a minus sign, a bare negative number would start a comment.
    return f"({digits})" if digits.startswith("-") else digits


def _moment(text: str, edge: clock.Edge, *, as_date: bool) -> str:
    if clock.is_relative(text):
        return clock.marker(text, edge, as_date=as_date)
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise UnsupportedError(f"the date {text!r} is not understood") from None
    if as_date:
        return f"DATE '{moment.date()}'"
    if edge == "end" and len(text) <= len("2000-01-01"):
        moment = datetime.combine(moment, datetime.max.time())
    return f"TIMESTAMP '{moment}'"
