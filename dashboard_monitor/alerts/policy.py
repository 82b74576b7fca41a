"""Who is to be told what, and when. Pure functions of the routing and of what has been told already."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

from dashboard_monitor.alerts.notices import LOG, Alert, Kind
from dashboard_monitor.model.incidents import Party
from dashboard_monitor.project.routing import Routing
from dashboard_monitor.project.rules import Severity

_DAY, _WEEK = timedelta(days=1), timedelta(weeks=1)
_NIGHTS_VARY_BY = timedelta(hours=3)


class Telling(NamedTuple):
    channel: str
    severity: Severity
    urgency: int
    at: datetime


@dataclass(frozen=True)
class Tracked:
    """An open alert, with its past."""

    number: int
    alert: Alert
    seen_at: datetime
    """When it was last found to be so."""
    severe_since: datetime
    """When it opened or last grew more severe, which starts the wait for an acknowledgement."""
    acknowledged: Severity | None
    told: Sequence[Telling]

    @property
    def is_acknowledged(self) -> bool:
        return self.acknowledged is not None and self.acknowledged.rank >= self.alert.severity.rank


class Destination(NamedTuple):
    channel: str
    repeat_every: timedelta
    after: timedelta | None = None
    """Set for an escalation."""


def destinations(routing: Routing, alert: Alert) -> list[Destination]:
    """First lines, then escalations. What matters and has no first line goes to the log."""
    audiences = [
        audience
        for party in alert.parties or [Party()]
        for audience in routing.audiences(alert.severity, party.owner, party.dashboard, party.tags)
    ]
    first = [Destination(name, each.repeat_every) for each in audiences for name in each.notify]
    if not first and alert.severity is not Severity.INFO:
        first = [Destination(LOG, audiences[0].repeat_every)]
    return first + [
        Destination(name, each.repeat_every, each.escalate.after)
        for each in audiences
        if each.escalate
        for name in each.escalate.to
    ]


def notices_due(routing: Routing, tracked: Tracked, now: datetime) -> dict[str, Kind]:
    due: dict[str, Kind] = {}
    for channel, kind in _due(routing, tracked, now):
        due.setdefault(channel, kind)
    return due


def _due(routing: Routing, tracked: Tracked, now: datetime) -> Iterator[tuple[str, Kind]]:
    alert = tracked.alert
    for channel, repeat_every, after in destinations(routing, alert):
        told = [each for each in tracked.told if each.channel == channel]
        if after is not None and (tracked.is_acknowledged or now < tracked.severe_since + after):
            continue
        if not told:
            if not tracked.is_acknowledged:
                yield channel, Kind.OPENED if after is None else Kind.ESCALATED
        elif alert.severity.rank > max(t.severity.rank for t in told) or alert.urgency > max(t.urgency for t in told):
            yield channel, Kind.WORSENED if after is None else Kind.ESCALATED
        elif not tracked.is_acknowledged and _is_time_again(tracked, max(t.at for t in told), repeat_every, now):
            yield channel, Kind.REMINDER


def _is_time_again(tracked: Tracked, last: datetime, interval: timedelta, now: datetime) -> bool:
    """A daily reminder waits for the night's run, so that it joins that digest and cannot just precede a recovery."""
    if interval < _DAY:
        return now >= last + interval
    if tracked.alert.steady_nights > _WEEK.days and tracked.alert.severity is not Severity.CRITICAL:
        interval = max(interval, _WEEK)  # there is nothing new to say of a level that holds
    return tracked.seen_at >= last + interval - _NIGHTS_VARY_BY
