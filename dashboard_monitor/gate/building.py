"""Writing tonight's rows: in place for bronze and silver, and to a staged copy for gold."""

from collections.abc import Mapping
from datetime import date, timedelta

from dashboard_monitor.engines.interface import DEFAULT_SESSION, Session
from dashboard_monitor.errors import HeldError, QueryError
from dashboard_monitor.gate.gate import Gate
from dashboard_monitor.gate.holds import hold, lift, objection
from dashboard_monitor.gate.loading import load_files
from dashboard_monitor.gate.order import held_with
from dashboard_monitor.gate.swapping import settle
from dashboard_monitor.ledger.holds import in_force
from dashboard_monitor.lineage.tables import MedallionTable
from dashboard_monitor.model.gate import Build, Publication
from dashboard_monitor.model.records import utc_now
from dashboard_monitor.project.tables import Incremental, Layer
from dashboard_monitor.sql.names import quote_dotted
from dashboard_monitor.sql.syntax import quote_name


def build(gate: Gate, table: MedallionTable, staged_by_others: str | None = None) -> Build:
    """`staged_by_others` is a table to take the rows from. It is copied, so that it cannot change under the gate."""
    gate.refuse_the_past([table.name])
    is_staged = table.is_staged or staged_by_others is not None
    if is_staged:
        published = in_force(settle(gate)).get(table.name)
        gate.drop_copies(table.name, keep=[published.copy, published.previous_copy] if published else [])
    sql = f"SELECT * FROM {quote_dotted(staged_by_others)}" if staged_by_others else table.sql
    try:
        built = _write(gate, table, sql, gate.new_copy(table.name) if is_staged else table.name)
    except QueryError as error:
        reason = f"{table.name} could not be built: {error}"
        itself = [] if table.layer is Layer.BRONZE else [table.name]
        hold(gate, [*itself, *held_with(gate.medallion, table.name)], [objection(gate, table.name, reason)])
        raise HeldError(reason) from error
    gate.ledger.append([built])
    if not is_staged:
        lift(gate, [table.name])
    return built


def input_versions(gate: Gate, table: MedallionTable, copies: Mapping[str, str]) -> dict[str, str | None]:
    gated = [up for up in table.upstream if up in gate.medallion and gate.medallion[up].layer is not Layer.BRONZE]
    return {name: gate.warehouse.version(copies.get(name, name)) for name in gated}


def _write(gate: Gate, table: MedallionTable, sql: str | None, target: str) -> Build:
    warehouse, copies = gate.warehouse, gate.staged_beside(table)
    inputs, base, window = input_versions(gate, table, copies), None, None
    if sql is None:
        load_files(gate, table, target)
    elif table.spec.incremental and (base := warehouse.version(table.name)):
        since = _window_start(gate, table, table.spec.incremental)
        window = _window(table.spec.incremental, since, gate.night)
        rows, session = gate.prepare(sql, copies, since)
        warehouse.replace_table(target, spliced(gate, table.name, rows, window, session), session)
    else:
        warehouse.replace_table(target, *gate.prepare(sql, copies, date(1900, 1, 1)))
    if changed := [name for name, now in input_versions(gate, table, copies).items() if now != inputs[name]]:
        raise QueryError(f"{changed[0]} changed while it was being read")
    if (version := warehouse.version(target)) is None:
        raise QueryError("another run removed its staged rows")
    return Build(
        date=gate.night,
        table=table.name,
        written_to=target,
        version=version,
        inputs=inputs,
        base=base,
        window=window,
        built_at=utc_now(),
    )


def _window_start(gate: Gate, table: MedallionTable, incremental: Incremental) -> date:
    """It reaches back over nights that were missed, held, rolled back or partly quarantined."""
    start, yesterday = gate.night - timedelta(days=incremental.days - 1), gate.night - timedelta(days=1)
    if table.is_built and not table.is_staged:
        loaded = [each.date for each in gate.ledger.select(Build, None, yesterday, table=table.name)]
    else:
        publications = gate.ledger.select(Publication, None, yesterday, table=table.name)
        nightly = (in_force(p for p in publications if p.date == day) for day in {p.date for p in publications})
        last = [each for found in nightly for each in found.values()]
        loaded = [each.date for each in last if not each.is_rollback and not each.quarantined]
    return min(start, max(loaded) + timedelta(days=1)) if loaded else start


def _window(incremental: Incremental, since: date, night: date) -> str:
    """Rows with no date belong to every window, or they would never be loaded or checked."""
    column = quote_name(incremental.column)
    return f"({column} IS NULL OR ({column} >= DATE '{since}' AND {column} < DATE '{night + timedelta(days=1)}'))"


def spliced(gate: Gate, table: str, rows: str, condition: str, session: Session = DEFAULT_SESSION) -> str:
    """The new `rows` where `condition` holds, and the table's own everywhere else."""
    kept = f"SELECT * FROM {quote_dotted(table)}"
    old, new = ([column.name for column in gate.warehouse.describe(each, session)] for each in (kept, rows))
    if differing := sorted({*map(str.lower, old)} ^ {*map(str.lower, new)}):
        raise QueryError(f"its new rows cannot join the old ones, as only one side has {', '.join(differing)}")
    columns = ", ".join(map(quote_name, old))
    return f"SELECT {columns} FROM (\n{rows}\n) WHERE {condition}\nUNION ALL\n{kept} WHERE NOT ({condition})"
