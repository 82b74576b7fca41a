"""The monitor's watch on itself: a run that failed, a night that is missing, a ledger that cannot be read."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime
from enum import StrEnum
from typing import ClassVar

from dashboard_monitor.alerts.links import Linker
from dashboard_monitor.alerts.notices import Alert
from dashboard_monitor.alerts.outbox import spool
from dashboard_monitor.alerts.outbox.filing import file_alerts
from dashboard_monitor.alerts.outbox.store import Outbox
from dashboard_monitor.errors import MonitorError
from dashboard_monitor.ledger.opening import project_ledger
from dashboard_monitor.model.incidents import Ending, EndingKind, Incident, Symptom, Watcher
from dashboard_monitor.model.lifecycle import Lifecycle, changed
from dashboard_monitor.model.records import as_stored, utc_now
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.series import EntityKind, Series
from dashboard_monitor.project.folder import Project
from dashboard_monitor.project.rules import Severity


class Trouble(StrEnum):
    RUN = "RUN"
    SILENCE = "SILENCE"
    LEDGER = "LEDGER"
    STATUS_TABLE = "STATUS_TABLE"


_ENDINGS = {
    Trouble.RUN: "a later run has ended with no crash.",
    Trouble.SILENCE: "a run has now ended.",
    Trouble.LEDGER: "the ledger can be read again.",
    Trouble.STATUS_TABLE: "the status table has been written, or the project no longer has one.",
}


def trouble(part: str, night: date, message: str, cause: str, severity: Severity = Severity.CRITICAL) -> Result:
    """`part` is a job's name, `silence`, `ledger` or `status table`."""
    series = Series(EntityKind.MONITOR.id(part))
    return Result(date=night, series=series, severity=severity, message=message, cause=cause, origins=(part,))


def open_troubles(outbox: Outbox, kind: Trouble) -> list[Incident]:
    with outbox.transaction(writes=False) as connection:
        return [each for each in spool.spooled(connection) if each.is_open and each.type == kind]


def report_troubles(
    project: Project, outbox: Outbox, kind: Trouble, found: Sequence[Result], night: date, now: datetime, links: Linker
) -> None:
    """`found` is all that there is of this kind, so any other is over. It needs no ledger."""
    with outbox.transaction() as connection:
        before = [each for each in spool.spooled(connection) if each.type == kind]
        night = max((each.date for each in found), default=night)
        rows = Lifecycle(_OwnWitness(kind), night, utc_now()).advance(before, found).incidents
        spool.put(connection, changed(before, rows))
        file_alerts(connection, project.routing, [Alert.of(row, links()) for row in rows], as_stored(now))


def record_troubles(project: Project, outbox: Outbox) -> None:
    """So that they can be seen and acknowledged like any other. If the ledger is out of reach, they wait."""
    with suppress(MonitorError):
        spool.hand_over(outbox, project_ledger(project))


@dataclass(frozen=True)
class _OwnWitness:
    WATCHER: ClassVar[Watcher] = Watcher.MONITOR
    kind: Trouble

    def symptom(self, failure: Result) -> Symptom:
        return Symptom(self.kind, failure.series)

    def is_news(self, failure: Result, incident: Incident) -> bool:
        return False

    def ending(self, symptom: Symptom) -> Ending:
        return Ending(EndingKind.RECOVERED, f"Recovered: {_ENDINGS[self.kind]}")

    def describe(self, incident: Incident, failures: Sequence[Result]) -> Incident:
        is_publish = failures[0].series.entity == EntityKind.MONITOR.id("publish")
        seen = {
            Trouble.RUN: "the last data that was published" if is_publish else "numbers left unchecked",
            Trouble.SILENCE: "numbers that may be stale, and that nothing has checked",
            Trouble.STATUS_TABLE: "banners that may be out of date",
        }
        return replace(
            incident, message=failures[0].message, cause=failures[0].cause, customers_see=seen.get(self.kind, "")
        )
