"""What a running check works with: the table's rows, its earlier nights, and a way to answer."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from fnmatch import fnmatchcase
from itertools import chain

from dashboard_monitor.engines.interface import Column, Row
from dashboard_monitor.errors import QueryError
from dashboard_monitor.gate.baselines import Baseline
from dashboard_monitor.gate.checks.base import Check
from dashboard_monitor.gate.gate import Gate
from dashboard_monitor.model.observations import observations_of
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor.model.values import plain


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
    _measured: dict[tuple[str | None, datetime], Mapping[str, float | str]] = field(default_factory=dict)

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

    def result(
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
        measured: Mapping[str, float | str] | None = None,
    ) -> Result:
        """`sql` is the query to show, by default the check's own. `measured` is what later nights learn from."""
        outcome, shown = Outcome(outcome), sql or _sql_if_any(check)
        with suppress(QueryError):
            shown = self.prepared(shown)
        result = self.gate.result(
            self.name,
            version=self.version,
            rule=check.name,
            fingerprint=check.fingerprint,
            blocking=check.blocking,
            severity=check.severity,
            owner=check.owner,
            outcome=outcome,
            message=message,
            offending_rows=offending_rows,
            checked_rows=checked_rows,
            threshold=threshold,
            sample=tuple({name: plain(value) for name, value in row.items()} for row in sample),
            is_late=check.awaits_input and outcome is Outcome.FAILED,
            sql=shown,
        )
        self._measured[result.rule, result.found_at] = measured or {}
        return result

    def record(self, results: Sequence[Result]) -> None:
        """Put these results in the ledger, with what their checks measured."""
        measurements = (observations_of(each, self._measured.get((each.rule, each.found_at), {})) for each in results)
        self.gate.ledger.append([*chain(*measurements), *results])


def _sql_if_any(check: Check) -> str:
    """The error being recorded may be that a project's own check cannot write its SQL."""
    with suppress(Exception):
        return str(check.sql)
    return ""
