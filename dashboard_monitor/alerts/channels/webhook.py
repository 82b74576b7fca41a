"""A digest as JSON for any other receiver, and the heartbeat."""

from typing import Any

from dashboard_monitor.alerts.channels.base import Channel
from dashboard_monitor.alerts.digest import Digest, Entry
from dashboard_monitor.alerts.secrets import secret
from dashboard_monitor.alerts.transport import encoded, post, request
from dashboard_monitor.project.channels import Heartbeat, Webhook

_MOST_BYTES = 256_000


class WebhookChannel(Webhook, Channel):
    def send(self, digest: Digest) -> None:
        def render(entries: list[Entry], _: str) -> dict[str, Any]:
            return {
                "version": 1,
                "id": digest.id,
                "project": digest.project,
                "night": str(digest.night),
                "headline": digest.headline,
                "count": len(digest.current),
                "incidents": list(map(_incident, entries)),
            }

        headers = {"Idempotency-Key": digest.id}
        if self.token_env:
            headers["Authorization"] = f"Bearer {secret(self.token_env)}"
        message = digest.fitted(render, lambda message: len(encoded(message)) <= _MOST_BYTES, most=1000)
        post(self, secret(self.url_env), message, headers)


def _incident(entry: Entry) -> dict[str, Any]:
    alert = entry.notice.alert
    shown = {
        "id",
        "severity",
        "title",
        "since",
        "latest",
        "cause",
        "customers_see",
        "next_step",
        "ending",
        "findings",
        "links",
    }
    return alert.model_dump(mode="json", include=shown) | {
        "event": entry.notice.kind,
        "owners": alert.owners,
        "details": entry.details,
    }


class HeartbeatChannel(Heartbeat, Channel):
    def send(self, digest: Digest) -> None:
        request(self, "GET", secret(self.url_env))
