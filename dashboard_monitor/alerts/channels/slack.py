"""Slack, by incoming webhook or bot token. A user's text goes only into blocks that Slack does not parse."""

import html
import json
from collections.abc import Iterable, Iterator
from typing import Any

from dashboard_monitor.alerts.channels.base import Channel
from dashboard_monitor.alerts.digest import Digest, Entry
from dashboard_monitor.alerts.secrets import secret
from dashboard_monitor.alerts.transport import RejectedError, SendError, UnreachableError, encoded, post, quoted
from dashboard_monitor.project.channels import Slack

_MOST_BLOCKS = 50
_MOST_IN_A_SECTION = 3000
# Messages are documented to hold 40,000 characters, but blocks are refused from about 13,000.
_MOST_BYTES = 12_000
_BUSY = {"ratelimited", "rate_limited", "service_unavailable"}
_PASSING = {"internal_error", "fatal_error", "request_timeout", "team_added_to_org"}


class SlackChannel(Slack, Channel):
    seconds_between = 1

    def send(self, digest: Digest) -> None:
        def render(entries: list[Entry], footer: str) -> dict[str, Any]:
            blocks = [
                {"type": "header", "text": _plain(_escaped(digest.headline)[:150])},
                *(block for entry in entries for block in _blocks(entry)),
                *_sections([footer] if footer else []),
            ]
            lead = f"\n{entries[0].heading}" if entries else ""
            unparsed = {"mrkdwn": False, "link_names": False, "unfurl_links": False, "unfurl_media": False}
            return {"text": _escaped(digest.headline + lead), "blocks": blocks, **unparsed}

        message = digest.fitted(render, lambda m: len(m["blocks"]) <= _MOST_BLOCKS and len(encoded(m)) <= _MOST_BYTES)
        if self.webhook_env:
            post(self, secret(self.webhook_env), message)
        else:
            token = {"Authorization": f"Bearer {secret(self.token_env or '')}"}
            _require_ok(self, post(self, self.url, {"channel": self.channel, **message}, token))


def _require_ok(settings: Slack, body: str) -> None:
    """The Web API reports its errors with a 200."""
    try:
        answer = json.loads(body)
        if answer["ok"]:
            return
        error = str(answer["error"])
    except (ValueError, KeyError, TypeError):
        error = None
    if error is None:
        raise SendError("the answer was not Slack's")
    kind = UnreachableError if error in _BUSY else SendError if error in _PASSING else RejectedError
    raise kind(f"Slack said {quoted(settings, error)}")


def _blocks(entry: Entry) -> Iterator[dict[str, Any]]:
    yield from _sections([entry.heading, *entry.lines])
    if entry.links:
        # A label may hold a dashboard's name, so it cannot be allowed to close the link.
        links = (f"<{_escaped(link.url)}|{_escaped(link.label)}>" for link in entry.links)
        yield {"type": "context", "elements": [{"type": "mrkdwn", "text": text, "verbatim": True} for text in links]}


def _sections(lines: Iterable[str]) -> list[dict[str, Any]]:
    texts: list[str] = []
    for line in (_escaped(line)[:_MOST_IN_A_SECTION] for line in lines):
        if texts and len(texts[-1]) + len(line) < _MOST_IN_A_SECTION:
            texts[-1] += f"\n{line}"
        else:
            texts.append(line)
    return [{"type": "section", "text": _plain(text)} for text in texts]


def _plain(text: str) -> dict[str, Any]:
    return {"type": "plain_text", "text": text, "emoji": False}


def _escaped(text: str) -> str:
    return html.escape(text, quote=False)
