"""An alert is an incident as people are told it. A notice is one telling of it, on one channel."""

import re
from dataclasses import dataclass
from datetime import date, datetime
from enum import StrEnum
from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict

from dashboard_monitor.model.incidents import NOT_JUDGED, EndingKind, Incident, Party
from dashboard_monitor.project.rules import Severity

LOG, HEARTBEAT = "(log)", "(heartbeat)"
"""Channels that need no entry in routing.yaml, under names that no entry can have."""


# Controls, lone surrogates, and the marks that reverse the direction of what follows them.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def one_line(text: str, most: int = 500) -> str:
    line = " ".join(_UNPRINTABLE.sub(" ", text).split())
    return line if len(line) <= most else f"{line[: most - 1]}…"


Line = Annotated[str, BeforeValidator(lambda text: one_line(text))]


class _Frozen(BaseModel):
    model_config = ConfigDict(frozen=True)


class Link(_Frozen):
    label: Line
    url: str


class Alert(_Frozen):
    id: str
    as_of: datetime = datetime.min
    """When the incident stood so."""
    is_over: bool = False
    night: date
    severity: Severity
    urgency: int = 0
    title: Line
    since: date | None = None
    latest: Line = ""
    cause: Line = ""
    customers_see: Line = ""
    next_step: Line = ""
    steady_nights: int = 0
    ending: EndingKind | None = None
    details: tuple[Line, ...] = ()
    """The worst of its findings, beyond the one in the title."""
    findings: int = 1
    parties: tuple[Party, ...] = ()
    links: tuple[Link, ...] = ()

    @classmethod
    def of(cls, incident: Incident, links: tuple[Link, ...] = ()) -> Self:
        names = "latest", "cause", "customers_see", "next_step", "steady_nights", "details", "findings"
        told: dict[str, Any] = {name: getattr(incident, name) for name in names}
        if incident.ending:
            told = {"cause": incident.ending.sentence, "ending": incident.ending.kind}
        elif not incident.evaluated:
            told |= {"latest": NOT_JUDGED, "customers_see": "", "steady_nights": 0, "details": (), "findings": 1}
        return cls(
            id=incident.id,
            as_of=incident.recorded_at,
            is_over=not incident.is_open,
            night=incident.date,
            severity=incident.severity,
            urgency=incident.urgency,
            title=incident.headline,
            since=incident.opened,
            parties=incident.parties,
            links=links,
            **told,
        )

    @property
    def owners(self) -> list[str]:
        return list(dict.fromkeys(one_line(party.owner) for party in self.parties if party.owner))


class Kind(StrEnum):
    OPENED = "opened"
    WORSENED = "worsened"
    REMINDER = "reminder"
    ESCALATED = "escalated"
    RESOLVED = "resolved"
    SUMMARY = "summary"
    HEARTBEAT = "heartbeat"
    TEST = "test"

    @property
    def is_about_an_incident(self) -> bool:
        return self not in (Kind.SUMMARY, Kind.HEARTBEAT, Kind.TEST)


class State(StrEnum):
    PENDING = "pending"
    SENT = "sent"
    REFUSED = "refused"
    """The service will not take it, so only `deliver` tries again."""
    DROPPED = "dropped"
    """Overtaken by a later notice or an acknowledgement, or dismissed."""


@dataclass(frozen=True, kw_only=True)
class Notice:
    """Its times are UTC, with no zone attached."""

    number: int = 0
    channel: str
    kind: Kind
    alert: Alert
    state: State = State.PENDING
    attempts: int = 0
    reason: str | None = None
    """Why it has not been sent."""
    created_at: datetime
    retry_at: datetime | None = None
    sent_at: datetime | None = None
