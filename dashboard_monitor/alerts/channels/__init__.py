"""A small adapter for each service. `send` returns once the service has accepted, and raises otherwise."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from dashboard_monitor.alerts.channels import mail, pagerduty, slack, teams, webhook
from dashboard_monitor.alerts.digest import Digest
from dashboard_monitor.alerts.notices import HEARTBEAT, LOG
from dashboard_monitor.project.channels import Channel, Service
from dashboard_monitor.project.folder import Project

_MOST_CHARACTERS_LOGGED = 10_000


@dataclass(frozen=True)
class Adapter:
    service: Service
    send: Callable[[Digest], None]
    takes_digests: bool = True
    """Otherwise each notice is sent by itself."""
    seconds_between: float = 0


def adapters(project: Project, log: Callable[[str], None]) -> dict[str, Adapter]:
    found = {name: _adapter(project, channel) for name, channel in project.routing.channels.items()}
    found[LOG] = Adapter(Service(), lambda digest: log(digest.as_text(_MOST_CHARACTERS_LOGGED)))
    if heartbeat := project.routing.heartbeat:
        found[HEARTBEAT] = Adapter(heartbeat, lambda _: webhook.ping(heartbeat))
    return found


def _adapter(project: Project, channel: Channel) -> Adapter:
    if channel.slack:
        return Adapter(channel.slack, partial(slack.send, channel.slack), seconds_between=1)
    if channel.teams:
        return Adapter(channel.teams, partial(teams.send, channel.teams), seconds_between=0.25)
    if channel.email:
        authorities = channel.email.ca_file and project.path(channel.email.ca_file)
        return Adapter(channel.email, partial(mail.send, channel.email, authorities))
    if channel.pagerduty:
        return Adapter(channel.pagerduty, partial(pagerduty.send, channel.pagerduty), takes_digests=False)
    assert channel.webhook
    return Adapter(channel.webhook, partial(webhook.send, channel.webhook))
