"""A digest as JSON for any other receiver, and the heartbeat."""

from typing import Any

from dashboard_monitor.alerts.digest import Digest, Entry
from dashboard_monitor.alerts.secrets import secret
from dashboard_monitor.alerts.transport import encoded, post, request
from dashboard_monitor.project.channels import Heartbeat, Webhook

_MOST_BYTES = 256_000


def send(settings: Webhook, digest: Digest) -> None:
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
    if settings.token_env:
        headers["Authorization"] = f"Bearer {secret(settings.token_env)}"
    message = digest.fitted(render, lambda message: len(encoded(message)) <= _MOST_BYTES, most=1000)
    post(settings, secret(settings.url_env), message, headers)


def _incident(entry: Entry) -> dict[str, Any]:
    alert = entry.notice.alert
    shown = {"id", "severity", "title", "cause", "customers_see", "findings", "links"}
    return alert.model_dump(mode="json", include=shown) | {
        "event": entry.notice.kind,
        "owners": alert.owners,
        "details": entry.details,
    }


def ping(settings: Heartbeat) -> None:
    request(settings, "GET", secret(settings.url_env))
