"""The shape of `rules/routing.yaml`."""

from enum import StrEnum
from typing import Any

from dashboard_monitor.project.rules import Severity
from dashboard_monitor.project.tables import Names
from dashboard_monitor.project.yaml_files import Strict


class Action(StrEnum):
    """What follows when a tripwire or a promoted rule fails. None of them publishes the failed rows."""

    CONTINUE = "continue"
    QUARANTINE_SLICE = "quarantine_slice"
    PAUSE_AND_REPLAY = "pause_and_replay"


class Route(Strict):
    notify: Names = ()
    action: Action = Action.PAUSE_AND_REPLAY


class Routing(Strict):
    channels: dict[str, Any] = {}
    policy: dict[Severity, Route] = {}

    def action(self, severity: Severity) -> Action:
        return self.policy.get(severity, Route()).action
