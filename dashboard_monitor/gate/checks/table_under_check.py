"""What a running check works with: the table's rows, its earlier nights, and a way to answer."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from itertools import chain

from dashboard_monitor.engines.interface import Column, Row
from dashboard_monitor.errors import QueryError
from dashboard_monitor.gate.baselines import Baseline
from dashboard_monitor.gate.checks.base import Check
from dashboard_monitor.gate.gate import Gate
from dashboard_monitor.model.observations import Observation, observations_of
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor.model.values import as_text, plain
from dashboard_monitor.project.hiding import MASK, Hidden, without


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
    _measured: dict[tuple[str | None, datetime], list[Observation]] = field(default_factory=dict)
    """They stand or fall by what the check made of them, even if an earlier night then fails its result."""
    _secrets: set[str] = field(default_factory=set)
    """The hidden values that its queries have returned, which `result` masks wherever a check has put them."""

    @property
    def now(self) -> datetime:
        """The night's clock."""
        return self.gate.project.settings.viewed_at(self.gate.night)

    def prepared(self, sql: str) -> str:
        """The SQL as it runs tonight."""
        return self.gate.prepare(sql, self.copies)[0]

    def query(self, sql: str) -> list[Row]:
        prepared, session = self.gate.prepare(sql, self.copies)
        rows = self.gate.warehouse.query(prepared, session)
        if rows and self._hidden.patterns:
            places = self._hidden.positions(prepared, lambda: [each.name for each in self.describe(sql)])
            self._secrets.update(text for row in rows for place in places for text in _spellings(row[place]))
        return rows

    def describe(self, sql: str) -> list[Column]:
        return self.gate.warehouse.describe(*self.gate.prepare(sql, self.copies))

    def hides(self, column: str) -> bool:
        """Its values must not be shown or recorded."""
        return self._hidden.covers(column)

    @property
    def _hidden(self) -> Hidden:
        return self.gate.project.settings.profile.hidden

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
        learning: bool = False,
    ) -> Result:
        """`sql` is the query to show, by default the check's own. `measured` is what later nights learn from."""
        outcome, shown = Outcome(outcome), sql or _sql_if_any(check)
        with suppress(QueryError):
            shown = self.prepared(shown)
        hidden = self._hidden.through(shown)
        is_secret = {name: hidden.covers(name) for row in sample for name in row}
        cells = (value for row in sample for name, value in row.items() if is_secret[name] or hidden.is_inside(value))
        secrets = {*self._secrets, *(text for value in cells for text in _spellings(value))}
        result = self.gate.result(
            self.name,
            version=self.version,
            rule=check.name,
            fingerprint=check.fingerprint,
            blocking=check.blocking,
            severity=check.severity,
            owner=check.owner,
            outcome=outcome,
            message=without(message, secrets),
            offending_rows=offending_rows,
            checked_rows=checked_rows,
            threshold=threshold,
            sample=tuple(
                {
                    name: MASK if is_secret[name] or hidden.is_inside(value) else plain(value)
                    for name, value in row.items()
                }
                for row in sample
            ),
            learning=learning,
            is_late=check.awaits_input and outcome is Outcome.FAILED,
            sql=shown,
        )
        sayable = {label: value for label, value in (measured or {}).items() if without(label, secrets) == label}
        self._measured[result.rule, result.found_at] = list(observations_of(result, sayable))
        return result

    def record(self, results: Sequence[Result]) -> None:
        """Put these results in the ledger, with what their checks measured."""
        measurements = (self._measured.get((each.rule, each.found_at), []) for each in results)
        self.gate.ledger.append_later([*chain(*measurements), *results])


def _spellings(value: object) -> set[str]:
    """The ways in which a message may write it."""
    if value is None or isinstance(value, bool) or value == MASK:
        return set()
    return {str(value), as_text(value) or "", *([f"{value:,}"] if isinstance(value, int | float | Decimal) else [])}


def _sql_if_any(check: Check) -> str:
    """The error being recorded may be that a project's own check cannot write its SQL."""
    with suppress(Exception):
        return str(check.sql)
    return ""
