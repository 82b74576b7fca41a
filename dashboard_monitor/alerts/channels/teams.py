"""Microsoft Teams, as an Adaptive Card posted to a workflow."""

import re
from typing import Any

from dashboard_monitor.alerts.channels.base import Channel
from dashboard_monitor.alerts.digest import Digest, Entry
from dashboard_monitor.alerts.secrets import secret
from dashboard_monitor.alerts.transport import RejectedError, UnreachableError, encoded, post
from dashboard_monitor.project.channels import Teams

# The limit is about 28 KB, and counts what the workflow adds.
_MOST_BYTES = 24_000


class TeamsChannel(Teams, Channel):
    seconds_between = 0.25

    def send(self, digest: Digest) -> None:
        def render(entries: list[Entry], footer: str) -> dict[str, Any]:
            body = [_text(digest.headline, weight="Bolder", size="Medium"), *map(_container, entries)]
            card = {
                "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
                "type": "AdaptiveCard",
                "version": "1.4",
                "msteams": {"width": "Full"},
                "body": [*body, _text(footer)] if footer else body,
            }
            attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": None, "content": card}
            return {"type": "message", "attachments": [attachment]}

        message = digest.fitted(render, lambda message: len(encoded(message)) <= _MOST_BYTES)
        # Some endpoints pass on Teams' own refusal in the body of a 200.
        if found := re.search(r"returned HTTP error (\d{3})", post(self, secret(self.webhook_env), message)):
            kind = UnreachableError if found[1] == "429" or found[1] >= "500" else RejectedError
            raise kind(f"Teams said HTTP {found[1]}")


def _container(entry: Entry) -> dict[str, Any]:
    items = [_text(entry.heading, weight="Bolder"), *map(_text, entry.lines)]
    if entry.links:
        actions = [{"type": "Action.OpenUrl", "title": link.label, "url": link.url} for link in entry.links]
        items.append({"type": "ActionSet", "actions": actions})
    return {"type": "Container", "separator": True, "items": items}


def _text(text: str, **style: str) -> dict[str, Any]:
    """A TextRun, unlike a TextBlock, is not read as Markdown."""
    return {"type": "RichTextBlock", "spacing": "Small", "inlines": [{"type": "TextRun", "text": text, **style}]}
