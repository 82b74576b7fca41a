"""Timestamps to text, by Java's pattern letters."""

import re

from dashboard_monitor.errors import QueryError, UnsupportedError

from .rendering import utc_offset
from .values import fill, quote

_WEEK_BASED = "YWwuec"  # Spark has rejected these since version 3

_STRFTIME = {
    "yyyy": "%Y",
    **dict.fromkeys(("E", "EE", "EEE"), "%a"),
    **{"yy": "%y", "M": "%-m", "MM": "%m", "MMM": "%b", "MMMM": "%B", "L": "%-m", "LL": "%m", "LLL": "%b"},
    **{"LLLL": "%B", "d": "%-d", "dd": "%d", "D": "%-j", "DDD": "%j", "EEEE": "%A", "a": "%p"},
    **{"H": "%-H", "HH": "%H", "h": "%-I", "hh": "%I", "m": "%-M", "mm": "%M", "s": "%-S", "ss": "%S"},
    **{"[": "", "]": ""},
}
_COMPUTED = {
    **dict.fromkeys(("Q", "q"), "quarter($0)"),
    **dict.fromkeys(("QQ", "qq"), "'0' || quarter($0)"),
    **dict.fromkeys(("QQQ", "qqq"), "'Q' || quarter($0)"),
    "QQQQ": "['1st', '2nd', '3rd', '4th'][quarter($0)] || ' quarter'",
    "DD": "printf('%02d', dayofyear($0))",
    "F": "((day($0) - 1) % 7 + 1)",
    "G": "if(year($0) > 0, 'AD', 'BC')",
    **{"y" * width: f"printf('%0{width}d', year($0))" for width in (1, 3, 5, 6)},
    "K": "(hour($0) % 12)",
    "KK": "printf('%02d', hour($0) % 12)",
    "k": "((hour($0) + 23) % 24 + 1)",
    "kk": "printf('%02d', (hour($0) + 23) % 24 + 1)",
    **{"S" * width: f"rpad(strftime($0, '%f'), {width}, '0')" for width in range(1, 10)},
}
# The separator between hours and minutes, and what stands for no offset.
_OFFSETS = {"XX": ("", "Z"), "XXX": (":", "Z"), "xx": ("", None), "xxx": (":", None), "Z": ("", None)}


def pattern_parts(pattern: str) -> list[tuple[str, str]]:
    """Pairs of pattern letters and literal text, of which one is empty."""
    parts = []
    for found in re.finditer(r"(([A-Za-z])\2*|[][])|'((?:[^']|'')*)'|(.)", pattern, re.DOTALL):
        letters, letter, quoted, other = found.groups()
        if (letter and letter in _WEEK_BASED) or (other and other in "'{}#"):
            raise QueryError(f"{found[0]!r} is not allowed in the date pattern {pattern!r}")
        parts.append((letters, "") if letters else ("", other or quoted.replace("''", "'") or "'"))
    return parts


def format_timestamp(timestamp: object, pattern: str, zone: str) -> str:
    pieces, layout = [], ""
    for letters, literal in pattern_parts(pattern):
        if not letters or letters in _STRFTIME:
            layout += _STRFTIME.get(letters, literal.replace("%", "%%"))
            continue
        if letters not in _COMPUTED and letters not in _OFFSETS:
            raise UnsupportedError(f"{letters!r} in a date pattern is not supported")
        pieces += [_strftime(layout), _COMPUTED.get(letters) or utc_offset("$0", zone, *_OFFSETS[letters])]
        layout = ""
    return fill(f"({' || '.join([*pieces, _strftime(layout)])})", timestamp)


def _strftime(layout: str) -> str:
    return f"strftime($0, {quote(layout)})" if layout else "if($0 IS NULL, NULL, '')"
