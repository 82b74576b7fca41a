"""The shape of `rules/routing.yaml`."""

from collections.abc import Collection, Iterator
from datetime import timedelta
from enum import StrEnum
from typing import Annotated, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from dashboard_monitor.project.channel_kinds import ChannelEntry
from dashboard_monitor.project.channels import Address, Heartbeat, Label, PagerDuty
from dashboard_monitor.project.gating import TimeOfDay
from dashboard_monitor.project.rules import Severity
from dashboard_monitor.project.tables import Duration, Names
from dashboard_monitor.project.yaml_files import Strict, suggest


class Action(StrEnum):
    """What follows when a check or a blocking rule fails. None of them publishes the failed rows."""

    CONTINUE = "continue"
    QUARANTINE_SLICE = "quarantine_slice"
    PAUSE_AND_REPLAY = "pause_and_replay"


_USUAL_ACTIONS = {
    Severity.INFO: Action.CONTINUE,
    Severity.HIGH: Action.QUARANTINE_SLICE,
    Severity.CRITICAL: Action.PAUSE_AND_REPLAY,
}


class Escalation(Strict):
    to: Names = Field(min_length=1)
    after: Duration


class Audience(Strict):
    notify: Names = ()
    escalate: Escalation | None = None
    repeat_every: Duration = timedelta(days=1)

    def over(self, base: "Audience") -> "Audience":
        """Whatever it leaves out is as in `base`."""
        given = self.model_fields_set & Audience.model_fields.keys()
        return base.model_copy(update={name: getattr(self, name) for name in given})


class Policy(Audience):
    action: Action | None = None


class Route(Audience):
    """Every key that is given must match one of its values. Letter case is ignored."""

    owner: Names = ()
    dashboard: Names = ()
    tag: Names = ()
    severity: Annotated[
        tuple[Severity, ...], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)
    ] = (Severity.HIGH, Severity.CRITICAL)

    def covers(self, severity: Severity, owner: str | None, dashboard: str | None, tags: Collection[str]) -> bool:
        pairs = (self.owner, [owner]), (self.dashboard, [dashboard]), (self.tag, tags)
        return severity in self.severity and all(
            {name.casefold() for name in wanted} & {name.casefold() for name in actual if name}
            for wanted, actual in pairs
            if wanted
        )

    @model_validator(mode="after")
    def _narrows(self) -> Self:
        if not (self.owner or self.dashboard or self.tag):
            raise ValueError("a route needs an owner, a dashboard or a tag; the policy covers the rest")
        return self


class Links(Strict):
    dagster: Address | None = None
    app: Address | None = None
    dashboards: dict[str, Address] = {}


class MorningSummary(Strict):
    at: TimeOfDay
    notify: Names = Field(min_length=1)


class Routing(Strict):
    # A secret written in place of its name must not be quoted back in a traceback.
    model_config = ConfigDict(hide_input_in_errors=True)

    channels: dict[Label, ChannelEntry] = {}
    policy: dict[Severity, Policy] = {}
    routes: tuple[Route, ...] = ()
    links: Links = Links()
    summary: MorningSummary | None = None
    heartbeat: Heartbeat | None = None
    night_within: Duration = timedelta(hours=3)
    """How long after it is due a night may finish, and how long any one run may take."""

    def action(self, severity: Severity) -> Action:
        return self.policy.get(severity, Policy()).action or _USUAL_ACTIONS[severity]

    def audience(self, severity: Severity) -> Audience:
        """A severity that names nobody is told to those of the one below, and high to every channel by default."""
        notify: tuple[str, ...] = ()
        for level in list(Severity)[: severity.rank + 1]:
            if "notify" in self.policy.get(level, Policy()).model_fields_set:
                notify = self.policy[level].notify
            elif level is not Severity.INFO and not notify:
                notify = tuple(self.channels)
        return self.policy.get(severity, Policy()).over(Audience(notify=notify))

    def audiences(
        self, severity: Severity, owner: str | None, dashboard: str | None, tags: Collection[str]
    ) -> list[Audience]:
        """Those of every route that matches, or else the policy's."""
        usual = self.audience(severity)
        return [route.over(usual) for route in self.routes if route.covers(severity, owner, dashboard, tags)] or [usual]

    @property
    def secret_names(self) -> list[str]:
        services = (*self.channels.values(), self.heartbeat)
        return [name for service in services if service for name in service.secret_names]

    def _named_channels(self) -> Iterator[str]:
        for audience in (*self.policy.values(), *self.routes):
            yield from audience.notify
            yield from audience.escalate.to if audience.escalate else ()
        yield from self.summary.notify if self.summary else ()

    @model_validator(mode="after")
    def _names_real_channels(self) -> Self:
        for name in self._named_channels():
            if name not in self.channels:
                raise ValueError(f"{name!r} is not under channels; {suggest(name, list(self.channels))}")
        if self.summary and any(isinstance(self.channels[name], PagerDuty) for name in self.summary.notify):
            raise ValueError("a summary cannot go to PagerDuty, where it would page someone every morning")
        return self
