"""Acknowledgements. They are kept in the ledger, which is all that whoever makes one may be able to reach."""

from collections.abc import Collection

from dashboard_monitor.alerts.notices import Alert
from dashboard_monitor.alerts.outbox.filing import open_alerts
from dashboard_monitor.alerts.outbox.store import has_outbox, open_outbox
from dashboard_monitor.ledger.incidents import require_signature
from dashboard_monitor.ledger.interface import Ledger
from dashboard_monitor.ledger.opening import project_ledger
from dashboard_monitor.ledger.records.base import utc_now
from dashboard_monitor.ledger.records.monitoring import Acknowledgement
from dashboard_monitor.project.folder import Project
from dashboard_monitor.project.rules import Severity


def acknowledged(ledger: Ledger, incidents: Collection[str]) -> dict[str, Severity]:
    """The worst severity at which each was acknowledged."""
    made = ledger.select(Acknowledgement) if incidents else []
    return {
        ack.incident: ack.severity for ack in sorted(made, key=lambda a: a.severity.rank) if ack.incident in incidents
    }


def acknowledge_alert(project: Project, incident: str, *, author: str, reason: str) -> Alert | None:
    """Acknowledge a hold, a tripped check or a missing night. None if the id is not one of those."""
    require_signature(author, reason)
    if not has_outbox(project):
        return None
    with open_outbox(project) as outbox:
        found = (each.alert for each in open_alerts(outbox) if each.source != "flags")
        alert = next((alert for alert in found if alert.id == incident), None)
    if alert:
        made = Acknowledgement(
            incident=incident, severity=alert.severity, author=author, reason=reason, made_at=utc_now()
        )
        project_ledger(project).append([made])
    return alert
