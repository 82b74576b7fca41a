"""What people decided. These are only ever appended to, so each is its own audit trail."""

import datetime as dt
from dataclasses import dataclass

from pydantic import BaseModel

from dashboard_monitor.errors import InputError
from dashboard_monitor.model.definitions import Place
from dashboard_monitor.model.records import Record
from dashboard_monitor.project.rules import Rule, Severity, Suppression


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
    """A deliberate change to a tile or a dataset."""

    TABLE = "acceptances"
    STAMP = "made_at"
    entity: str
    since: dt.date
    """The baseline restarts on this night."""
    author: str
    reason: str
    made_at: dt.datetime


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
