"""What an incremental table's source has on the days that a night does not replace."""

import re
from collections.abc import Mapping, Sequence
from datetime import date
from functools import partial
from typing import NamedTuple

from dashboard_monitor.engines.interface import Kind
from dashboard_monitor.errors import QueryError
from dashboard_monitor.gate.column_parts import Part, parts_of
from dashboard_monitor.gate.digests import digest_of
from dashboard_monitor.gate.gate import Gate
from dashboard_monitor.gate.incremental import ALL_TIME
from dashboard_monitor.model.gate import Build
from dashboard_monitor.model.results import LATE_ROWS, Result
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor.model.wording import counted
from dashboard_monitor.project.tables import Incremental
from dashboard_monitor.sql.names import quote_dotted
from dashboard_monitor.sql.syntax import quote_name

_NUMBERS = Kind.EXACT, Kind.FLOAT
_ROUNDING = "1E-9"
"""Adding floats in another order moves their sum by less than this share of it."""
_DAYS_TO_KNOW_A_STAMP = {Kind.TIMESTAMP: 1, Kind.DATE: 1, Kind.TEXT: 3}
"""A column that differs on every old day, and on this many, says when the rows were loaded and not what they are."""
_COLLECTS = re.compile(r"\b(collect_list|collect_set|array_agg)\s*\(", re.IGNORECASE)
"""These give the same elements in another order from run to run."""


class _Day(NamedTuple):
    """One on which the source and the table differ."""

    dated: date
    missing_rows: int
    """Negative if the source has fewer."""
    differing: frozenset[Part]
    days_compared: int
    """All the old days on which both have as many rows, as only there are columns compared."""


def late_rows(gate: Gate, built: Build, incremental: Incremental, sql: str, copies: Mapping[str, str]) -> Result:
    """A warning if a whole load would give other rows, on days before the window, than the table has."""
    owner = gate.medallion[built.table].spec.owner
    result = partial(gate.result, built.table, rule=LATE_ROWS, version=built.version, owner=owner)
    try:
        rows, session = gate.prepare(sql, copies, ALL_TIME)
        # A late row adds none to the count if the SQL groups its source, or if another row has left that day.
        described, keeps_order = gate.warehouse.describe(rows, session), not _COLLECTS.search(rows)
        columns = [part for each in described for part in parts_of(each, keeps_order=keeps_order)]
        query = _differing_days(rows, built, incremental, columns)
        days = [
            _Day(dated, missing, frozenset(c for c, differs in zip(columns, flags, strict=True) if differs), compared)
            for dated, missing, compared, *flags in gate.warehouse.query(query, session)
        ]
    except QueryError as error:
        return result(outcome=Outcome.NOT_EVALUATED, message=f"the rows outside the window were not counted: {error}")
    past = [day for day in days if day.dated <= gate.night]
    stamps = [column for column in columns if _is_a_stamp(column, past)]
    late = [day for day in past if day.missing_rows or day.differing.difference(stamps)]
    ahead = sum(max(day.missing_rows, 0) for day in days if day.dated > gate.night)
    notes = f"; {counted(ahead, 'row')} dated after {gate.night} will load on a later night" if ahead else ""
    if stamps:
        notes += f"; left out for differing on every day: {', '.join(column.name for column in stamps)}"
    if not late:
        return result(outcome=Outcome.PASSED, message=f"no row arrived late{notes}", offending_rows=0, sql=query)
    missing, changed = sum(max(day.missing_rows, 0) for day in late), sum(day.missing_rows <= 0 for day in late)
    found = [counted(missing, "row")] * bool(missing) + [f"changes to {counted(changed, 'day')}"] * bool(changed)
    return result(
        message=f"{' and '.join(found)} arrived outside the window and did not load, the earliest dated {late[0].dated}"
        f"{notes}. Raise `days`, or remove `incremental`, for a night",
        offending_rows=missing,
        sql=query,
    )


def _is_a_stamp(column: Part, days: Sequence[_Day]) -> bool:
    differing = sum(column in day.differing for day in days)
    least = _DAYS_TO_KNOW_A_STAMP.get(column.kind)
    return least is not None and differing >= least and differing == days[0].days_compared


def _differing_days(rows: str, built: Build, incremental: Incremental, columns: Sequence[Part]) -> str:
    """Each day outside the window on which `rows` and the built table differ in their count or in a column.

    Fewer rows up to the source's first day are no difference, as it may be letting those days go.
    """
    day = f"CAST({quote_name(incremental.column)} AS DATE)"
    summaries = "".join(f", {_summary(column)} AS of_{n}" for n, column in enumerate(columns))
    source, kept = (
        f"SELECT {day} AS dated, COUNT(*) AS n{summaries} FROM {each} WHERE NOT {built.window} GROUP BY 1"
        for each in (f"(\n{rows}\n)", quote_dotted(built.written_to))
    )
    flags = {
        f"column_{n + 1}_differs": f"COALESCE(a.n = b.n, FALSE) AND NOT ({_agree(column, f'a.of_{n}', f'b.of_{n}')})"
        for n, column in enumerate(columns)
    }
    return f"""\
SELECT {", ".join(["dated", "missing_rows", "days_compared", *flags])} FROM (
  SELECT COALESCE(a.dated, b.dated) AS dated, COALESCE(a.n, 0) - COALESCE(b.n, 0) AS missing_rows,
    MIN(a.dated) OVER () AS first_day,
    COUNT(CASE WHEN a.n = b.n AND a.dated <= DATE '{built.date}' THEN 1 END) OVER () AS days_compared\
{"".join(f", {sql} AS {name}" for name, sql in flags.items())}
  FROM ({source}) AS a
  FULL JOIN ({kept}) AS b ON a.dated = b.dated
) WHERE {" OR ".join(["missing_rows > 0", "(missing_rows < 0 AND dated > first_day)", *flags])} ORDER BY 1"""


def _summary(column: Part) -> str:
    return f"SUM({column.sql})" if column.kind in _NUMBERS else digest_of(column.sql)


def _agree(column: Part, new: str, old: str) -> str:
    nearly = f" OR COALESCE(ABS({new} - {old}) <= {_ROUNDING} * GREATEST(ABS({old}), 1), FALSE)"
    return f"{new} <=> {old}{nearly if column.kind in _NUMBERS else ''}"
