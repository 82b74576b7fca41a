"""Text to dates and timestamps. Each function gives SQL that is NULL where Spark cannot read the text."""

import re
from itertools import pairwise

from dashboard_monitor.errors import UnsupportedError

from .datatypes import TIMESTAMP
from .date_formatting import pattern_parts
from .values import listed, quote, refuse
from .zones import from_micros

_MONTHS = (
    "january", "february", "march", "april", "may", "june",
    "july", "august", "september", "october", "november", "december",
)  # fmt: skip
_BLANK = r"[\x00-\x20]*"
_OFFSET = r"[+-]\d\d?(?::\d\d?|\d\d)?"
_TIME = rf"([01]?\d|2[0-3])(?::([0-5]?\d)(?::([0-5]?\d)(?:\.(\d*))? ?(Z|UTC|GMT|{_OFFSET})?)?)?"

# For each run of pattern letters: the field that it sets, and what it matches.
_FIELDS = {
    **{"y" * width: ("year", rf"\d{{{width},4}}") for width in (1, 3, 4)},
    "yy": ("short_year", r"\d\d"),
    **dict.fromkeys(("M", "L"), ("month", r"\d\d?")),
    **dict.fromkeys(("MM", "LL"), ("month", r"\d\d")),
    "MMM": ("month_name", "|".join(month[:3] for month in _MONTHS)),
    "MMMM": ("month_name", "|".join(_MONTHS)),
    "d": ("day", r"\d\d?"),
    "dd": ("day", r"\d\d"),
    "H": ("hour", r"[01]?\d|2[0-3]"),
    "HH": ("hour", r"[01]\d|2[0-3]"),
    "h": ("clock_hour", r"0?[1-9]|1[0-2]"),
    "hh": ("clock_hour", r"0[1-9]|1[0-2]"),
    "a": ("half", "am|pm"),
    "m": ("minute", r"[0-5]?\d"),
    "mm": ("minute", r"[0-5]\d"),
    "s": ("second", r"[0-5]?\d"),
    "ss": ("second", r"[0-5]\d"),
    **{"S" * width: ("fraction", rf"\d{{1,{width}}}") for width in range(1, 10)},
    "X": ("zone", r"Z|[+-]\d\d(?:\d\d)?"),
    "XX": ("zone", r"Z|[+-]\d{4}"),
    "XXX": ("zone", r"Z|[+-]\d\d:\d\d"),
    "Z": ("zone", r"[+-]\d{4}"),
}


def parse_date(text: str) -> str:
    shape = rf"{_BLANK}(\d{{4,7}})(?:-(\d\d?)(?:-(\d\d?)(?:[ T](?s:.*))?)?)?{_BLANK}"
    general = f"CAST({_assemble(text, shape, ['year', 'month', 'day'], None)} AS DATE)"
    return rf"if(regexp_full_match({text}, '\d{{4}}-\d\d-\d\d'), TRY_CAST({text} AS DATE), {general})"


def parse_timestamp(text: str, zone: str | None) -> str:
    """Without a zone to convert to, an offset in the text is ignored."""
    shape = rf"{_BLANK}(\d{{4,6}})(?:-(\d\d?)(?:-(\d\d?)(?:[ T]{_TIME})?)?)?{_BLANK}"
    fields = ["year", "month", "day", "hour", "minute", "second", "fraction", "zone"]
    exotic = quote(r"\s*(?:T?\d\d?:\d\d?.*|\d{4}-\d\d?-\d\d?[ T][\d:.]+ ?(?:[A-Z][A-Za-z]+/\w+|[A-Z]{3}))\s*")
    return rf"""(CASE
        WHEN regexp_full_match({text}, '\d{{4}}-\d\d-\d\d[ T](?:[01]\d|2[0-3]):\d\d:\d\d')
            THEN TRY_CAST({text} AS TIMESTAMP)
        WHEN regexp_full_match({text}, {quote(shape)}) THEN {_assemble(text, shape, fields, zone)}
        WHEN regexp_full_match({text}, {exotic}) THEN {refuse("a timestamp with a named zone or no date", TIMESTAMP)}
    END)"""


def parse_with_pattern(text: str, pattern: str, zone: str | None) -> str:
    shape, fields = "(?i)", []
    for letters, literal in pattern_parts(pattern):
        if letters in ("[", "]"):
            shape += "(?:" if letters == "[" else ")?"
        elif letters in _FIELDS and _FIELDS[letters][0] not in fields:
            fields.append(_FIELDS[letters][0])
            shape += f"({_FIELDS[letters][1]})"
        elif letters:
            raise UnsupportedError(f"{letters!r} in a pattern for parsing dates is not supported")
        shape += re.escape(literal)
    runs = [letters for letters, _ in pattern_parts(pattern)]
    runs_together = any(a and b and {a, b} & set("yMdHhms") and not {a, b} & set("a[]") for a, b in pairwise(runs))
    if not fields or runs_together or ("half" in fields and "clock_hour" not in fields):
        raise UnsupportedError(f"the date pattern {pattern!r} is not supported")
    return _assemble(text, shape, fields, zone)


def _assemble(text: str, shape: str, fields: list[str], zone: str | None) -> str:
    def part(name: str) -> str:
        return f"struct_extract(parts, '{name}')" if name in fields else "''"

    def number(name: str, default: object) -> str:
        return f"coalesce(TRY_CAST({part(name)} AS INT), {default})" if name in fields else str(default)

    year = number("year", f"2000 + {number('short_year', -30)}")
    months = listed(quote(month[:3]) for month in _MONTHS)
    named_month = f"list_position([{months}], lower(left({part('month_name')}, 3)))" if "month_name" in fields else 1
    hour = number("hour", f"{number('clock_hour', 0)} % 12 + if(lower({part('half')}) = 'pm', 12, 0)")
    seconds = f"(({hour}) * 60 + {number('minute', 0)}) * 60 + {number('second', 0)}"
    micros = f"CAST({seconds} AS BIGINT) * 1000000 + CAST(rpad({part('fraction')}, 6, '0') AS INT)"
    moment = f"(make_date({year}, {number('month', named_month)}, {number('day', 1)}) + to_microseconds({micros}))"
    if zone and "zone" in fields:
        hours, minutes = (
            rf"coalesce(TRY_CAST(regexp_extract({part('zone')}, '(\d\d?):?(\d*)', {group}) AS BIGINT), 0)"
            for group in (1, 2)
        )
        offset = f"if({part('zone')} LIKE '-%', -1, 1) * ({hours} * 60 + {minutes}) * 60000000"
        moment = f"if({part('zone')} = '', {moment}, {from_micros(f'epoch_us({moment}) - {offset}', zone)})"
    anchored = quote(f"^(?:{shape})$")
    parts = f"regexp_extract({text}, {anchored}, [{listed(map(quote, fields))}])"
    return f"if(regexp_matches({text}, {anchored}), invoke(lambda parts: TRY({moment}), {parts}), NULL)"
