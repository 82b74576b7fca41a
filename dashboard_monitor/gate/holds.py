"""Which tables the gate is keeping at their last good data, and why."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import date

from dashboard_monitor.gate.medallion import Medallion
from dashboard_monitor.gate.state import Gate
from dashboard_monitor.ledger.interface import Ledger
from dashboard_monitor.ledger.records.base import Outcome, utc_now
from dashboard_monitor.ledger.records.gating import HoldChange, HoldEvent, Verdict
from dashboard_monitor.project.routing import Action
from dashboard_monitor.project.rules import Severity


@dataclass(frozen=True)
class Objection:
    """A reason not to publish."""

    table: str
    reason: str
    check: str | None = None
    """Set for a failure that an owner may waive, on this `version` of the table."""
    version: str | None = None
    severity: Severity = Severity.CRITICAL
    owner: str | None = None
    sample: str = "[]"
    action: Action | None = None
    """In place of the routing policy's."""


def objection_from(verdict: Verdict) -> Objection:
    return Objection(
        verdict.table, told(verdict), verdict.check, verdict.version, verdict.severity, verdict.owner, verdict.sample
    )


def told(verdict: Verdict) -> str:
    """A tripped check, in a sentence."""
    verb = "could not run" if verdict.outcome is Outcome.ERROR else "failed" if verdict.blocking else "warns"
    return f"{verdict.check} on {verdict.table} {verb}: {verdict.message}"


def latest_verdicts(ledger: Ledger, night: date) -> list[Verdict]:
    verdicts = sorted(ledger.select(Verdict, night, night), key=lambda verdict: verdict.checked_at)
    return list({(verdict.table, verdict.check): verdict for verdict in verdicts}.values())


def tripped_checks(ledger: Ledger, night: date) -> list[Verdict]:
    """Those that failed or erred when they last ran, warnings included."""
    return [verdict for verdict in latest_verdicts(ledger, night) if verdict.tripped]


def open_holds(medallion: Medallion, ledger: Ledger, night: date | None = None) -> dict[str, list[HoldEvent]]:
    """Each table that is held now, or was as of `night`, with every time that it was stopped since it last moved."""
    stops: dict[str, list[HoldEvent]] = defaultdict(list)
    for event in sorted(ledger.select(HoldEvent, None, night) if medallion else [], key=lambda e: e.recorded_at):
        if event.change is HoldChange.HELD:
            stops[event.table].append(event)
        else:
            stops.pop(event.table, None)
    return {name: stops[name] for name in medallion if name in stops}


def held_tables(medallion: Medallion, ledger: Ledger, night: date) -> dict[str, str]:
    """Each held table, and why."""
    return {name: stops[-1].reason for name, stops in open_holds(medallion, ledger, night).items()}


def hold(gate: Gate, names: Iterable[str], objections: Collection[Objection]) -> None:
    worst, now = max(objections, key=lambda each: each.severity.rank), utc_now()
    events = [
        HoldEvent(
            date=gate.night,
            table=name,
            change=HoldChange.HELD,
            reason="; ".join(dict.fromkeys(each.reason for each in objections)),
            failed_table=worst.table,
            failed_check=worst.check,
            severity=worst.severity,
            action=worst.action or gate.project.routing.action(worst.severity),
            sample=worst.sample,
            person=worst.owner,
            recorded_at=now,
        )
        for name in names
    ]
    gate.ledger.append(events)


def lift(gate: Gate, names: Collection[str], author: str | None = None, reason: str = "It passed.") -> None:
    change, now = HoldChange.RELEASED if author else HoldChange.PASSED, utc_now()
    gate.ledger.append(
        [
            HoldEvent(date=gate.night, table=name, change=change, reason=reason, person=author, recorded_at=now)
            for name in open_holds(gate.medallion, gate.ledger)
            if name in names
        ]
    )
