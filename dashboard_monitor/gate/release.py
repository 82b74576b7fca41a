"""An owner's decisions: releasing a held table, and rolling back a published one."""

from collections.abc import Collection
from contextlib import AbstractContextManager
from dataclasses import replace

from dashboard_monitor.errors import InputError
from dashboard_monitor.gate.auditing import audit, run_missing_checks
from dashboard_monitor.gate.building import build, input_versions, last_build_failed
from dashboard_monitor.gate.checks import TILE_GATE
from dashboard_monitor.gate.gate import Gate
from dashboard_monitor.gate.holds import lift
from dashboard_monitor.gate.objections import AuditRecord
from dashboard_monitor.gate.opening import open_gate
from dashboard_monitor.gate.publishing import publish, rollback
from dashboard_monitor.gate.refresh_job import start_refresh
from dashboard_monitor.gate.swapping import settle
from dashboard_monitor.ledger.holds import open_holds
from dashboard_monitor.ledger.nights import gate_results
from dashboard_monitor.lineage.tables import MedallionTable, find_table
from dashboard_monitor.model.decisions import require_signature
from dashboard_monitor.model.gate import Publication, Waiver
from dashboard_monitor.model.records import utc_now
from dashboard_monitor.model.results import BUILD, Result
from dashboard_monitor.project.folder import Project


def release_hold(project: Project, table: str, author: str, reason: str, *, discard: bool = False) -> list[Publication]:
    """Publish a held table in spite of the failures on record, or with `discard` just close its hold."""
    with _deciding(project, author, reason) as gate:
        published = _release(gate, find_table(gate.medallion, table).name, author, reason, discard=discard)
    start_refresh(project, published)
    return published


def roll_back(project: Project, table: str, author: str, reason: str) -> list[Publication]:
    with _deciding(project, author, reason) as gate:
        restored = rollback(gate, find_table(gate.medallion, table).name, author, reason)
    start_refresh(project, restored)
    return restored


def _deciding(project: Project, author: str, reason: str) -> AbstractContextManager[Gate]:
    require_signature(author, reason)
    return open_gate(project, project.settings.last_closed_night())


def _release(gate: Gate, name: str, author: str, reason: str, *, discard: bool = False) -> list[Publication]:
    """Publish a held table in spite of the failures now on record, or with `discard` just close its hold.

    A failure that nobody has seen yet, in a step that the hold had kept from running, still raises HeldError,
    and then nothing is waived.
    """
    holds = open_holds(gate.medallion, gate.ledger)
    if name not in holds:
        raise InputError(f"{name} is not held")
    last, table = holds[name][-1], gate.medallion[name]
    beside = [n for n, stops in holds.items() if stops[-1].recorded_at == last.recorded_at]
    names = table.together if table.is_built else tuple(n for n in beside if not gate.medallion[n].is_built)
    gate = replace(gate, night=max(stop.date for stop in holds[name])).as_one_group(names)
    if discard:
        lift(gate, names, author, reason)
        return []
    if table.is_built and not table.is_staged:
        raise InputError(f"{name} is not published by the gate: release a gold table that is built from it")
    behind = [gate.medallion[each] for each in gate.ancestors(names) if each in holds]
    if first := next((each.name for each in behind if each.is_staged or not each.is_built), None):
        raise InputError(f"{name} is built from {first}, which is held: release that first")
    gate = replace(gate, waiving=_waivers(gate, names, author, reason))
    for each in (*behind, *(gate.medallion[each] for each in names)):
        if each.is_built and (not each.is_staged or _needs_building(gate, each)):
            build(gate, each)
            audit(gate, each)
    run_missing_checks(gate, names)
    return publish(gate, names)[0]


def _waivers(gate: Gate, names: Collection[str], author: str, reason: str) -> tuple[Waiver, ...]:
    involved, now = {*names, *gate.ancestors(names)}, utc_now()
    seen: list[Result] = [
        result
        for result in gate_results(gate.ledger, gate.night)
        if result.shuts_gate and result.table in involved and (result.rule != TILE_GATE or result.table in names)
    ]
    record = AuditRecord(gate, settle(gate, gate.medallion))
    seen += [each for name in names for each in record.objections(name, names)]
    failures = {(each.table, each.version, each.rule) for each in seen if each.table and each.rule}
    return tuple(
        Waiver(
            date=gate.night,
            table=name,
            failed_table=table,
            failed_version=version,
            failed_check=check,
            author=author,
            reason=reason,
            granted_at=now,
        )
        for name in names
        for table, version, check in failures
        if check != BUILD or version  # a build names a version only if it stopped to keep those rows
    )


def _needs_building(gate: Gate, table: MedallionTable) -> bool:
    """The rows that the owner looked at are the ones to publish, unless their sources have moved on."""
    staged = gate.builds([table.name]).get(table.name)
    if staged is None or last_build_failed(gate, table) or gate.warehouse.version(staged.written_to) is None:
        return True
    return staged.inputs != input_versions(gate, table, gate.staged_beside(table))
