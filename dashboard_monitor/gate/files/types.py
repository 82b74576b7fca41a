"""Which type holds a column's values without loss. Types are named as Databricks names them."""

import re

from dashboard_monitor.gate.files.notations import BOOLEAN, MOMENT, NUMBER
from dashboard_monitor.gate.files.staging import Staging
from dashboard_monitor.gate.files.surveys import TEXT

_WHOLE_DIGITS = {"tinyint": 2, "smallint": 4, "int": 9, "bigint": 19}
_FAMILIES = {
    **dict.fromkeys((*_WHOLE_DIGITS, "decimal", "float", "double"), NUMBER),
    **dict.fromkeys(("date", "timestamp", "timestamp_ntz"), MOMENT),
    "boolean": BOOLEAN,
    "string": TEXT,
}
_MOST_EXACT_PLACES = 9
"""More places than this were printed from a float."""
_MOST_DIGITS, _COMPACT_DIGITS = 38, 18
# The engine joins any two types, if need be as text. Only within one of these does each value stay what it was.
_JOINABLE = (
    r"U?(TINYINT|SMALLINT|INTEGER|BIGINT)|DECIMAL.*",
    r"U?(TINYINT|SMALLINT|INTEGER)|FLOAT|DOUBLE",
    r"TIMESTAMP(_\w+)?",
)
_EXACT_IN_A_DOUBLE = 2**53


def family_of_type(of_type: str | None) -> str | None:
    return _FAMILIES.get((of_type or "").partition("(")[0])


def number_type(kept: str | None, digits: int, places: int, needed: int, *, is_float: bool, is_json: bool) -> str:
    """The kept type, widened if it must be. `places` are those written, and `needed` leaves out trailing zeros."""
    if kept in ("float", "double"):
        return kept
    if kept is None and is_float:
        return "double"
    precision, scale = map(int, re.findall(r"\d+", kept)) if kept and "(" in kept else (0, 0)
    if kept is None or needed > scale:
        scale = places
        if scale > _MOST_EXACT_PLACES or (scale and is_json and not precision):
            return "double"
    if not (scale or precision) and digits <= _COMPACT_DIGITS:
        return kept if kept and digits <= _WHOLE_DIGITS[kept] else "bigint"
    if kept == "bigint" and not scale and digits <= _WHOLE_DIGITS[kept]:
        return kept
    fitting = (size for size in (precision, _COMPACT_DIGITS) if size >= max(digits + scale, precision))
    return f"decimal({next(fitting, _MOST_DIGITS)},{scale})"


def parquet_conflict(staging: Staging, column: str) -> None:
    """Refuse Parquet files that give a column types which cannot be joined without changing values."""
    files = {min(sheet.kinds[column]): n for n, sheet in enumerate(staging.sheets) if sheet.kinds.get(column)}
    files.pop('"NULL"', None)
    if len(files) < 2 or any(all(re.fullmatch(group, kind) for kind in files) for group in _JOINABLE):
        return
    if set(files) == {"BIGINT", "DOUBLE"}:  # as pandas writes whole numbers, without and with a null
        inexact = f"SELECT 1 FROM staged WHERE abs({staging.slot(column)}) >= {_EXACT_IN_A_DOUBLE} LIMIT 1"
        if not staging.db.execute(inexact).fetchone():
            return
    (first, one), (second, other), *_ = files.items()
    reason = (
        f"it is {second} here and {first} in {staging.sheets[one].name}: give it a type under the table's `columns`"
    )
    raise staging.sheets[other].refusal(reason, column=staging.names[column])
