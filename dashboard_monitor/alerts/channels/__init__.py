"""A class for each kind of channel, and all that a project needs to write its own."""

from collections.abc import Callable

from dashboard_monitor.alerts.channels.base import Channel
from dashboard_monitor.alerts.channels.mail import EmailChannel
from dashboard_monitor.alerts.channels.pagerduty import PagerDutyChannel
from dashboard_monitor.alerts.channels.slack import SlackChannel
from dashboard_monitor.alerts.channels.stand_ins import LogChannel, UnavailableChannel
from dashboard_monitor.alerts.channels.teams import TeamsChannel
from dashboard_monitor.alerts.channels.webhook import HeartbeatChannel, WebhookChannel
from dashboard_monitor.alerts.digest import Digest
from dashboard_monitor.alerts.notices import HEARTBEAT, LOG
from dashboard_monitor.alerts.secrets import scrub, secret
from dashboard_monitor.alerts.transport import RejectedError, SendError, UnreachableError, post
from dashboard_monitor.project.channels import ChannelSettings, SecretName
from dashboard_monitor.project.folder import Project

__all__ = [
    "Channel",
    "Digest",
    "RejectedError",
    "SecretName",
    "SendError",
    "UnreachableError",
    "adapters",
    "post",
    "secret",
]

_BUILT_IN: dict[str, type[Channel]] = {
    each.kind: each
    for each in (SlackChannel, TeamsChannel, EmailChannel, PagerDutyChannel, WebhookChannel, UnavailableChannel)
}


def adapters(project: Project, log: Callable[[str], None]) -> dict[str, Channel]:
    """Every channel that a notice can name."""
    found = {name: _ready(settings, project) for name, settings in project.routing.channels.items()}
    for name, channel in found.items():
        if isinstance(channel, UnavailableChannel):  # said before there is an alert to miss
            log(f"Nothing can be sent to {name}, as {scrub(channel.reason, channel.secret_names)}")
    found[LOG] = LogChannel(log=log)
    if heartbeat := project.routing.heartbeat:
        found[HEARTBEAT] = HeartbeatChannel(**dict(heartbeat))
    return found


def _ready(settings: ChannelSettings, project: Project) -> Channel:
    """A project's own kind is read as a channel already. A built-in one is read as its settings alone."""
    channel = settings if isinstance(settings, Channel) else _BUILT_IN[settings.kind].model_construct(**dict(settings))
    try:
        return channel.in_project(project)
    except Exception as error:  # it must not stop the other channels
        reason = f"it could not be set up: {type(error).__name__}: {error}"
        return UnavailableChannel(reason=reason, variables=tuple(channel.secret_names))
