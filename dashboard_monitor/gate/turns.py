"""Whether it is a step's turn. Someone can ask for any one step, for any night."""

from collections.abc import Collection
from datetime import date

from dashboard_monitor.errors import OutOfTurnError
from dashboard_monitor.gate.gate import Gate
from dashboard_monitor.gate.objections import AuditRecord
from dashboard_monitor.gate.order import Verb, ready_after
from dashboard_monitor.ledger.holds import held_tables, in_force
from dashboard_monitor.lineage.tables import MedallionTable
from dashboard_monitor.model.gate import Publication


def require_sources(gate: Gate, table: MedallionTable) -> None:
    """Or it would be built from last night's rows, and pass for tonight's."""
    _require_ready(gate, table, table.upstream, "is built from")


def require_checkable(gate: Gate, names: Collection[str]) -> None:
    """Or tonight's rows would be checked against another table's last night, and fail."""
    require_built(gate, names)
    for name in names:
        _require_ready(gate, gate.medallion[name], gate.medallion[name].checked_after, "is checked against")


def require_built(gate: Gate, names: Collection[str]) -> None:
    built = gate.builds(list(names))
    for name in names:
        if gate.medallion[name].is_built and name not in built:
            raise not_built(gate, name)


def not_built(gate: Gate, name: str) -> OutOfTurnError:
    return _out_of_turn(gate, name, f"{name} has not been built for {gate.night}.")


def are_audited(gate: Gate, names: Collection[str]) -> bool:
    record = AuditRecord(gate, [])
    return all(name in record.builds and record.is_complete(name, record.builds[name].version) for name in names)


def _require_ready(gate: Gate, table: MedallionTable, names: Collection[str], relation: str) -> None:
    others = [gate.medallion[name] for name in names if name in gate.medallion and gate.medallion[name].is_built]
    built = gate.builds([other.name for other in others])
    published = in_force(gate.ledger.select(Publication, gate.night, gate.night)) if others else {}
    for other in others:
        is_live = ready_after(other, table).verb is Verb.PUBLISH
        if other.name not in (published if is_live else built):
            lack = f"has not been {'published' if is_live else 'built'} for {gate.night}"
            raise _out_of_turn(gate, table.name, f"{table.name} {relation} {other.name}, which {lack}.")


def _out_of_turn(gate: Gate, name: str, lack: str) -> OutOfTurnError:
    """A hold comes first, since that is what the person has to mend."""
    reason = held_tables([name], gate.ledger, date.max).get(name)
    held = f"{name} is held: {reason}. " if reason else ""
    return OutOfTurnError(f"{held}{lack} Nothing was changed.")
