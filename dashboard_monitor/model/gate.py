"""What the gate did, beside its checks' results. Every table here is only ever appended to."""

import datetime as dt
from dataclasses import dataclass, field
from enum import StrEnum

from dashboard_monitor.model.records import Record
from dashboard_monitor.model.results import Sample
from dashboard_monitor.project.routing import Action
from dashboard_monitor.project.rules import Severity


@dataclass(frozen=True, slots=True, kw_only=True)
class Build(Record):
    """Rows that were written to a table or, for gold, to a staged copy."""

    TABLE = "table_builds"
    STAMP = "built_at"
    date: dt.date
    table: str
    written_to: str
    version: str
    """A fingerprint of the rows."""
    inputs: dict[str, str | None] = field(default_factory=dict)
    """The version of each gated table that it was built from."""
    base: str | None = None
    """The version of the published table, if some of these rows were carried over from it."""
    window: str | None = None
    """The condition on the rows that count as the night's load, in an incremental table."""
    quarantined: Sample = ()
    """The slices that keep their last good rows."""
    built_at: dt.datetime


class Progress(StrEnum):
    BEGUN = "begun"
    DONE = "done"
    UNDONE = "undone"


@dataclass(frozen=True, slots=True, kw_only=True)
class Publication(Record):
    """A row when a publish or rollback begins, and another when it ends. Tables that go together share its time."""

    TABLE = "publications"
    STAMP = "published_at"
    date: dt.date
    table: str
    progress: Progress
    version: str
    copy: str
    """The staged table that has the same rows."""
    previous_version: str | None = None
    previous_copy: str | None = None
    changed_at: dt.datetime
    """When the rows last differed: publishing the same ones again does not move it."""
    quarantined: Sample = ()
    is_rollback: bool = False
    author: str | None = None
    reason: str | None = None
    published_at: dt.datetime


class HoldChange(StrEnum):
    HELD = "held"
    PASSED = "passed"
    RELEASED = "released"
    CLOSED = "closed"
    """Someone ended the hold and published nothing, so the table keeps its last good rows."""

    @property
    def deed(self) -> str:
        return "Closed without publishing" if self is HoldChange.CLOSED else self.capitalize()


DECIDED = (HoldChange.RELEASED, HoldChange.CLOSED)
"""The changes that a person makes."""


@dataclass(frozen=True, slots=True, kw_only=True)
class HoldEvent(Record):
    TABLE = "holds"
    STAMP = "recorded_at"
    date: dt.date
    table: str
    change: HoldChange
    reason: str
    failed_table: str | None = None
    failed_check: str | None = None
    severity: Severity | None = None
    action: Action | None = None
    sample: Sample = ()
    person: str | None = None
    """The owner of what failed, or whoever released or closed the hold."""
    recorded_at: dt.datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class Waiver(Record):
    """An owner's leave to publish `table` in spite of one failure, on exactly the rows that failed."""

    TABLE = "waivers"
    STAMP = "granted_at"
    date: dt.date
    table: str
    failed_table: str
    failed_version: str | None
    failed_check: str
    author: str
    reason: str
    granted_at: dt.datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class Alias(Record):
    """Rows keep the version that they were first given, wherever they are copied and however often they are built."""

    TABLE = "version_aliases"
    STAMP = "recorded_at"
    table: str
    alias: str
    """The engine's own version of the table once it had these rows, or else their fingerprint."""
    is_fingerprint: bool = False
    rows: int | None = None
    """How many there are, beside a fingerprint."""
    version: str
    recorded_at: dt.datetime
