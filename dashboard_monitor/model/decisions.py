"""What people decided. These are only ever appended to, so each is its own audit trail."""

import datetime as dt
from dataclasses import dataclass

from pydantic import BaseModel

from dashboard_monitor.errors import InputError
from dashboard_monitor.model.definitions import Place
from dashboard_monitor.model.records import Record
from dashboard_monitor.model.series import Series
from dashboard_monitor.project.rules import Rule, Severity, Suppression

EVERY_MEASURE = "*"


def require_signature(author: str, reason: str) -> None:
    if not (author.strip() and reason.strip()):
        raise InputError("give a reason and a name: both are kept on record")


@dataclass(frozen=True, slots=True, kw_only=True)
class Acknowledgement(Record):
    TABLE = "incident_acknowledgements"
    STAMP = "made_at"
    incident: str
    severity: Severity
    """It lapses if the incident gets worse than this."""
    author: str
    reason: str
    made_at: dt.datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class Acceptance(Place):
    """That a series was right, although it was flagged. Those that were accepted together share their time."""

    TABLE = "acceptances"
    STAMP = "made_at"
    series: Series
    """With its slices. The measure `*` stands for every series of the entity."""
    name: str = ""
    incident: str | None = None
    since: dt.date
    """The first night that it covers. A new normal's baseline restarts on it."""
    until: dt.date
    """The last night that had been run."""
    one_off: bool = False
    """Those nights were real, and teach nothing."""
    undone: bool = False
    """Cancels the rows before it that have the same series and `since`."""
    author: str
    reason: str
    made_at: dt.datetime

    @property
    def in_words(self) -> str:
        name = ": ".join(filter(None, [self.dashboard, self.name or self.widget or self.dataset]))
        nights = str(self.since) if self.since == self.until else f"{self.since} to {self.until}"
        what = f"a one-off on {nights}" if self.one_off else f"the new normal from {self.since}"
        return f"{name} is {'not ' if self.undone else ''}accepted as {what}."

    def covers(self, series: Series) -> bool:
        if self.series.measure == EVERY_MEASURE:
            return series.entity == self.series.entity
        return self.series == series or (series.is_slice and self.series == series.total)


@dataclass(frozen=True, slots=True, kw_only=True)
class Version(Record):
    STAMP = "changed_at"
    name: str
    version: int
    definition: BaseModel | None
    """None marks a deletion."""
    author: str
    changed_at: dt.datetime
    withdrawn: bool = False
    """Cancels the row that it otherwise repeats, which lost a race with another edit."""


@dataclass(frozen=True, slots=True, kw_only=True)
class RuleVersion(Version):
    TABLE = "alert_rules"
    definition: Rule | None


@dataclass(frozen=True, slots=True, kw_only=True)
class SuppressionVersion(Version):
    TABLE = "alert_suppressions"
    definition: Suppression | None
