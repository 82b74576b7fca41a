"""The clock as an argument: relative dates, and SQL that asks what time it is."""

import re
from datetime import UTC, datetime, timedelta
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

from dateutil.relativedelta import relativedelta
from sqlglot import exp
from sqlglot.tokenizer_core import TokenType

from dashboard_monitor.errors import UnsupportedError
from dashboard_monitor.sql.syntax import Replacement, calls, function_name, splice, tokenize, word

Edge = Literal["start", "end"]

_RELATIVE = re.compile(r"now((?:[+-]\d{1,6}[smhdwMQy])*)(?:/([smhdwMQy]))?")
_ELAPSED = {"s": timedelta(seconds=1), "m": timedelta(minutes=1), "h": timedelta(hours=1)}
_CALENDAR = {
    "d": relativedelta(days=1),
    "w": relativedelta(weeks=1),
    "M": relativedelta(months=1),
    "Q": relativedelta(months=3),
    "y": relativedelta(years=1),
}
_DATE, _TIMESTAMP = "DATE '{:%Y-%m-%d}'", "TIMESTAMP '{}'"
_READINGS = {
    "CURRENT_DATE": _DATE,
    "CURDATE": _DATE,
    "CURRENT_TIMESTAMP": _TIMESTAMP,
    "NOW": _TIMESTAMP,
    "GETDATE": _TIMESTAMP,
    "LOCALTIMESTAMP": "CAST('{}' AS TIMESTAMP_NTZ)",
    "UNIX_TIMESTAMP": f"UNIX_TIMESTAMP({_TIMESTAMP})",
}
_WITHOUT_BRACKETS = ("CURRENT_DATE", "CURRENT_TIMESTAMP", "LOCALTIMESTAMP")
_MARKERS = {"RELATIVE_DATE": _DATE, "RELATIVE_TIMESTAMP": _TIMESTAMP}


def is_relative(text: str) -> bool:
    return _RELATIVE.fullmatch(text) is not None


def resolve(relative: str, edge: Edge, now: datetime) -> datetime:
    """The wall-clock time that a relative date such as `now-7d/d` means, at its unit's start or end."""
    found = _RELATIVE.fullmatch(relative)
    if found is None:
        raise UnsupportedError(f"the relative date {relative!r} is not understood")
    moment, rounding = now, found[2]
    try:
        for amount, unit in re.findall(r"([+-]\d+)(\w)", found[1]):
            # Hours are elapsed time, and days are calendar days: they differ when the clocks change.
            if unit in _ELAPSED:
                moment = (moment.astimezone(UTC) + int(amount) * _ELAPSED[unit]).astimezone(now.tzinfo)
            else:
                moment += int(amount) * _CALENDAR[unit]
        moment = moment.replace(tzinfo=None)
        if rounding is None:
            return moment
        start = _start_of(rounding, moment)
        length = _ELAPSED[rounding] if rounding in _ELAPSED else _CALENDAR[rounding]
        return start if edge == "start" else start + length - timedelta(microseconds=1)
    except (OverflowError, ValueError) as error:
        raise UnsupportedError(f"the relative date {relative!r} is outside the calendar") from error


def _start_of(unit: str, moment: datetime) -> datetime:
    day = datetime(moment.year, moment.month, moment.day)
    return {
        "s": moment.replace(microsecond=0),
        "m": day.replace(hour=moment.hour, minute=moment.minute),
        "h": day.replace(hour=moment.hour),
        "d": day,
        "w": day - timedelta(days=day.weekday()),
        "M": day.replace(day=1),
        "Q": day.replace(month=day.month - (day.month - 1) % 3, day=1),
        "y": day.replace(month=1, day=1),
    }[unit]


def marker(relative: str, edge: Edge, *, as_date: bool) -> str:
    """Holds a relative date's place in SQL until `pin`."""
    return f"RELATIVE_{'DATE' if as_date else 'TIMESTAMP'}('{relative}', '{edge}')"


class _Reading(NamedTuple):
    start: int
    end: int
    literal: str
    relative: str = "now"
    edge: Edge = "start"


class Unpinned:
    """SQL and the places where it reads the clock. Whoever keeps one finds them only once."""

    def __init__(self, sql: str) -> None:
        self.sql = sql

    @cached_property
    def readings(self) -> list[_Reading]:
        return _readings(self.sql)


_recently_pinned = lru_cache(maxsize=4096)(Unpinned)


def pin(sql: str | Unpinned, now: datetime) -> str:
    """Put a literal in place of each reading of the clock."""
    given = _recently_pinned(sql) if isinstance(sql, str) else sql
    literals = (Replacement(r.start, r.end, r.literal.format(resolve(r.relative, r.edge, now))) for r in given.readings)
    return splice(given.sql, literals)


def _readings(sql: str) -> list[_Reading]:
    capitals = sql.upper()
    if not any(name in capitals for name in (*_READINGS, *_MARKERS)):  # which spares tokenizing it
        return []
    tokens = tokenize(sql)
    found = [
        _Reading(
            c.start,
            c.end,
            _MARKERS[c.name],
            c.arguments[0][0].text,
            "end" if c.arguments[1][0].text == "end" else "start",
        )
        for c in calls(tokens, _MARKERS)
        if len(c.arguments) == 2
    ]
    for index, token in enumerate(tokens):
        if word(token) not in _READINGS or (index and tokens[index - 1].token_type in (TokenType.DOT, TokenType.ALIAS)):
            continue
        following = [after.token_type for after in tokens[index + 1 : index + 3]]
        if following == [TokenType.L_PAREN, TokenType.R_PAREN]:
            found.append(_Reading(token.start, tokens[index + 2].end, _READINGS[word(token)]))
        elif word(token) in _WITHOUT_BRACKETS:
            found.append(_Reading(token.start, token.end, _READINGS[word(token)]))
    return found


def reads_clock(tree: exp.Expr) -> bool:
    return any(map(is_reading, tree.walk()))


def is_reading(node: exp.Expr) -> bool:
    return (
        isinstance(node, exp.CurrentDate | exp.CurrentTimestamp)
        or function_name(node) in _MARKERS
        or (function_name(node) in _READINGS and not node.expressions)
    )
