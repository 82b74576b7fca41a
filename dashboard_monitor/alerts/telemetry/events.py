"""The event. Its schema is published as docs/telemetry.schema.json, and a version only ever gains fields."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from dashboard_monitor.alerts.notices import one_line
from dashboard_monitor.ledger.records.base import Outcome
from dashboard_monitor.ledger.records.gating import DashboardVerdict, Verdict
from dashboard_monitor.ledger.records.monitoring import Flag
from dashboard_monitor.project.rules import FlagType, Severity

Text = Annotated[str, BeforeValidator(lambda text: one_line(text, 2000))]
Number = Annotated[
    float | None, BeforeValidator(lambda value: value if value is None or math.isfinite(value) else None)
]


class Event(BaseModel):
    """One check result or flag from dashboard-monitor."""

    model_config = ConfigDict(frozen=True, json_schema_serialization_defaults_required=True)

    schema_version: Literal[1] = 1
    id: str = Field(description="Unique to this evaluation.")
    time: datetime = Field(description="When it was evaluated, in UTC.")
    night: date = Field(description="The day being closed.")
    kind: Literal["check", "flag"]
    pipeline: Text = Field(description="The project's name.")
    stage: Literal["bronze", "silver", "gold", "dashboard", "last_mile"]
    rule: Text = Field(description="The check's or rule's name, or the flag's type where no rule raised it.")
    entity: Text = Field(description="A table, dashboard, dashboard/page/widget or dashboard/dataset.")
    field: Text | None = Field(None, description="The columns checked, the column profiled, or the slice column.")
    slice: Text | None = None
    outcome: Outcome
    value: Number = Field(None, description="A flag's value, or a check's count of offenders or else of rows.")
    expected: Number = None
    threshold: Text | None = Field(None, description="What would have passed, in words.")
    severity: Severity
    blocking: bool = False
    suppressed: bool = False
    incident: str | None = None
    owner: Text | None = None
    message: Text
    tags: tuple[Text, ...] = ()


@dataclass(frozen=True)
class Pipeline:
    """Turns the ledger's records into one project's events."""

    name: str
    tags: Sequence[str]

    def check(self, verdict: Verdict, layer: str, columns: Sequence[str], tags: Sequence[str]) -> Event:
        return self._event(
            verdict,
            verdict.checked_at,
            tags,
            stage=layer,
            rule=verdict.check,
            entity=verdict.table,
            field=", ".join(columns) or None,
            outcome=verdict.outcome,
            value=verdict.checked_rows if verdict.offending_rows is None else verdict.offending_rows,
            threshold=verdict.threshold,
            severity=verdict.severity,
            blocking=verdict.blocking,
            owner=verdict.owner,
        )

    def last_mile(self, verdict: DashboardVerdict) -> Event:
        return self._event(
            verdict,
            verdict.checked_at,
            (),
            stage="last_mile",
            rule=verdict.check,
            entity=verdict.dashboard,
            outcome=verdict.outcome,
            severity=Severity.HIGH,
            owner=verdict.owner,
        )

    def flag(self, flag: Flag, raised_at: datetime, owner: str | None) -> Event:
        place = (flag.page, flag.widget, flag.parameter_set) if flag.widget else (flag.dataset,)
        bounds = [f"{sign} {bound:.10g}" for sign, bound in ((">=", flag.low), ("<=", flag.high)) if bound is not None]
        return self._event(
            flag,
            raised_at,
            flag_tags(flag),
            stage="dashboard",
            rule=flag.rule or flag.type,
            entity="/".join(filter(None, [flag.dashboard, *place])) or self.name,
            field=flag.column or flag.slice_column,
            slice=flag.slice,
            outcome=Outcome.ERROR if flag.type is FlagType.FAILURE else Outcome.FAILED,
            value=flag.value,
            expected=flag.expected,
            threshold=" and ".join(bounds) or None,
            severity=flag.severity,
            blocking=flag.blocking,
            suppressed=flag.suppressed,
            incident=flag.incident,
            owner=owner,
        )

    def _event(
        self, record: Verdict | DashboardVerdict | Flag, at: datetime, tags: Sequence[str], **facts: Any
    ) -> Event:
        return Event(
            id=hashlib.sha256(ascii((self.name, at, record)).encode()).hexdigest()[:32],
            time=at.replace(tzinfo=UTC),
            night=record.date,
            kind="flag" if isinstance(record, Flag) else "check",
            pipeline=self.name,
            message=record.message,
            tags=(*self.tags, *tags),
            **facts,
        )


def flag_tags(flag: Flag) -> tuple[str, ...]:
    named = {"type": flag.type, "rule": flag.rule, "metric": flag.metric}
    return tuple(f"{name}:{value}" for name, value in named.items() if value)
