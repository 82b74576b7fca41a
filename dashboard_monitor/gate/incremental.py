"""Which days of an incremental table a night replaces, and what its source has on the others."""

from collections.abc import Collection, Iterable, Mapping
from datetime import date, datetime, time, timedelta
from functools import partial

from dashboard_monitor.engines.interface import Kind
from dashboard_monitor.errors import QueryError
from dashboard_monitor.gate.checks.literals import literal
from dashboard_monitor.gate.gate import Gate
from dashboard_monitor.lineage.tables import MedallionTable
from dashboard_monitor.model.gate import Build, HoldEvent, Progress, Publication
from dashboard_monitor.model.results import LATE_ROWS, Result
from dashboard_monitor.model.runs import Outcome, Stage
from dashboard_monitor.model.wording import counted
from dashboard_monitor.project.tables import Incremental
from dashboard_monitor.sql.names import quote_dotted
from dashboard_monitor.sql.syntax import quote_name

ALL_TIME = date(1900, 1, 1)
"""`:since` for a table that is loaded whole."""

_DAY = timedelta(days=1)
_ROUNDING = "1E-9"
"""Adding floats in another order moves their sum by less than this share of it."""


def window_start(
    gate: Gate, table: MedallionTable, incremental: Incremental, sql: str, copies: Mapping[str, str]
) -> datetime:
    """It takes in the whole window of each night that was missed, held, rolled back or partly quarantined.

    It starts no earlier than the source does, so that one which keeps only recent rows empties none that it has let go.
    """
    span = _DAY * (incremental.days - 1)
    tonight, owed = datetime.combine(gate.night, time.min), _first_night_owed(gate, table) - span
    rows, session = gate.prepare(sql, copies, ALL_TIME)
    moment = f"CAST({quote_name(incremental.column)} AS TIMESTAMP)"
    first_day_owed = f"MIN(CASE WHEN {moment} >= DATE '{max(owed, ALL_TIME)}' THEN DATE_TRUNC('DAY', {moment}) END)"
    ((first, first_owed),) = gate.warehouse.query(f"SELECT MIN({moment}), {first_day_owed} FROM (\n{rows}\n)", session)
    start = min(tonight - span, first_owed or tonight)
    return min(tonight, max(start, first or start))


def window(incremental: Incremental, start: datetime, night: date) -> str:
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


def late_rows(gate: Gate, built: Build, incremental: Incremental, sql: str, copies: Mapping[str, str]) -> Result:
    """A warning if a whole load would give other rows, on days before the window, than the table has."""
    owner = gate.medallion[built.table].spec.owner
    result = partial(gate.result, built.table, rule=LATE_ROWS, version=built.version, owner=owner)
    start = gate.night - _DAY * (incremental.days - 1)
    try:
        rows, session = gate.prepare(sql, copies, ALL_TIME)
        # A late row adds none to the count if the SQL groups its source, or if another row has left that day.
        columns = gate.warehouse.describe(rows, session)
        totals = [quote_name(column.name) for column in columns if column.kind in (Kind.EXACT, Kind.FLOAT)]
        query = _differing_days(rows, built.written_to, incremental, totals, start, gate.night)
        days = gate.warehouse.query(query, session)
    except QueryError as error:
        return result(outcome=Outcome.NOT_EVALUATED, message=f"the rows outside the window were not counted: {error}")
    late = [(day, count) for day, count in days if day < start]
    ahead = sum(max(count, 0) for day, count in days if day > gate.night)
    waiting = f"; {counted(ahead, 'row')} dated after {gate.night} will load on a later night" if ahead else ""
    if not late:
        return result(outcome=Outcome.PASSED, message=f"no row arrived late{waiting}", offending_rows=0, sql=query)
    missing, changed = sum(max(count, 0) for _, count in late), sum(count <= 0 for _, count in late)
    found = [counted(missing, "row")] * bool(missing) + [f"new totals for {counted(changed, 'day')}"] * bool(changed)
    return result(
        message=f"{' and '.join(found)} arrived outside the window and did not load, the earliest dated {late[0][0]}"
        f"{waiting}. Raise `days`, or remove `incremental`, for a night",
        offending_rows=missing,
        sql=query,
    )


def _differing_days(rows: str, table: str, incremental: Incremental, totals: list[str], start: date, end: date) -> str:
    """Each day outside the window on which `rows` and `table` differ in their count or their totals.

    Fewer rows on the source's first day are no difference, as it may be letting that day go.
    """
    day = f"CAST({quote_name(incremental.column)} AS DATE)"
    sums = "".join(f", SUM(CAST({name} AS DOUBLE)) AS total_{n}" for n, name in enumerate(totals))
    source, kept = (
        f"SELECT {day} AS dated, COUNT(*) AS n{sums} FROM {each} "
        f"WHERE {day} < DATE '{start}' OR {day} > DATE '{end}' GROUP BY 1"
        for each in (f"(\n{rows}\n)", quote_dotted(table))
    )
    moved = [
        f"NOT (a.total_{n} <=> b.total_{n} OR "
        f"COALESCE(ABS(a.total_{n} - b.total_{n}) <= {_ROUNDING} * GREATEST(ABS(b.total_{n}), 1), FALSE))"
        for n in range(len(totals))
    ]
    return f"""\
SELECT a.dated, a.n - COALESCE(b.n, 0) AS missing_rows
FROM (SELECT *, MIN(dated) OVER () AS first_day FROM ({source})) AS a
LEFT JOIN ({kept}) AS b ON a.dated = b.dated
WHERE a.n > COALESCE(b.n, 0) OR (a.n < b.n AND a.dated > a.first_day)
  OR (a.n = b.n AND ({" OR ".join(moved) or "FALSE"})) ORDER BY 1"""
