"""What `status` says of incidents, and of whether anyone is hearing about them."""

from collections import defaultdict
from collections.abc import Iterator

from dashboard_monitor.alerts.acknowledging import acknowledged
from dashboard_monitor.alerts.incidents import incident_alerts, read_detected
from dashboard_monitor.alerts.links import Linker
from dashboard_monitor.alerts.notices import State
from dashboard_monitor.alerts.outbox.filing import open_alerts
from dashboard_monitor.alerts.outbox.queue import unsent
from dashboard_monitor.alerts.outbox.store import Outbox, has_outbox, open_outbox
from dashboard_monitor.alerts.telemetry.sinks import sink_faults
from dashboard_monitor.errors import MonitorError
from dashboard_monitor.ledger.interface import Ledger
from dashboard_monitor.model.wording import counted
from dashboard_monitor.operations.status import Concern
from dashboard_monitor.project.folder import Project
from dashboard_monitor.project.rules import Severity


def alerting_concerns(project: Project, ledger: Ledger) -> list[Concern]:
    alerts, found = incident_alerts(project, read_detected(ledger), Linker(project)), list(_nobody_told(project))
    try:
        if has_outbox(project):
            with open_outbox(project) as outbox:
                alerts += [each.alert for each in open_alerts(outbox) if each.source != "flags"]
                found += _undelivered(outbox)
                found += [Concern("telemetry", name, why) for name, why in sink_faults(project, outbox).items()]
    except MonitorError as error:
        found.append(Concern("undelivered", "outbox", f"Nothing can be sent, as {error}"))
    seen = acknowledged(ledger, {alert.id for alert in alerts})
    for alert in sorted(alerts, key=lambda alert: (-alert.severity.rank, alert.id)):
        is_seen = alert.id in seen and seen[alert.id].rank >= alert.severity.rank
        message = f"{alert.severity.capitalize()}{', acknowledged' if is_seen else ''}. {alert.title}"
        details = {"night": alert.night, "severity": alert.severity, "acknowledged": is_seen}
        found.append(Concern("open", alert.id, message, ", ".join(alert.owners) or None, details))
    return found


def _nobody_told(project: Project) -> Iterator[Concern]:
    routing = project.routing
    if not routing.channels:
        yield Concern(
            "unrouted", "alerts", "Nobody is being told: rules/routing.yaml has no channel, so alerts go to the log."
        )
        return
    for severity in (Severity.CRITICAL, Severity.HIGH):
        if not routing.audience(severity).notify:
            which = f"{severity} alerts{' that no route matches' if routing.routes else ''}"
            yield Concern("unrouted", severity, f"Nobody is being told of {which}, so they go to the log.")


def _undelivered(outbox: Outbox) -> Iterator[Concern]:
    groups = defaultdict(list)
    for notice in unsent(outbox):
        groups[notice.channel, notice.state, notice.reason].append(notice)
    for (channel, state, reason), notices in groups.items():
        since = min(each.created_at for each in notices)
        advice = " `deliver` tries again; `deliver --dismiss` gives up." if state is State.REFUSED else ""
        message = (
            f"{counted(len(notices), 'notice')} {state} since {since:%Y-%m-%d %H:%M} UTC: {reason or 'not tried yet'}."
        )
        details = {"state": state, "reason": reason, "incidents": sorted({each.alert.id for each in notices})}
        yield Concern("undelivered", channel, message + advice, details=details)
