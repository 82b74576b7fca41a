"""The event. Its schema is published as docs/telemetry.schema.json, and a version only ever gains fields."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from dashboard_monitor.alerts.notices import one_line
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor.project.rules import Severity

Text = Annotated[str, BeforeValidator(lambda text: one_line(text, 2000))]
Number = Annotated[
    float | None, BeforeValidator(lambda value: value if value is None or math.isfinite(value) else None)
]


_AS_IN_THE_RESULT = ("slice", "outcome", "expected", "severity", "blocking", "suppressed", "incident", "message")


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

    def check(self, result: Result, stage: str, columns: Sequence[str] = (), tags: Sequence[str] = ()) -> Event:
        return self._event(
            result,
            tags,
            kind="check",
            stage=stage,
            entity=result.table or result.dashboard,
            field=", ".join(columns) or None,
            value=result.checked_rows if result.offending_rows is None else result.offending_rows,
            threshold=result.threshold,
            owner=result.owner,
        )

    def flag(self, flag: Result, owner: str | None) -> Event:
        place = (flag.page, flag.widget, flag.parameter_set) if flag.widget else (flag.dataset,)
        bounds = [f"{sign} {bound:.10g}" for sign, bound in ((">=", flag.low), ("<=", flag.high)) if bound is not None]
        return self._event(
            flag,
            flag.tags,
            kind="flag",
            stage="dashboard",
            entity="/".join(filter(None, [flag.dashboard, *place])) or self.name,
            field=flag.column or flag.slice_column,
            value=flag.value,
            threshold=" and ".join(bounds) or None,
            owner=owner,
        )

    def _event(self, result: Result, tags: Sequence[str], **facts: Any) -> Event:
        identity = self.name, result.found_at, result.date, result.series, result.rule, result.message, result.value
        return Event(
            id=hashlib.sha256(ascii(identity).encode()).hexdigest()[:32],
            time=result.found_at.replace(tzinfo=UTC),
            night=result.date,
            pipeline=self.name,
            rule=result.rule or str(result.type),
            tags=(*self.tags, *tags),
            **{name: getattr(result, name) for name in _AS_IN_THE_RESULT},
            **facts,
        )
