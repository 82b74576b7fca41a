"""The ways in which numbers, dates and booleans are written, as DuckDB SQL over a trimmed value `v`."""

from typing import NamedTuple

from dashboard_monitor.spark_sql.values import quote

NUMBER, MOMENT, BOOLEAN = "number", "moment", "boolean"


class Notation(NamedTuple):
    family: str
    pattern: str
    standard: str
    """The value as the engine's own cast reads it."""

    @property
    def fits(self) -> str:
        return f"regexp_full_match(v, {quote(self.pattern)})"


_SIGN, _GAP = "[-\u2212]?", "\u00a0\u202f"
# A leading zero or a plus sign makes a code or a telephone number, unless the column is declared to be a number.
_WHOLE = r"0|[1-9]\d*"
_SCIENTIFIC = rf"{_SIGN}(\d\.\d+[eE][+-]?\d+|\d+(\.\d+)?[eE][+-]\d+|(?i:nan|inf|infinity))"
_POINT = rf"{_SIGN}(({_WHOLE}|[1-9]\d{{0,2}}([,{_GAP}]\d{{3}})+)(\.\d+)?|\.\d+)|{_SCIENTIFIC}"
_COMMA = rf"{_SIGN}({_WHOLE}|[1-9]\d{{0,2}}([.{_GAP}]\d{{3}})+)(,\d+)?"
_TIME = r"([ T]\d\d?:\d\d(:\d\d(\.\d+)?)?( ?(Z|UTC|[+-]\d\d(:?\d\d)?|[AaPp][Mm]))?)?"
_DAY, _MONTH = "(0?[1-9]|[12][0-9]|3[01])", "(0?[1-9]|1[0-2])"
_NAME = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_NAMED = rf"\d\d?[ -]{_NAME}[ -]\d{{4}}|{_NAME} \d\d?, \d{{4}}"
_NAMED_FORMATS = "['%d %b %Y', '%d %B %Y', '%d-%b-%Y', '%d-%B-%Y', '%b %d, %Y', '%B %d, %Y']"


def _in_order(order: str) -> str:
    return _with_time(rf"regexp_replace(v, '^(\d+)[-/.](\d+)[-/.](\d+)', '{order}')")


def _with_month_named() -> str:
    day = f"CAST(try_strptime(regexp_extract(v, '^({_NAMED})'), {_NAMED_FORMATS}) AS DATE)"
    return _with_time(f"CAST({day} AS VARCHAR) || regexp_replace(v, '^({_NAMED})', '')")


def _with_time(dated: str) -> str:
    timed = rf"regexp_replace({dated}, '[ T](\d\d?:\d\d)( ?[^:\d].*)?$', ' \1:00\2')"
    on_24_hours = rf"""CAST(try_strptime(regexp_replace(upper({timed}), ' ?([AP]M)', ' \1'),
        ['%Y-%m-%d %I:%M:%S %p', '%Y-%m-%d %I:%M:%S.%f %p']) AS VARCHAR)"""
    zoned = rf"regexp_replace(regexp_replace({timed}, ' ?UTC$', 'Z'), ' ([Z+-])', '\1')"
    return f"CASE WHEN v ILIKE '%m' THEN {on_24_hours} ELSE {zoned} END"


NOTATIONS = {
    "boolean": Notation(BOOLEAN, "(?i:true|false)", "lower(v)"),
    ".": Notation(NUMBER, _POINT, f"translate(v, '\u2212,{_GAP}', '-')"),
    ",": Notation(NUMBER, _COMMA, f"translate(v, '\u2212,.{_GAP}', '-.')"),
    "iso": Notation(MOMENT, rf"\d{{4}}-\d\d-\d\d{_TIME}", _in_order(r"\1-\2-\3")),
    "year_first": Notation(MOMENT, rf"\d{{4}}[-/.]{_MONTH}[-/.]{_DAY}{_TIME}", _in_order(r"\1-\2-\3")),
    "day_first": Notation(MOMENT, rf"{_DAY}[-/.]{_MONTH}[-/.]\d{{4}}{_TIME}", _in_order(r"\3-\2-\1")),
    "month_first": Notation(MOMENT, rf"{_MONTH}[-/.]{_DAY}[-/.]\d{{4}}{_TIME}", _in_order(r"\3-\1-\2")),
    "named": Notation(MOMENT, f"({_NAMED}){_TIME}", _with_month_named()),
}
RIVALS = {NUMBER: (".", ","), MOMENT: ("day_first", "month_first")}
"""Notations that read one text in two ways. Each is named by its `csv` setting's value."""

PLAIN_NUMBER = Notation(NUMBER, r"[+-]?\d+|[+-]?\d*\.?\d+[eE][+-]?\d+", "v")
"""What else is a number once its column is known to hold them."""

IS_CODE = r"regexp_full_match(v, '[0+]\d[\d -]*|\d{19,}|\d+(-\d+)+|[A-Za-z]+[-_]?\d[\w-]*|\d+[-_]?[A-Za-z][\w-]*')"
"""Beside one of these, whole numbers are codes too."""

IS_MONEY = r"regexp_full_match(v, '[-(]?\p{Sc} ?-?\d[\d.,]*\)?|-?\d[\d.,]*[ \x{a0}]?\p{Sc}')"
"""Meant as a number, but not read as one, since the currency may differ from row to row."""

HAS_ZONE = r"regexp_matches(s, ':\d\d(\.\d+)?(Z|[+-][\d:]+)$')"
"""Of a standard form `s`."""

NULLS = "", "null", "na", "n/a", "#n/a", "none", "-"
_BLANKS = ", ".join(f"'{each}'" for each in NULLS)


def trimmed(text: str) -> str:
    return f"trim({text}, ' \t\u00a0')"


def present(text: str) -> str:
    """NULL for the words that stand for no value."""
    return f"CASE WHEN lower({trimmed(text)}) NOT IN ({_BLANKS}) THEN {trimmed(text)} END"
