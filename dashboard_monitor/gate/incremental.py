"""Which days of an incremental table a night replaces."""

from collections.abc import Collection, Iterable, Mapping
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from dashboard_monitor.gate.checks.literals import literal
from dashboard_monitor.gate.gate import Gate
from dashboard_monitor.gate.rhythm import next_due
from dashboard_monitor.lineage.tables import MedallionTable
from dashboard_monitor.model.gate import Build, HoldEvent, Progress, Publication
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome, Stage
from dashboard_monitor.project.tables import Incremental
from dashboard_monitor.sql.names import quote_dotted
from dashboard_monitor.sql.syntax import quote_name

ALL_TIME = date(1900, 1, 1)
"""`:since` for a table that is loaded whole."""

_DAY = timedelta(days=1)


class Window(NamedTuple):
    since: date
    replaced: str
    """The condition on the rows that come from the source."""
    current: str
    """The condition on the rows that count as tonight's load. They include the latest ones, until more are due."""
    emptied: dict[date, int]
    """The days that the table has and the source has not, with their rows."""


def window_of(
    gate: Gate, table: MedallionTable, incremental: Incremental, sql: str, copies: Mapping[str, str]
) -> Window:
    """It takes in the whole window of each night that was missed, held, rolled back or partly quarantined.

    It starts no earlier than the source does, so that one which keeps only recent rows empties none that it has let go.
    """
    night, span = gate.night, _DAY * (incremental.days - 1)
    offered, kept = _days(gate, table, incremental, sql, copies)
    days, owed = sorted({*offered, *kept}), _first_night_owed(gate, table) - span
    wanted = _period_start(days, min([night - span, *(day for day in offered if day >= owed)]))
    start = max(_midnight(wanted), min([_midnight(night), *offered.values()]))
    current = min(start, _midnight(_period_start(days, night)))
    emptied = {day: rows for day, rows in sorted(kept.items()) if day >= start.date() and day not in offered}
    return Window(start.date(), _from(incremental, start, night), _from(incremental, current, night), emptied)


def _days(
    gate: Gate, table: MedallionTable, incremental: Incremental, sql: str, copies: Mapping[str, str]
) -> tuple[dict[date, datetime], dict[date, int]]:
    """Up to tonight, each day of the source with its first moment, and each day of the table with its rows."""
    rows, session = gate.prepare(sql, copies, ALL_TIME)
    moment = f"CAST({quote_name(incremental.column)} AS TIMESTAMP)"
    query = f"""\
SELECT CAST(moment AS DATE), MIN(CASE WHEN is_offered THEN moment END), COUNT_IF(NOT is_offered) FROM (
  SELECT {moment} AS moment, TRUE AS is_offered FROM (\n{rows}\n)
  UNION ALL SELECT {moment}, FALSE FROM {quote_dotted(table.name)}
) WHERE moment < DATE '{gate.night + _DAY}' GROUP BY 1"""
    days = gate.warehouse.query(query, session)
    return {day: first for day, first, _ in days if first}, {day: kept for day, _, kept in days if kept}


def _period_start(days: list[date], day: date) -> date:
    """The date of the rows that stand for this day, as Monday's do for the rest of the week in a weekly table."""
    earlier = [each for each in days if each <= day]
    return earlier[-1] if earlier and day < next_due(earlier) else day


def _midnight(day: date) -> datetime:
    return datetime.combine(day, time.min)


def _from(incremental: Incremental, start: datetime, night: date) -> str:
    """Rows with no date belong to every window, or they would never be loaded or checked."""
    column = quote_name(incremental.column)
    since = literal(start.date() if start.time() == time.min else start)
    return f"({column} IS NULL OR ({column} >= {since} AND {column} < DATE '{night + _DAY}'))"


def _first_night_owed(gate: Gate, table: MedallionTable) -> date:
    ledger, night, name = gate.ledger, gate.night, table.name
    partial_nights = _partial_nights(gate, table)
    if table.is_built and not table.is_staged:
        tripped = ledger.select(
            Result, None, night, stage=Stage.GATE, table=name, outcome=(Outcome.FAILED, Outcome.ERROR)
        )
        unsound = {(each.date, each.version) for each in tripped if each.shuts_gate or each.is_late}
        builds = ledger.latest(Build, ["date"], None, night - _DAY, table=name)
        loaded = max(
            {each.date for each in builds if (each.date, each.version) not in unsound} - partial_nights, default=None
        )
    else:
        publications = ledger.select(Publication, None, night, table=name, progress=Progress.DONE)
        loaded = _last_whole_night(publications, night, partial_nights)
    if loaded:
        return loaded + _DAY
    builds = ledger.select(Build, None, night, table=name)
    if any(each.window is None for each in builds):
        return ALL_TIME
    tried = [each.date for each in builds] + [each.date for each in ledger.select(HoldEvent, None, night, table=name)]
    return min(tried, default=night)


def _partial_nights(gate: Gate, table: MedallionTable) -> set[date]:
    """Those on which a table behind it was left partly quarantined, or rolled back."""
    if not (behind := gate.ancestors([table.name])):
        return set()
    last = gate.ledger.latest(Publication, ["table", "date"], None, gate.night, table=behind, progress=Progress.DONE)
    return {each.date for each in last if each.quarantined or each.is_rollback}


def _last_whole_night(
    publications: Iterable[Publication], tonight: date, partial_nights: Collection[date]
) -> date | None:
    """Of the rows that are published now. Tonight does not count, so that a replay has the same window."""
    night: date | None = None
    by_version: dict[str, date | None] = {}
    for each in sorted(publications, key=lambda each: each.published_at):
        if each.is_rollback:
            night = by_version.get(each.version)
        elif each.date < tonight and not each.quarantined and each.date not in partial_nights:
            night = each.date
        by_version[each.version] = night
    return night
