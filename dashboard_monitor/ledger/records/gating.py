"""What the gate records. Every table here is only ever appended to."""

import datetime as dt
from dataclasses import dataclass
from enum import StrEnum

from dashboard_monitor.ledger.records.base import Nightly, Outcome, Record
from dashboard_monitor.project.routing import Action
from dashboard_monitor.project.rules import Severity

_TRIPPED = (Outcome.FAILED, Outcome.ERROR)


@dataclass(frozen=True, slots=True, kw_only=True)
class Build(Nightly):
    """Rows that were written to a table or, for gold, to a staged copy."""

    TABLE = "table_builds"
    table: str
    written_to: str
    version: str
    """A fingerprint of the rows."""
    inputs: str = "{}"
    """JSON: the version of each gated table that it was built from."""
    base: str | None = None
    """The version of the published table, if some of these rows were carried over from it."""
    window: str | None = None
    """The condition that the newly loaded rows meet, in an incremental table."""
    quarantined: str = "[]"
    """JSON: the slices that keep their last good rows."""
    built_at: dt.datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class Verdict(Nightly):
    TABLE = "gate_verdicts"
    table: str
    version: str | None
    check: str
    definition: str = ""
    """A fingerprint of the check, so that a pass does not outlive an edit."""
    blocking: bool
    severity: Severity = Severity.CRITICAL
    owner: str | None = None
    outcome: Outcome
    message: str
    offending_rows: int | None = None
    checked_rows: int | None = None
    threshold: str | None = None
    sample: str = "[]"
    """JSON: the first few offending rows."""
    measured: str | None = None
    """JSON: what later nights learn from."""
    quarantined_in: str | None = None
    """The table that took the offending rows, if they were set aside and the rest went on."""
    is_late: bool = False
    """The input has not arrived, so the night is worth another try."""
    sql: str
    checked_at: dt.datetime

    @property
    def tripped(self) -> bool:
        return self.outcome in _TRIPPED

    @property
    def shuts_gate(self) -> bool:
        return self.blocking and self.tripped and self.quarantined_in is None

    @property
    def is_failure(self) -> bool:
        """More than a warning."""
        return self.outcome is Outcome.ERROR or (self.blocking and self.tripped)


class Progress(StrEnum):
    BEGUN = "begun"
    DONE = "done"
    UNDONE = "undone"


@dataclass(frozen=True, slots=True, kw_only=True)
class Publication(Nightly):
    """A row when a publish or rollback begins, and another when it ends. Tables that go together share its time."""

    TABLE = "publications"
    table: str
    progress: Progress
    version: str
    copy: str
    """The staged table that has the same rows."""
    previous_version: str | None = None
    previous_copy: str | None = None
    changed_at: dt.datetime
    """When the rows last differed: publishing the same ones again does not move it."""
    quarantined: str = "[]"
    is_rollback: bool = False
    author: str | None = None
    reason: str | None = None
    published_at: dt.datetime


class HoldChange(StrEnum):
    HELD = "held"
    PASSED = "passed"
    RELEASED = "released"


@dataclass(frozen=True, slots=True, kw_only=True)
class HoldEvent(Nightly):
    TABLE = "holds"
    table: str
    change: HoldChange
    reason: str
    failed_table: str | None = None
    failed_check: str | None = None
    severity: Severity | None = None
    action: Action | None = None
    sample: str = "[]"
    person: str | None = None
    """The owner of what failed, or whoever released the hold."""
    recorded_at: dt.datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class Waiver(Nightly):
    """An owner's leave to publish `table` in spite of one failure, on exactly the rows that failed."""

    TABLE = "waivers"
    table: str
    failed_table: str
    failed_version: str | None
    failed_check: str
    author: str
    reason: str
    granted_at: dt.datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class DashboardVerdict(Nightly):
    TABLE = "dashboard_verdicts"
    dashboard: str
    check: str
    outcome: Outcome
    message: str
    owner: str | None = None
    sample: str = "[]"
    checked_at: dt.datetime

    @property
    def tripped(self) -> bool:
        return self.outcome in _TRIPPED


TABLES: tuple[type[Record], ...] = (Build, Verdict, Publication, HoldEvent, Waiver, DashboardVerdict)
