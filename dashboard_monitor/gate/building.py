"""Writing tonight's rows: in place for bronze and silver, and to a staged copy for gold."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date

from dashboard_monitor.engines.interface import DEFAULT_SESSION, Session
from dashboard_monitor.errors import HeldError, QueryError
from dashboard_monitor.gate.gate import Gate
from dashboard_monitor.gate.holds import hold, lift, objection
from dashboard_monitor.gate.incremental import ALL_TIME, window_of
from dashboard_monitor.gate.late_rows import late_rows
from dashboard_monitor.gate.loading import load_files
from dashboard_monitor.gate.order import held_with
from dashboard_monitor.gate.read_ahead import read_afresh
from dashboard_monitor.gate.swapping import settle
from dashboard_monitor.ledger.holds import in_force, open_holds, recent_publications
from dashboard_monitor.lineage.tables import MedallionTable
from dashboard_monitor.model.gate import Build
from dashboard_monitor.model.records import utc_now
from dashboard_monitor.model.results import BUILD, Result
from dashboard_monitor.model.runs import Outcome, Stage
from dashboard_monitor.model.wording import counted
from dashboard_monitor.project.tables import Layer
from dashboard_monitor.sql.names import quote_dotted
from dashboard_monitor.sql.syntax import quote_name


class _EmptiedDaysError(QueryError):
    """The one failure of a build that an owner can waive."""

    def __init__(self, days: Mapping[date, int], version: str) -> None:
        more = f" and {counted(len(days) - 1, 'later day')}" if len(days) > 1 else ""
        super().__init__(
            f"its source has no rows for {min(days)}{more}, so {counted(sum(days.values()), 'row')} would be lost"
        )
        self.version = version
        """Of the table that has them."""


def build(gate: Gate, table: MedallionTable, staged_by_others: str | None = None) -> Build:
    """`staged_by_others` is a table to take the rows from. It is copied, so that it cannot change under the gate."""
    gate.refuse_the_past([table.name])
    is_staged = table.is_staged or staged_by_others is not None
    if is_staged:
        settle(gate, [table.name])
    earlier = gate.builds([table.name]).get(table.name)
    target = gate.new_copy(table.name) if is_staged else table.name
    sql = f"SELECT * FROM {quote_dotted(staged_by_others)}" if staged_by_others else table.sql
    try:
        gate.warehouse.require_writable(table.name)
        built = _write(gate, table, sql, target, is_offered=bool(staged_by_others))
    except QueryError as error:
        reason = f"{table.name} could not be built: {error}"
        version = error.version if isinstance(error, _EmptiedDaysError) else None
        gate.ledger.append([replace(_build_result(gate, table, Outcome.ERROR, reason), version=version)])
        itself = [] if table.layer is Layer.BRONZE else [table.name]
        hold(gate, [*itself, *held_with(gate.medallion, table.name)], [objection(gate, table.name, reason)])
        if is_staged:
            _drop_unpublished(gate, table, keep=None)
        raise HeldError(reason) from error
    if is_staged and (earlier or open_holds([table.name], gate.ledger)):
        _drop_unpublished(gate, table, keep=target)
    results = []
    if last_build_failed(gate, table):
        results.append(_build_result(gate, table, Outcome.PASSED, f"{table.name} was built"))
    if sql and table.spec.incremental and built.window:
        results.append(late_rows(gate, built, table.spec.incremental, sql, gate.staged_beside(table)))
    gate.ledger.append_later([built, *results])
    if not is_staged:
        lift(gate, [table.name])
    return built


def places_at_hand(gate: Gate, name: str) -> set[str]:
    """Where there are rows that a new build of the table may only repeat."""
    earlier, published = gate.builds([name]).get(name), in_force(recent_publications(gate.ledger, gate.night)).get(name)
    places = {earlier and earlier.written_to, published and published.copy}
    if published and (published.is_rollback or published.date == gate.night):
        places.add(published.previous_copy)
    return {place for place in places if place}


def _drop_unpublished(gate: Gate, table: MedallionTable, keep: str | None) -> None:
    """A publish clears up after itself, but one that is held never comes to that."""
    read_afresh(gate.ledger, gate.night)
    published = in_force(settle(gate, [table.name])).get(table.name)
    gate.drop_copies([table.name], [keep, *([published.copy, published.previous_copy] if published else [])])


def last_build_failed(gate: Gate, table: MedallionTable) -> bool:
    return any(each.tripped for each in _last_build_result(gate, table))


def _last_build_result(gate: Gate, table: MedallionTable) -> list[Result]:
    return gate.ledger.latest(Result, [], stage=Stage.GATE, table=table.name, rule=BUILD)


def _is_waived(gate: Gate, table: MedallionTable, error: _EmptiedDaysError) -> bool:
    """By a release that is under way, whose owner was told of just this loss."""
    waived = {(each.failed_table, each.failed_version, each.failed_check) for each in gate.waiving}
    return (table.name, error.version, BUILD) in waived and any(
        each.message.endswith(str(error)) for each in _last_build_result(gate, table)
    )


def _build_result(gate: Gate, table: MedallionTable, outcome: Outcome, message: str) -> Result:
    """A failure is recorded, and so is the build that mends it."""
    return objection(gate, table.name, message, rule=BUILD, outcome=outcome, owner=table.spec.owner)


def input_versions(gate: Gate, table: MedallionTable, copies: Mapping[str, str]) -> dict[str, str | None]:
    places = _input_places(gate, table, copies)
    versions = gate.versions.of_each(places.values())
    return {name: versions[place] for name, place in places.items()}


def _input_places(gate: Gate, table: MedallionTable, copies: Mapping[str, str]) -> dict[str, str]:
    gated = [up for up in table.upstream if up in gate.medallion and gate.medallion[up].layer is not Layer.BRONZE]
    return {name: copies.get(name, name) for name in gated}


def _write(gate: Gate, table: MedallionTable, sql: str | None, target: str, *, is_offered: bool) -> Build:
    """Rows that another tool has offered are known by their fingerprint, which shows when it offers them again."""
    versions, copies = gate.versions, gate.staged_beside(table)
    write = gate.warehouse.replace_table if target == table.name else gate.warehouse.create_table
    places, at_hand = _input_places(gate, table, copies), places_at_hand(gate, table.name)
    before, base, days = versions.as_built(places.values()), None, None
    overwritten = versions.fingerprints(table.name, versions.states([target])) if target in at_hand else []
    versions.built.pop(target, None)
    if sql is None:
        load_files(gate, table, target)
    elif table.spec.incremental and (base := versions.of(table.name)):
        window = window_of(gate, table, table.spec.incremental, sql, copies)
        if window.emptied and not _is_waived(gate, table, loss := _EmptiedDaysError(window.emptied, base)):
            raise loss
        rows, session = gate.prepare(sql, copies, window.since)
        write(target, spliced(gate, table.name, rows, window.replaced, session), session)
        days = window.current
    else:
        write(target, *gate.prepare(sql, copies, ALL_TIME))
    now = versions.states([target, *places.values(), *at_hand])
    for name, place in places.items():
        if (now[place].version if place in now else None) != before[place]:
            raise QueryError(f"{name} changed while it was being read")
    if target not in now:
        raise QueryError("another run removed its staged rows")
    versions.written(table.name, target, now, at_hand, overwritten, by_fingerprint=is_offered)
    return Build(
        date=gate.night,
        table=table.name,
        written_to=target,
        version=versions.built[target].version,
        inputs={name: before[place] for name, place in places.items()},
        base=base,
        window=days,
        built_at=utc_now(),
    )


def spliced(gate: Gate, table: str, rows: str, condition: str, session: Session = DEFAULT_SESSION) -> str:
    """The new `rows` where `condition` holds, and the table's own everywhere else."""
    kept = f"SELECT * FROM {quote_dotted(table)}"
    old, new = ([column.name for column in each] for each in gate.warehouse.describe_each([kept, rows], session))
    if differing := sorted({*map(str.lower, old)} ^ {*map(str.lower, new)}):
        raise QueryError(f"its new rows cannot join the old ones, as only one side has {', '.join(differing)}")
    columns = ", ".join(map(quote_name, old))
    return f"SELECT {columns} FROM (\n{rows}\n) WHERE {condition}\nUNION ALL\n{kept} WHERE NOT ({condition})"
