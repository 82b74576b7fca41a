"""What the collectors and detectors record."""

import datetime as dt
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from dashboard_monitor.ledger.records.base import Nightly, Outcome, Record
from dashboard_monitor.project.rules import FlagType, Severity


class Standing(StrEnum):
    """How a night's value was come by."""

    OBSERVED = "observed"
    RECONSTRUCTED = "reconstructed"
    UNDATED = "undated"
    """Reconstructed from rows that do not end at the clock, so it is the backfill day's value."""
    HELD = "held"
    """Computed over a table that the gate was holding."""

    @property
    def is_evidence(self) -> bool:
        """Whether it may raise a flag or serve as a baseline."""
        return self in (Standing.OBSERVED, Standing.RECONSTRUCTED)


class Stage(StrEnum):
    """The steps of the monitor job, each named for the table that it writes."""

    PROFILES = "profile_metrics"
    KPIS = "dashboard_kpi_snapshot"
    SLICES = "kpi_slice_snapshot"
    FLAGS = "monitoring_flags"


COLLECTORS = (Stage.PROFILES, Stage.KPIS, Stage.SLICES)


class TileKey(NamedTuple):
    dashboard: str
    page: str
    widget: str
    parameter_set: str | None


@dataclass(frozen=True, slots=True, kw_only=True)
class OfTile(Nightly):
    dashboard: str
    page: str
    widget: str
    parameter_set: str | None = None
    title: str
    dataset: str | None
    standing: Standing

    @property
    def tile(self) -> TileKey:
        return TileKey(self.dashboard, self.page, self.widget, self.parameter_set)


@dataclass(frozen=True, slots=True, kw_only=True)
class KpiSnapshot(OfTile):
    TABLE = Stage.KPIS.value
    status: str
    message: str | None = None
    value: float | None = None
    text: str | None = None
    """A value that is not a finite number."""
    display: str | None = None
    target: str | None = None
    period: str | None = None
    parts: str = "{}"
    """JSON: each aggregate that the value is made of, by its SQL."""
    tables: str = "[]"
    """JSON: the tables that the dataset reads."""
    sql: str | None = None
    definition: str | None = None
    """`sql` with its clock unset: the same on every night until someone edits the dashboard."""
    is_arbitrary: bool = False
    depends_on_viewer: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class SliceSnapshot(OfTile):
    TABLE = Stage.SLICES.value
    slice_column: str
    slice: str | None
    is_other: bool = False
    value: float | None = None
    text: str | None = None
    parts: str = "{}"
    reconciliation: str
    reason: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class ProfileMetric(Nightly):
    TABLE = Stage.PROFILES.value
    dashboard: str
    dataset: str
    scope: str
    column: str | None
    metric: str
    value: float | None
    label: str | None = None
    standing: Standing


@dataclass(frozen=True, slots=True, kw_only=True)
class StageRun(Nightly):
    """Proof that a stage ran for a night: FAILED if some items did, ERROR if it could not run at all."""

    TABLE = "stage_runs"
    stage: Stage
    outcome: Outcome
    observed: bool
    """The stage's rows were taken on the night itself, and no backfill may replace them."""
    finished_at: dt.datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class Failure(Nightly):
    TABLE = "stage_failures"
    stage: Stage
    message: str
    unsupported: bool = False
    dashboard: str | None = None
    page: str | None = None
    widget: str | None = None
    parameter_set: str | None = None
    title: str | None = None
    dataset: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Flag(Nightly):
    TABLE = Stage.FLAGS.value
    type: FlagType
    severity: Severity
    rule: str | None = None
    dashboard: str | None = None
    page: str | None = None
    widget: str | None = None
    parameter_set: str | None = None
    title: str | None = None
    dataset: str | None = None
    column: str | None = None
    slice_column: str | None = None
    slice: str | None = None
    value: float | None = None
    expected: float | None = None
    suppressed: bool = False
    blocking: bool = False
    """It breaks a rule that was promoted to hold gold."""
    message: str
    cause: str
    sql: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class RuleVersion(Record):
    TABLE = "alert_rules"
    name: str
    version: int
    definition: str | None
    """JSON. None marks the rule as deleted."""
    author: str
    changed_at: dt.datetime


TABLES: tuple[type[Record], ...] = (KpiSnapshot, SliceSnapshot, ProfileMetric, StageRun, Failure, Flag, RuleVersion)
