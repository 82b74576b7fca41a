"""PagerDuty's Events API v2. Each incident is triggered and resolved under one key."""

from typing import Any

from dashboard_monitor.alerts.channels.base import Channel
from dashboard_monitor.alerts.digest import Digest, Entry, where_to_run
from dashboard_monitor.alerts.notices import Kind
from dashboard_monitor.alerts.secrets import secret
from dashboard_monitor.alerts.transport import post
from dashboard_monitor.model.incidents import MOST_DETAILS
from dashboard_monitor.project.channels import PagerDuty
from dashboard_monitor.project.rules import Severity

_SEVERITIES = {Severity.INFO: "info", Severity.HIGH: "error", Severity.CRITICAL: "critical"}


class PagerDutyChannel(PagerDuty, Channel):
    takes_digests = False

    def send(self, digest: Digest) -> None:
        (notice,) = digest.notices
        key = {"routing_key": secret(self.routing_key_env), "dedup_key": f"{digest.project}/{notice.alert.id}"[-255:]}
        if notice.kind is not Kind.RESOLVED:
            post(self, self.url, key | _trigger(digest.project, Entry(notice, MOST_DETAILS)))
        if notice.kind in (Kind.RESOLVED, Kind.TEST):
            post(self, self.url, key | {"event_action": "resolve"})


def _trigger(project: str, entry: Entry) -> dict[str, Any]:
    """An alert's lines are bounded, which keeps this within 1,024 characters of summary and 512 KB in all."""
    alert, details = entry.notice.alert, [*entry.lines, *where_to_run(entry.lines)]
    return {
        "event_action": "trigger",
        "client": "dashboard-monitor",
        "links": [{"href": link.url, "text": link.label} for link in entry.links],
        "payload": {
            "summary": entry.heading,
            "source": project,
            "severity": _SEVERITIES[alert.severity],
            "custom_details": {"night": str(alert.night), "findings": alert.findings, "details": details},
        },
    }
