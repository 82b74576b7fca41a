"""Taking tables through the gate with no orchestrator: a night, another tool's staged table, or a release."""

import json
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace

from dashboard_monitor.errors import HeldError, InputError
from dashboard_monitor.gate.auditing import audit, inspect
from dashboard_monitor.gate.building import build, input_versions
from dashboard_monitor.gate.checks import TILE_GATE, checks_on_load
from dashboard_monitor.gate.holds import Objection, latest_verdicts, lift, objection_from, open_holds
from dashboard_monitor.gate.medallion import MedallionTable, ancestors
from dashboard_monitor.gate.objections import Evidence
from dashboard_monitor.gate.order import Step, Verb, prerequisites, running_order
from dashboard_monitor.gate.publishing import publish
from dashboard_monitor.gate.state import Gate
from dashboard_monitor.gate.swapping import settle
from dashboard_monitor.ledger.records.base import utc_now
from dashboard_monitor.ledger.records.gating import Publication, Waiver
from dashboard_monitor.project.tables import Layer


def run_steps(gate: Gate) -> None:
    """The steps of the publish job, in its order. What is held is left in the ledger."""
    needs = prerequisites(gate.medallion)
    passed: set[Step] = set()
    for step in running_order(gate.project, gate.medallion):
        with suppress(HeldError):
            if needs[step] <= passed and _passes(gate, step):
                passed.add(step)


def _passes(gate: Gate, step: Step) -> bool:
    table = gate.medallion[step.table]
    if step.verb is Verb.AUDIT:
        return not any(verdict.shuts_gate for verdict in audit(gate, table))
    return bool(build(gate, table) if step.verb is Verb.BUILD else publish(gate, table.together))


def publish_from(gate: Gate, staged: Mapping[str, str]) -> list[Publication]:
    """Audit and publish together the tables that another tool staged, given by the names that they will have."""
    wanted = {each for name in staged for each in gate.medallion[name].together}
    names = tuple(name for name in gate.medallion if name in wanted)
    gate = _as_one_group(gate, names)
    _check_sources(gate, names)
    builds = {name: build(gate, gate.medallion[name], staged.get(name)) for name in names}
    for name in names:
        audit(gate, gate.medallion[name], build=builds[name])
    return publish(gate, names)[0]


def _as_one_group(gate: Gate, names: tuple[str, ...]) -> Gate:
    return replace(gate, medallion=gate.medallion | {n: replace(gate.medallion[n], together=names) for n in names})


def _check_sources(gate: Gate, names: Collection[str]) -> None:
    """Run the checks of the tables behind these, where they have not passed on the rows that are there now."""
    evidence = Evidence(gate, [])
    for table in (gate.medallion[name] for name in ancestors(gate.medallion, names) if name not in names):
        if table.layer is not Layer.BRONZE and any(evidence.failures(table.name, gate.warehouse.version(table.name))):
            inspect(gate, table, checks_on_load(gate.project, table))


def release(gate: Gate, name: str, author: str, reason: str, *, discard: bool = False) -> list[Publication]:
    """Publish a held table in spite of the failures now on record, or with `discard` just close its hold.

    A failure that nobody has seen yet, in a step that the hold had kept from running, still raises HeldError.
    """
    holds = open_holds(gate.medallion, gate.ledger)
    if name not in holds:
        raise InputError(f"{name} is not held")
    last, table = holds[name][-1], gate.medallion[name]
    beside = [n for n, stops in holds.items() if stops[-1].recorded_at == last.recorded_at]
    names = table.together if table.is_built else tuple(n for n in beside if not gate.medallion[n].is_built)
    gate = _as_one_group(replace(gate, night=last.date), names)
    if discard:
        lift(gate, names, author, reason)
        return []
    if table.is_built and not table.is_staged:
        raise InputError(f"{name} is not published by the gate: release a gold table that is built from it")
    behind = [gate.medallion[each] for each in ancestors(gate.medallion, names) if each in holds and each not in names]
    if first := next((each.name for each in behind if each.is_staged or not each.is_built), None):
        raise InputError(f"{name} is built from {first}, which is held: release that first")
    _waive(gate, names, author, reason)
    for each in (*behind, *(gate.medallion[each] for each in names)):
        if each.is_built and (not each.is_staged or _needs_building(gate, each)):
            build(gate, each)
            audit(gate, each)
    return publish(gate, names)[0]


def _waive(gate: Gate, names: Collection[str], author: str, reason: str) -> None:
    involved, now = {*names, *ancestors(gate.medallion, names)}, utc_now()
    seen: list[Objection] = [
        objection_from(verdict)
        for verdict in latest_verdicts(gate.ledger, gate.night)
        if verdict.shuts_gate and verdict.table in involved and (verdict.check != TILE_GATE or verdict.table in names)
    ]
    seen += Evidence(gate, settle(gate)).objections(names)
    failures = {(each.table, each.version, each.check) for each in seen if each.check}
    gate.ledger.append(
        [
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
        ]
    )


def _needs_building(gate: Gate, table: MedallionTable) -> bool:
    """The rows that the owner looked at are the ones to publish, unless their sources have moved on."""
    staged = gate.builds([table.name]).get(table.name)
    return staged is None or json.loads(staged.inputs) != input_versions(gate, table, gate.staged_beside(table))
