"""The columns of queries, from the empty result of running them. DESCRIBE would cut a wide struct short."""

import re
from collections.abc import Sequence

from dashboard_monitor.engines.databricks.statements import Statements
from dashboard_monitor.engines.interface import Column
from dashboard_monitor.errors import EngineError

_WHOLE_TABLE = re.compile(r"SELECT \* FROM ((?:`(?:[^`]|``)+`\.?)+)")
_TEXT_TYPES = re.compile(r"(var)?char\(\d+\)|string collate .*")
_TRIMMINGS = re.compile(r"`((?:[^`]|``)*)`| COMMENT '(?:[^'\\]|\\.)*'| NOT NULL|(?<=[:,]) ")
_CUT_SHORT = re.compile(r"\.\.\. \d+ more fields?>")
_NEXT_QUERY = "__next_query"


def columns_of(statements: Statements, queries: Sequence[str]) -> list[list[Column]]:
    """A metric view refuses SELECT *, and only DESCRIBE tells which of its columns are measures."""
    if not queries[1:] and (table := _WHOLE_TABLE.fullmatch(queries[0])):
        columns = _described(statements, table[1])
        if any(each.is_measure for each in columns) or not any(_CUT_SHORT.search(each.type) for each in columns):
            return [columns]
    return _of_no_rows(statements, queries)


def _described(statements: Statements, table: str) -> list[Column]:
    columns = []
    for name, kind, *_ in statements.run(f"DESCRIBE TABLE {table}"):
        if not kind:  # the heading of what follows the columns
            break
        columns.append(_column(name, kind))
    return columns


def _of_no_rows(statements: Statements, queries: Sequence[str]) -> list[list[Column]]:
    sides = (f"(SELECT 1 AS {_NEXT_QUERY}, * FROM (\n{query}\n) LIMIT 0)" for query in queries)
    found: list[list[Column]] = []
    for name, kind in statements.columns(f"SELECT * FROM {' CROSS JOIN '.join(sides)}"):
        if name == _NEXT_QUERY:
            found.append([])
        else:
            found[-1].append(_column(name, _TRIMMINGS.sub(lambda part: (part[1] or "").replace("``", "`"), kind)))
    if len(found) != len(queries):
        raise EngineError("the warehouse did not say which columns an empty result has")
    return found


def _column(name: str, kind: str) -> Column:
    return Column(name, "string" if _TEXT_TYPES.fullmatch(kind.lower()) else kind.lower())
