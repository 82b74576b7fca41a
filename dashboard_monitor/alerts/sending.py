"""Sending a project's notices."""

from collections.abc import Callable, Collection
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from dashboard_monitor.alerts.channels import adapters
from dashboard_monitor.alerts.outbox.filing import route_due, route_unless_stoppable
from dashboard_monitor.alerts.outbox.store import Outbox
from dashboard_monitor.alerts.sender import Attempt, Effort, Sender
from dashboard_monitor.alerts.tracking import REREAD_AT
from dashboard_monitor.errors import MonitorError
from dashboard_monitor.ledger.incidents import acknowledged_severities
from dashboard_monitor.ledger.opening import project_ledger
from dashboard_monitor.model.records import utc_now
from dashboard_monitor.project.folder import Project
from dashboard_monitor.project.rules import Severity

# A sensor's tick has a minute, and its last message may take half of that.
_TICK = timedelta(seconds=20)
_WAIT_FOR_REPORT = timedelta(minutes=10)
_PATIENCE = {Effort.DUE: timedelta(), Effort.PENDING: timedelta(seconds=5), Effort.EVERYTHING: timedelta(minutes=1)}


def send_notices(project: Project, outbox: Outbox, effort: Effort, log: Callable[[str], None]) -> list[Attempt]:
    """A sensor, whose effort is DUE, leaves it to a report to look for acknowledgements in the ledger."""

    def ask_ledger(incidents: Collection[str]) -> dict[str, Severity]:
        try:
            return acknowledged_severities(project_ledger(project), incidents)
        except MonitorError as error:
            log(f"Acknowledgements cannot be read, so none is assumed: {error}")
            return {}

    if effort is not Effort.DUE:
        route_due(outbox, project.routing, ask_ledger, utc_now())
    elif route_unless_stoppable(outbox, project.routing, utc_now(), _WAIT_FOR_REPORT):
        outbox.mark(REREAD_AT, datetime.now(UTC).isoformat())
    sender = Sender(outbox, project.name, adapters(project, log), effort, _PATIENCE[effort])
    return (replace(sender, budget=_TICK) if effort is Effort.DUE else sender).send()
