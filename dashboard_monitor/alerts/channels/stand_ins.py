"""Channels that reach no service."""

from collections.abc import Callable

from dashboard_monitor.alerts.channels.base import Channel
from dashboard_monitor.alerts.digest import Digest
from dashboard_monitor.alerts.transport import RejectedError, UnreachableError
from dashboard_monitor.project.channel_kinds import Unavailable

_MOST_CHARACTERS_LOGGED = 10_000


class LogChannel(Channel):
    log: Callable[[str], None]

    def send(self, digest: Digest) -> None:
        self.log(digest.as_text(_MOST_CHARACTERS_LOGGED))


class RemovedChannel(Channel):
    def send(self, digest: Digest) -> None:
        raise RejectedError("routing.yaml no longer has this channel")


class UnavailableChannel(Unavailable, Channel):
    def send(self, digest: Digest) -> None:
        """Not a refusal, so that its notices go out by themselves once the extension is mended."""
        raise UnreachableError(self.reason)
