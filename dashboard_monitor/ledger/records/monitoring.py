"""What the collectors and detectors record."""

import datetime as dt
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from dashboard_monitor.ledger.records.base import Nightly, Outcome, Record
from dashboard_monitor.project.rules import FlagType, Severity, Watch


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
    fingerprint: str | None = None
    """Changes only with an edit that could change the value."""
    anatomy: str | None = None
    """JSON: the definition's expression, filters and parameters."""
    encoding: str | None = None
    """JSON: how the tile formats a number."""
    form: str = "other"
    """Whether it is a count, a sum, a ratio, a percent or other."""
    weight: float | None = None
    """How much is behind the value: its denominator, or else its rows."""
    first_day: dt.date | None = None
    last_day: dt.date | None = None
    """The days that it covers, as far as they are known."""
    other_terms: str | None = None
    """What else confines it in time."""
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
    weight: float | None = None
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
    metric: str | None = None
    """The governed metric that the tile shows."""
    watch: Watch | None = None
    value: float | None = None
    expected: float | None = None
    previous: float | None = None
    """The value on the last night that counted as evidence."""
    low: float | None = None
    high: float | None = None
    """What the rule would have let pass."""
    display: str | None = None
    expected_display: str | None = None
    """`value` and `expected` in the tile's format."""
    learning: bool = False
    """The series has too little history for a band, so a wide threshold stood in."""
    suppressed: bool = False
    suppression: str | None = None
    """The name of the suppression that matched."""
    incident: str | None = None
    blocking: bool = False
    """It breaks a rule that was promoted to hold gold."""
    message: str
    cause: str
    sql: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Learning(Nightly):
    """A tile, a dataset or a new slice that has too little history for a band."""

    TABLE = "learning_series"
    dashboard: str
    page: str | None = None
    widget: str | None = None
    parameter_set: str | None = None
    dataset: str | None = None
    slice_column: str | None = None
    slice: str | None = None
    name: str
    nights: int
    nights_needed: int


class IncidentState(StrEnum):
    OPENED = "opened"
    CONTINUING = "continuing"
    ACKNOWLEDGED = "acknowledged"
    RESOLVED = "resolved"


@dataclass(frozen=True, slots=True, kw_only=True)
class Incident(Nightly):
    """An incident as it stood on one night. It has a row for every night from its opening to its resolution."""

    TABLE = "incidents"
    id: str
    state: IncidentState
    opened: dt.date
    severity: Severity
    type: FlagType
    dashboard: str | None
    message: str
    cause: str
    """The type, dashboard, message and cause are those of the flag that tells most."""
    flags: int
    subjects: str
    """JSON: the tiles, datasets and columns that it is about."""
    evaluated: bool = True
    """False when it stays open only because its subjects could not be judged."""
    observed: bool
    """False for a backfilled night, of which nobody is told."""

    @property
    def is_open(self) -> bool:
        return self.state is not IncidentState.RESOLVED

    def is_covered_by(self, acknowledged: Mapping[str, Severity]) -> bool:
        return self.id in acknowledged and acknowledged[self.id].rank >= self.severity.rank


@dataclass(frozen=True, slots=True, kw_only=True)
class Acknowledgement(Record):
    TABLE = "incident_acknowledgements"
    incident: str
    severity: Severity
    """It lapses if the incident gets worse than this."""
    author: str
    reason: str
    made_at: dt.datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class Acceptance(Record):
    """A deliberate change to a tile or, where there is no widget, to a dataset."""

    TABLE = "accepted_changes"
    dashboard: str
    page: str | None = None
    widget: str | None = None
    dataset: str | None = None
    since: dt.date
    """The baseline restarts on this night."""
    author: str
    reason: str
    made_at: dt.datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class Version(Record):
    name: str
    version: int
    definition: str | None
    """JSON. None marks a deletion."""
    author: str
    changed_at: dt.datetime
    withdrawn: bool = False
    """Cancels the row that it otherwise repeats, which lost a race with another edit."""


@dataclass(frozen=True, slots=True, kw_only=True)
class RuleVersion(Version):
    TABLE = "alert_rules"


@dataclass(frozen=True, slots=True, kw_only=True)
class SuppressionVersion(Version):
    TABLE = "alert_suppressions"


TABLES: tuple[type[Record], ...] = (
    *(KpiSnapshot, SliceSnapshot, ProfileMetric, StageRun, Failure),
    *(Flag, Learning, Incident, Acknowledgement, Acceptance, RuleVersion, SuppressionVersion),
)
