"""Lifting DATE and TIMESTAMP literals out of a query, so that one translation serves every night.

A lifted literal's text becomes a numbered marker. The translator cannot read a marker, only copy it,
so its output holds for whatever valid dates are put back.
"""

import re
from datetime import datetime

from dashboard_monitor.errors import QueryError

_MARKER = re.compile("\0(\\d+)\0")
_ISO = r"\d{4}-\d\d-\d\d(?: \d\d:\d\d:\d\d(?:\.\d{1,6})?)?"
_LITERAL_OR_SKIPPED = re.compile(
    rf"""(?=[DTCR'"`/-])(?:
    (?P<before>\b(?:DATE|TIMESTAMP)\s*'|\bCAST\('(?=[^']*'\ AS\ (?:DATE|TIMESTAMP)\)))(?P<text>(?-x:{_ISO}))'
    | \bR'[^']*' | \bR"[^"]*" | '(?:[^'\\]|\\.)*' | "(?:[^"\\]|\\.)*" | `[^`]*` | --[^\n]* | /\*.*?\*/)""",
    re.ASCII | re.DOTALL | re.IGNORECASE | re.VERBOSE,
)


def lift(sql: str) -> tuple[str, list[str]]:
    """Equal literals share a marker, so an expression that is selected still matches the one grouped by."""
    if "\0" in sql:
        raise QueryError("the query holds a NUL character")
    numbers: dict[str, int] = {}

    def mark(found: re.Match[str]) -> str:
        if not found["text"] or not _is_iso(found["text"]):
            return found[0]
        return f"{found['before']}\0{numbers.setdefault(found['text'], len(numbers))}\0'"

    return _LITERAL_OR_SKIPPED.sub(mark, sql), list(numbers)


def restore(text: str, literals: list[str]) -> str:
    return _MARKER.sub(lambda found: literals[int(found[1])], text) if literals else text


def is_iso_or_lifted(text: str) -> bool:
    """Whether both engines are sure to read the text as the same date or timestamp."""
    return _MARKER.fullmatch(text) is not None or _is_iso(text)


def _is_iso(text: str) -> bool:
    try:
        datetime.fromisoformat(text)
    except ValueError:
        return False
    return re.fullmatch(_ISO, text, re.ASCII) is not None
