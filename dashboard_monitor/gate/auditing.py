"""Checking a table, and acting on what the checks find."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from dashboard_monitor.gate.checks import Check, TableUnderCheck, checks_on_load
from dashboard_monitor.gate.evaluation import judge
from dashboard_monitor.gate.gate import Gate
from dashboard_monitor.gate.holds import hold
from dashboard_monitor.gate.objections import AuditRecord
from dashboard_monitor.gate.order import held_with
from dashboard_monitor.gate.quarantine import quarantine
from dashboard_monitor.gate.swapping import settle
from dashboard_monitor.gate.turns import not_built
from dashboard_monitor.gate.waivers import Waivers
from dashboard_monitor.lineage.tables import MedallionTable
from dashboard_monitor.model.gate import Build
from dashboard_monitor.model.results import Result
from dashboard_monitor.project.tables import Layer


def inspect(gate: Gate, table: MedallionTable, checks: Sequence[Check]) -> list[Result]:
    """Check a table as it stands, and only record the results."""
    under_check = TableUnderCheck(gate, table.name, {})
    results = judge(under_check, checks)
    under_check.record(results)
    return results


def audit(
    gate: Gate, table: MedallionTable, only: Collection[str] | None = None, build: Build | None = None
) -> list[Result]:
    """Check tonight's load. A failure quarantines its slices or else holds whatever depends on the table."""
    # Or a night that stops at this check would leave half a publish standing.
    publications = settle(gate, [table.name, *held_with(gate.medallion, table.name)])
    build = build or (gate.builds([table.name]).get(table.name) if table.is_staged or table.spec.incremental else None)
    if table.is_staged and build is None:
        raise not_built(gate, table.name)
    staged = build if build and build.written_to != table.name else None
    copies = gate.staged_beside(table) | {table.name: staged.written_to} if staged else {}
    under_check = TableUnderCheck(gate, table.name, copies)
    every = checks_on_load(gate.project, table, build.window if build else None)
    checks = [check for check in every if only is None or check.name in only]
    results = judge(under_check, checks)
    if staged and checks == every and any(result.shuts_gate for result in results):
        results = quarantine(under_check, staged, checks, results) or results
    under_check.record(results)
    if objections := [result for result in results if result.shuts_gate]:
        stopped, is_released = _stopped(gate, table, staged, objections, Waivers(gate, publications))
        hold(gate, stopped, objections)
        if is_released and not stopped:
            # As warnings, they let the orchestrator go on to the tables that are built from the released ones.
            return [replace(result, blocking=False) if result.shuts_gate else result for result in results]
    return results


def _stopped(
    gate: Gate, table: MedallionTable, staged: Build | None, objections: Sequence[Result], waivers: Waivers
) -> tuple[list[str], bool]:
    """The tables that these failures hold, and whether any was released from them. They reach no further than that."""
    if staged and not waivers.unwaived(objections, table.name, staged.version):
        return [], True
    behind = held_with(gate.medallion, table.name)
    if staged:
        return [table.name, *behind], False
    released = {name for name in behind if not waivers.unwaived(objections, name)}
    rest = {name: each for name, each in gate.medallion.items() if name not in released}
    return held_with(rest, table.name), bool(released)


def check_sources(gate: Gate, names: Collection[str]) -> None:
    """Run the checks of the tables behind these, where they have not passed on the rows that are there now."""
    record = AuditRecord(gate, [])
    for table in (gate.medallion[name] for name in gate.ancestors(names)):
        if table.layer is not Layer.BRONZE and any(record.failures(table.name, gate.versions.of(table.name))):
            inspect(gate, table, checks_on_load(gate.project, table))


def run_missing_checks(gate: Gate, names: Collection[str]) -> list[Result]:
    """Of these staged tables and their sources, as when a check was left out of a run or has been edited since."""
    record, results = AuditRecord(gate, []), []
    for name in (*gate.ancestors(names), *names):
        table, staged = gate.medallion[name], record.builds.get(name) if name in names else None
        version = staged.version if staged else gate.versions.of(name)
        if table.layer is Layer.BRONZE or record.is_complete(name, version):
            continue
        if staged:
            results += audit(gate, table, build=staged)
        else:
            results += inspect(gate, table, checks_on_load(gate.project, table))
    return results
