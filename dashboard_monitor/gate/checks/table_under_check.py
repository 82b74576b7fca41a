"""What a running check works with: the table's rows, its earlier nights, and a way to answer."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from fnmatch import fnmatchcase

from dashboard_monitor.engines.interface import Column, Row
from dashboard_monitor.errors import QueryError
from dashboard_monitor.gate.baselines import Baseline
from dashboard_monitor.gate.checks.base import Check
from dashboard_monitor.gate.state import Gate
from dashboard_monitor.ledger.records.base import Outcome, utc_now
from dashboard_monitor.ledger.records.gating import Verdict


def outcome_of(passed: bool) -> Outcome:
    return Outcome.PASSED if passed else Outcome.FAILED


@dataclass(frozen=True)
class TableUnderCheck:
    gate: Gate
    name: str
    copies: Mapping[str, str]
    """The staged copies that stand for it and for the rest of its group."""
    version: str | None = None
    scanned: Mapping[str, int] = field(default_factory=dict)
    """What the shared scan found, by aggregate. It is empty if that scan failed."""

    @property
    def now(self) -> datetime:
        """The night's clock."""
        return self.gate.project.settings.viewed_at(self.gate.night)

    def prepared(self, sql: str) -> str:
        """The SQL as it runs tonight."""
        return self.gate.prepare(sql, self.copies)[0]

    def query(self, sql: str) -> list[Row]:
        return self.gate.warehouse.query(*self.gate.prepare(sql, self.copies))

    def describe(self, sql: str) -> list[Column]:
        return self.gate.warehouse.describe(*self.gate.prepare(sql, self.copies))

    def hides(self, column: str) -> bool:
        """Its values must not be shown or recorded."""
        return any(fnmatchcase(column.lower(), each.lower()) for each in self.gate.project.settings.profile.hide_values)

    def baseline(self, check: Check) -> Baseline:
        return Baseline(self.gate.ledger, self.gate.night, self.name, check.name, check.blocking)

    def verdict(
        self,
        check: Check,
        outcome: Outcome,
        message: str,
        *,
        sql: str | None = None,
        offending_rows: int | None = None,
        checked_rows: int | None = None,
        threshold: str | None = None,
        sample: Sequence[Mapping[str, object]] = (),
        measured: Mapping[str, object] | None = None,
    ) -> Verdict:
        """`sql` is the query to show, by default the check's own. `measured` is what later nights learn from."""
        outcome, shown = Outcome(outcome), sql or _sql_if_any(check)
        with suppress(QueryError):
            shown = self.prepared(shown)
        return Verdict(
            date=self.gate.night,
            table=self.name,
            version=self.version,
            check=check.name,
            definition=check.fingerprint,
            blocking=check.blocking,
            severity=check.severity,
            owner=check.owner,
            outcome=outcome,
            message=message,
            offending_rows=offending_rows,
            checked_rows=checked_rows,
            threshold=threshold,
            sample=json.dumps(sample, default=str),
            measured=json.dumps(measured) if measured else None,
            is_late=check.awaits_input and outcome is Outcome.FAILED,
            sql=shown,
            checked_at=utc_now(),
        )


def _sql_if_any(check: Check) -> str:
    """The error being recorded may be that a project's own check cannot write its SQL."""
    with suppress(Exception):
        return str(check.sql)
    return ""
