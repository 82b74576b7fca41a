"""Which days of an incremental table a night replaces, and what its source has on the others."""

from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from functools import partial

from sqlglot import exp

from dashboard_monitor.engines.interface import Kind
from dashboard_monitor.errors import QueryError
from dashboard_monitor.gate.gate import Gate
from dashboard_monitor.lineage.tables import MedallionTable
from dashboard_monitor.model.gate import Build, HoldEvent, Progress, Publication
from dashboard_monitor.model.results import LATE_ROWS, Result
from dashboard_monitor.model.runs import Outcome, Stage
from dashboard_monitor.model.wording import counted
from dashboard_monitor.project.tables import Incremental
from dashboard_monitor.sql.names import quote_dotted
from dashboard_monitor.sql.syntax import parse, quote_name

ALL_TIME = date(1900, 1, 1)
"""`:since` for a table that is loaded whole."""

_DAY = timedelta(days=1)
_ROUNDING = "1E-9"
"""Adding floats in another order moves their sum by less than this share of it."""


def window_start(
    gate: Gate, table: MedallionTable, incremental: Incremental, sql: str, copies: Mapping[str, str]
) -> date:
    """It takes in the whole window of each night that was missed, held, rolled back or partly quarantined."""
    span = _DAY * (incremental.days - 1)
    usual, owed = gate.night - span, max(_first_night_owed(gate, table) - span, ALL_TIME)
    if owed >= usual:
        return usual
    # A source that keeps only recent days must not empty the ones that it has since let go.
    rows, session = gate.prepare(sql, copies, owed)
    day = f"CAST({quote_name(incremental.column)} AS DATE)"
    ((first,),) = gate.warehouse.query(f"SELECT MIN({day}) FROM (\n{rows}\n)", session)
    return min(usual, max(owed, first or usual))


def window(incremental: Incremental, since: date, night: date) -> str:
    """Rows with no date belong to every window, or they would never be loaded or checked."""
    column = quote_name(incremental.column)
    return f"({column} IS NULL OR ({column} >= DATE '{since}' AND {column} < DATE '{night + _DAY}'))"


def _first_night_owed(gate: Gate, table: MedallionTable) -> date:
    ledger, night, name = gate.ledger, gate.night, table.name
    if table.is_built and not table.is_staged:
        tripped = ledger.select(
            Result, None, night, stage=Stage.GATE, table=name, outcome=(Outcome.FAILED, Outcome.ERROR)
        )
        unsound = {(each.date, each.version) for each in tripped if each.shuts_gate or each.is_late}
        builds = ledger.latest(Build, ["date"], None, night - _DAY, table=name)
        loaded = max((each.date for each in builds if (each.date, each.version) not in unsound), default=None)
    else:
        loaded = _last_whole_night(ledger.select(Publication, None, night, table=name, progress=Progress.DONE), night)
    if loaded:
        return loaded + _DAY
    builds = ledger.select(Build, None, night, table=name)
    if any(each.window is None for each in builds):
        return ALL_TIME
    tried = [each.date for each in builds] + [each.date for each in ledger.select(HoldEvent, None, night, table=name)]
    return min(tried, default=night)


def _last_whole_night(publications: Iterable[Publication], tonight: date) -> date | None:
    """Of the rows that are published now. Tonight does not count, so that a replay has the same window."""
    night: date | None = None
    by_version: dict[str, date | None] = {}
    for each in sorted(publications, key=lambda each: each.published_at):
        if each.is_rollback:
            night = by_version.get(each.version)
        elif each.date < tonight and not each.quarantined:
            night = each.date
        by_version[each.version] = night
    return night


def late_rows(gate: Gate, built: Build, incremental: Incremental, sql: str, copies: Mapping[str, str]) -> Result:
    """A warning if a whole load would give rows, on days before the window, that the table does not have."""
    owner = gate.medallion[built.table].spec.owner
    result = partial(gate.result, built.table, rule=LATE_ROWS, version=built.version, owner=owner)
    start = gate.night - _DAY * (incremental.days - 1)
    try:
        rows, session = gate.prepare(sql, copies, ALL_TIME)
        # Where the SQL groups its source, a late row changes a total and adds no row.
        columns = gate.warehouse.describe(rows, session) if parse(rows).find(exp.Group) else []
        totals = [quote_name(column.name) for column in columns if column.kind in (Kind.EXACT, Kind.FLOAT)]
        query = _differing_days(rows, built.written_to, incremental, totals, start, gate.night)
        days = gate.warehouse.query(query, session)
    except QueryError as error:
        return result(outcome=Outcome.NOT_EVALUATED, message=f"the rows outside the window were not counted: {error}")
    late = [(day, count) for day, count in days if day < start]
    ahead = sum(count for day, count in days if day > gate.night)
    waiting = f"; {counted(ahead, 'row')} dated after {gate.night} will load on a later night" if ahead else ""
    if not late:
        return result(outcome=Outcome.PASSED, message=f"no row arrived late{waiting}", offending_rows=0, sql=query)
    missing, changed = sum(count for _, count in late), sum(not count for _, count in late)
    found = [counted(missing, "row")] * bool(missing) + [f"new totals for {counted(changed, 'day')}"] * bool(changed)
    return result(
        message=f"{' and '.join(found)} arrived outside the window and did not load, the earliest dated {late[0][0]}"
        f"{waiting}. Raise `days`, or remove `incremental`, for a night",
        offending_rows=missing,
        sql=query,
    )


def _differing_days(rows: str, table: str, incremental: Incremental, totals: list[str], start: date, end: date) -> str:
    """Each day outside the window on which `rows` has more rows than `table`, or as many with other totals."""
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
SELECT a.dated, a.n - COALESCE(b.n, 0) AS missing_rows FROM ({source}) AS a
LEFT JOIN ({kept}) AS b ON a.dated = b.dated
WHERE a.n > COALESCE(b.n, 0) OR (a.n = b.n AND ({" OR ".join(moved) or "FALSE"})) ORDER BY 1"""
