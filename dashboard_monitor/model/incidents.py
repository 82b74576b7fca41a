"""An incident is failed results that share a cause, followed until it ends."""

import datetime as dt
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from dashboard_monitor.model.records import Record
from dashboard_monitor.model.series import Series
from dashboard_monitor.project.rules import Severity

CHECK, HOLD, LAST_MILE = "CHECK", "HOLD", "LAST_MILE"
"""The types of the gate's incidents and their symptoms."""
MOST_DETAILS = 50
NOT_JUDGED = "It has not been seen to be back: it had no rows, was held or was not computed, or too little was due."
STEADY_NIGHTS = 3
"""After so many at one level, a change may be the new normal."""

_LARGEST_RATIO = 100


class Watcher(StrEnum):
    """Who raises an incident, and so who can see that it has ended."""

    DETECTION = "detection"
    GATE = "gate"
    """Checks, holds and the last mile."""
    MONITOR = "monitor"
    """The monitor's watch on itself: a run that failed, a night that is missing, a ledger that cannot be read."""


class IncidentState(StrEnum):
    OPENED = "opened"
    CONTINUING = "continuing"
    ACKNOWLEDGED = "acknowledged"
    RESOLVED = "resolved"


class EndingKind(StrEnum):
    """An incident whose symptoms end in different ways takes the first of them in this order."""

    RELEASED = "released"
    CLOSED = "closed"
    SUPPRESSED = "suppressed"
    ACCEPTED = "accepted"
    ONE_OFF = "one_off"
    RETIRED = "retired"
    RECOVERED = "recovered"


@dataclass(frozen=True)
class Ending:
    kind: EndingKind
    sentence: str


@dataclass(frozen=True)
class Sighting:
    """How a symptom looked on one night."""

    night: dt.date
    message: str
    name: str | None = None
    value: float | None = None
    display: str | None = None
    expected: float | None = None
    expected_display: str | None = None
    fingerprint: str | None = None
    """Of the rule or the check."""

    @property
    def move(self) -> float:
        """The logarithm of the value over what was expected, so that a half and a double are alike in size."""
        if not self.expected:
            return 0
        ratio = (self.value or 0) / self.expected
        return math.log(min(max(ratio, 1 / _LARGEST_RATIO), _LARGEST_RATIO))


@dataclass(frozen=True)
class Symptom:
    """One thing that is wrong. Two are equal if they are the same trouble, on whatever night."""

    type: str
    """A flag's type, or a word like it for what is no flag."""
    series: Series
    check: str | None = None
    only_informs: bool = False
    """Such a symptom keeps no other's incident open."""
    dashboard: str | None = field(default=None, compare=False)
    severity: Severity = field(default=Severity.HIGH, compare=False)
    last_failed: dt.date = field(default=dt.date.min, compare=False)
    rule: str | None = field(default=None, compare=False)
    """The rule that it last broke."""
    reads: tuple[str, ...] = field(default=(), compare=False)
    first: Sighting | None = field(default=None, compare=False)
    last: Sighting | None = field(default=None, compare=False)
    ending: Ending | None = field(default=None, compare=False)

    @property
    def measured(self) -> Series:
        """Each check on a table has series of its own."""
        return self.series.at("check", self.check) if self.type == CHECK else self.series


class Party(NamedTuple):
    """Whose a part of an incident is. Each part is routed by itself."""

    owner: str | None = None
    dashboard: str | None = None
    tags: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Incident(Record):
    """An incident as it stood at one moment. Its latest row is how it stands now."""

    TABLE = "incident_history"
    STAMP = "recorded_at"
    id: str
    date: dt.date
    recorded_at: dt.datetime
    watcher: Watcher
    state: IncidentState
    opened: dt.date
    observed: bool = True
    """False for a backfilled night, of which nobody is told."""
    severity: Severity
    urgency: int = 0
    """Rises as a hold nears its deadline or a value leaps further off, which is news whatever the severity."""
    symptoms: tuple[Symptom, ...] = ()
    origins: tuple[str, ...] = ()
    flags: int = 0
    """How many of its results failed this time."""
    evaluated: bool = True
    """False when it stays open only because its symptoms could not be judged."""
    ending: Ending | None = None

    # What people are told. The type, dashboard, message and cause are those of the result that opened it.
    type: str
    dashboard: str | None = None
    message: str
    cause: str = ""
    latest: str = ""
    """What was last found, if that is not its message."""
    customers_see: str = ""
    next_step: str = ""
    steady_nights: int = 0
    details: tuple[str, ...] = ()
    """The worst of its other findings."""
    findings: int = 1
    parties: tuple[Party, ...] = ()

    @property
    def is_open(self) -> bool:
        return self.state is not IncidentState.RESOLVED

    @property
    def open_symptoms(self) -> list[Symptom]:
        return [symptom for symptom in self.symptoms if symptom.ending is None]

    @property
    def main_symptoms(self) -> list[Symptom]:
        """Those that decide when and how it ends."""
        return [symptom for symptom in self.symptoms if not symptom.only_informs] or list(self.symptoms)

    @property
    def headline(self) -> str:
        return f"{self.dashboard}: {self.message}" if self.dashboard else self.message

    @property
    def owners(self) -> list[str]:
        return list(dict.fromkeys(party.owner for party in self.parties if party.owner))

    def is_covered_by(self, acknowledged: Mapping[str, Severity]) -> bool:
        return self.id in acknowledged and acknowledged[self.id].rank >= self.severity.rank
