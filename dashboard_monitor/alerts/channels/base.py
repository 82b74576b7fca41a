"""What every kind of channel is: its settings, and how it sends."""

from abc import abstractmethod
from typing import ClassVar, Self

from dashboard_monitor.alerts.digest import Digest
from dashboard_monitor.project.channels import ChannelSettings
from dashboard_monitor.project.folder import Project


class Channel(ChannelSettings):
    takes_digests: ClassVar[bool] = True
    """Otherwise each notice is sent by itself."""
    seconds_between: ClassVar[float] = 0

    @abstractmethod
    def send(self, digest: Digest) -> None:
        """Return once the service has accepted it, and raise otherwise."""

    def in_project(self, project: Project) -> Self:
        """The channel that will send. One with a file among its settings finds that file here."""
        return self
