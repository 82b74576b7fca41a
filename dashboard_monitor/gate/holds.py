"""Keeping tables at their last good data, and letting them go."""

from collections.abc import Collection, Iterable
from typing import Any

from dashboard_monitor.gate.gate import Gate
from dashboard_monitor.ledger.holds import open_holds
from dashboard_monitor.model.gate import HoldChange, HoldEvent
from dashboard_monitor.model.records import utc_now
from dashboard_monitor.model.results import ROLLED_BACK, Result
from dashboard_monitor.project.routing import Action
from dashboard_monitor.project.rules import Severity


def objection(gate: Gate, table: str, reason: str, **found: Any) -> Result:
    """A reason not to publish that no check gave. Only one with a `rule` can be waived, on its `version`."""
    return gate.result(table, message=reason, blocking=True, severity=Severity.CRITICAL, **found)


def hold(gate: Gate, names: Iterable[str], objections: Collection[Result]) -> None:
    worst, now = max(objections, key=lambda each: each.severity.rank), utc_now()
    events = [
        HoldEvent(
            date=gate.night,
            table=name,
            change=HoldChange.HELD,
            reason=_reason(objections),
            failed_table=worst.table,
            failed_check=worst.rule,
            severity=worst.severity,
            action=Action.CONTINUE if worst.rule == ROLLED_BACK else gate.project.routing.action(worst.severity),
            sample=worst.sample,
            person=worst.owner,
            recorded_at=now,
        )
        for name in names
    ]
    gate.ledger.append(events)


def lift(gate: Gate, names: Collection[str], author: str | None = None, reason: str = "It passed.") -> None:
    """For tables that have new rows."""
    end_holds(gate, names, HoldChange.RELEASED if author else HoldChange.PASSED, author, reason)


def end_holds(gate: Gate, names: Collection[str], change: HoldChange, author: str | None, reason: str) -> None:
    now = utc_now()
    gate.ledger.append(
        [
            HoldEvent(date=gate.night, table=name, change=change, reason=reason, person=author, recorded_at=now)
            for name in open_holds(gate.medallion, gate.ledger)
            if name in names
        ]
    )


def is_on_record(gate: Gate, names: Collection[str], objections: Collection[Result]) -> bool:
    """Whether these are held for just this already."""
    holds = open_holds(names, gate.ledger)
    last = {(stops[-1].date, stops[-1].reason) for stops in holds.values()}
    return len(holds) == len(names) and last == {(gate.night, _reason(objections))}


def _reason(objections: Iterable[Result]) -> str:
    return "; ".join(dict.fromkeys(each.headline for each in objections))
