"""An owner's decisions: releasing a held table, and rolling back a published one."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from datetime import date

from dashboard_monitor.dashboards.model import Dashboard
from dashboard_monitor.errors import InputError
from dashboard_monitor.gate.auditing import audit, run_missing_checks
from dashboard_monitor.gate.building import build, input_versions, last_build_failed
from dashboard_monitor.gate.checks import TILE_GATE
from dashboard_monitor.gate.gate import Gate
from dashboard_monitor.gate.holds import end_holds
from dashboard_monitor.gate.objections import AuditRecord
from dashboard_monitor.gate.opening import grouped_tables, open_gate
from dashboard_monitor.gate.publishing import publish, rollback
from dashboard_monitor.gate.refresh_job import start_refresh
from dashboard_monitor.gate.swapping import settle
from dashboard_monitor.gate.ties import metric_ties
from dashboard_monitor.gate.trial import Trial, try_rows
from dashboard_monitor.ledger.holds import open_holds
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.nights import gate_results
from dashboard_monitor.lineage.graph import Lineage, project_lineage
from dashboard_monitor.lineage.tables import MedallionTable, find_table
from dashboard_monitor.model.decisions import require_signature
from dashboard_monitor.model.gate import Build, HoldChange, HoldEvent, Publication, Waiver
from dashboard_monitor.model.records import utc_now
from dashboard_monitor.model.results import BUILD, Result
from dashboard_monitor.project.folder import Project


@dataclass(frozen=True)
class ReleasePlan:
    """What releasing a table would take in. The release follows it, so it can be shown to a person beforehand."""

    night: date
    tables: tuple[str, ...]
    """Those that go together."""
    behind: list[str]
    """The held tables that they are built from, sources first."""
    failures: list[Result]
    """Those of the night that it would waive."""
    refusal: str | None
    """Why it cannot publish. The hold can still be closed."""
    is_staged: bool
    """Whether the night got as far as the rows that it would publish, so that they can be tried."""


def preview_release(project: Project, ledger: Ledger, dashboards: Sequence[Dashboard], table: str) -> ReleasePlan:
    """It opens no warehouse, and changes nothing."""
    lineage = project_lineage(project, dashboards)
    tables = grouped_tables(project, lineage, metric_ties(project, lineage, dashboards))
    return _plan(Lineage(tables, lineage.views), ledger, table)


def try_release(project: Project, table: str) -> Trial:
    """What the held rows would do to the dashboards. It records nothing."""
    with open_gate(project, project.settings.last_closed_night()) as gate:
        plan = _plan(gate.lineage, gate.ledger, find_table(gate.medallion, table).name)
        gate = replace(gate, night=plan.night).as_one_group(plan.tables)
        built = (each for name in plan.tables if (each := gate.medallion[name]).is_built)
        if not plan.is_staged or any(_needs_building(gate, each) for each in built):
            raise InputError(f"{table} has no rows to try, as a release would build it afresh from its sources")
        return try_rows(gate, list(gate.builds(plan.tables).values()))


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


def _plan(lineage: Lineage, ledger: Ledger, name: str) -> ReleasePlan:
    tables, holds = lineage.tables, open_holds(lineage.tables, ledger)
    if name not in holds:
        raise InputError(f"{name} is not held")
    table, night = tables[name], max(stop.date for stop in holds[name])
    names = table.together if table.is_built else tuple(n for n in _beside(holds, name) if not tables[n].is_built)
    involved = lineage.behind(names)
    behind = [each for each in holds if each in involved and each not in names]
    failures = [
        result
        for result in gate_results(ledger, night)
        if result.shuts_gate and result.table in involved and (result.rule != TILE_GATE or result.table in names)
    ]
    refusal = None
    if table.is_built and not table.is_staged:
        refusal = f"{name} is not published by the gate: release a gold table that is built from it"
    elif first := next((each for each in behind if tables[each].is_staged or not tables[each].is_built), None):
        refusal = f"{name} is built from {first}, which is held: release that first"
    staged = {each.table for each in ledger.select(Build, night, night, table=names) if each.written_to != each.table}
    return ReleasePlan(night, names, behind, failures, refusal, not behind and staged.issuperset(names))


def _beside(holds: Mapping[str, Sequence[HoldEvent]], name: str) -> list[str]:
    """The tables that were last stopped together with this one."""
    return [each for each, stops in holds.items() if stops[-1].recorded_at == holds[name][-1].recorded_at]


def _release(gate: Gate, name: str, author: str, reason: str, *, discard: bool = False) -> list[Publication]:
    """Publish a held table in spite of the failures now on record, or with `discard` just close its hold.

    A failure that nobody has seen yet, in a step that the hold had kept from running, still raises HeldError,
    and then nothing is waived.
    """
    plan = _plan(gate.lineage, gate.ledger, name)
    names = plan.tables
    gate = replace(gate, night=plan.night).as_one_group(names)
    if discard:
        end_holds(gate, names, HoldChange.CLOSED, author, reason)
        return []
    if plan.refusal:
        raise InputError(plan.refusal)
    gate = replace(gate, waiving=_waivers(gate, plan, author, reason), signature=(author, reason))
    for each in (gate.medallion[each] for each in (*plan.behind, *names)):
        if each.is_built and (not each.is_staged or _needs_building(gate, each)):
            build(gate, each)
            audit(gate, each)
    run_missing_checks(gate, names)
    return publish(gate, names)[0]


def _waivers(gate: Gate, plan: ReleasePlan, author: str, reason: str) -> tuple[Waiver, ...]:
    names, record, now = plan.tables, AuditRecord(gate, settle(gate, gate.medallion)), utc_now()
    seen = [*plan.failures, *(each for name in names for each in record.objections(name, names))]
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
    if staged is None or last_build_failed(gate, table) or gate.versions.of(staged.written_to) is None:
        return True
    return staged.inputs != input_versions(gate, table, gate.staged_beside(table))
