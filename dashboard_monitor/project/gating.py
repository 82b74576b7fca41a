"""The settings of the gate."""

import re
from datetime import time, timedelta
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from dashboard_monitor.project.tables import Duration, Table, TableName
from dashboard_monitor.project.yaml_files import Strict


def _time_of_day(given: object) -> time:
    if not (found := re.fullmatch(r"(\d\d?):(\d\d)", str(given))):
        raise ValueError(f"{given!r} is not a time of day such as 07:00")
    return time(int(found[1]), int(found[2]))


TimeOfDay = Annotated[time, BeforeValidator(_time_of_day)]


class ServiceLevel(Strict):
    owner: str | None = None
    sla: TimeOfDay | None = None
    """When the dashboard must show the night that has just closed."""


class Replay(Strict):
    every: Duration = timedelta(minutes=30)
    until: TimeOfDay | None = None
    """By default, twelve hours after the night's run is due."""


class Refreshes(Strict):
    """Rows of `dashboard` and `refreshed_at`, and optionally `succeeded`."""

    table: TableName | None = None
    sql: str | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.table is None) == (self.sql is None):
            raise ValueError("give either table or sql")
        return self


class Gating(Strict):
    tables: dict[TableName, Table] = {}
    staging_schema: str = Field("dashboard_monitor_staging", pattern=r"^([a-z0-9_-]+\.)?[a-z0-9_-]+$")
    service_levels: dict[str, ServiceLevel] = {}
    """By dashboard."""
    replay: Replay = Replay()
    daily_checks_at: TimeOfDay = time(12)
    refreshes: Refreshes | None = None

    def owner_of(self, dashboard: str | None) -> str | None:
        return self.service_levels.get(dashboard or "", ServiceLevel()).owner

    @field_validator("tables", mode="before")
    @classmethod
    def _tables_are_distinct(cls, given: object) -> object:
        if not isinstance(given, dict):
            return given
        if len({str(name).lower() for name in given}) < len(given):
            raise ValueError("two tables differ only in letter case")
        return {name: table or {} for name, table in given.items()}
