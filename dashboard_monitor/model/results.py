"""A result is what one rule or check found about one subject. A flag is a failed result about a dashboard."""

import datetime as dt
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from typing import Any

from dashboard_monitor.model.definitions import Place
from dashboard_monitor.model.extents import Extent
from dashboard_monitor.model.incidents import Ending
from dashboard_monitor.model.periods import Grain, Period
from dashboard_monitor.model.records import Record, utc_now
from dashboard_monitor.model.runs import TRIPPED, Outcome, Stage
from dashboard_monitor.model.series import Series
from dashboard_monitor.model.values import Plain
from dashboard_monitor.project.rules import FlagType, Severity, Watch

ROLLED_BACK = "rolled_back"
"""In place of a check's name, for rows that someone took back."""
BUILD = "table_build"
"""In place of a check's name, for whether a table could be built or loaded."""
LATE_ROWS = "late_rows"
"""In place of a check's name, for the rows that an incremental table's window left out."""

Sample = tuple[dict[str, Plain], ...]
"""A few rows, each by column."""
Segment = dict[str, str | None]
"""The rows that have these values, as text, in these columns."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Subject(Place):
    """What a result is about, under the names that the scope of a rule or a suppression can give."""

    series: Series
    """For something that is no one number, such as a table or a dashboard, this has only its entity."""
    type: FlagType | None = None
    watch: Watch | None = None
    table: str | None = None
    metric: str | None = None
    """The governed metric that the tile shows."""
    column: str | None = None
    slice_column: str | None = None
    slice: str | None = None
    period: dt.date | None = None
    """The first day of the one period that it is about."""
    name: str | None = None
    """The series, in words."""
    reads: tuple[str, ...] = ()
    """The columns that it is made of, with `*` if it grows with the number of rows."""

    @property
    def parameter_set(self) -> str | None:
        return self.series.context.parameter_set

    @property
    def viewer(self) -> str | None:
        return self.series.context.viewer

    @property
    def has_slice(self) -> bool:
        """`slice` is None for the slice of rows with no value too."""
        return self.type is FlagType.SLICE_DEVIATION or self.watch is Watch.CATEGORY_MIX

    def result(self, **found: Any) -> "Result":
        return Result(**{each.name: getattr(self, each.name) for each in fields(Subject)} | found)


@dataclass(frozen=True, slots=True, kw_only=True)
class Breach:
    """Why a blocking rule held a table, as data. A row of the tile gate's sample tells it in words."""

    rule: str
    night: dt.date
    """The one whose rows were at fault."""
    subject: Subject
    """One that comes from format 1 has only names."""
    was_evaluated: bool = True
    """If not, the rule held the table because it could not tell."""
    row: int = 0
    """Its place in the sample."""

    # What the widget or the dataset showed.
    period: Period | None = None
    grain: Grain | None = None
    formula: str | None = None
    fingerprint: str | None = None


@dataclass(frozen=True, slots=True, kw_only=True)
class Result(Subject):
    TABLE = "results"
    STAMP = "found_at"
    date: dt.date
    stage: Stage = Stage.FLAGS
    found_at: dt.datetime = field(default_factory=utc_now)
    rule: str | None = None
    """The name of the rule or the check."""
    outcome: Outcome = Outcome.FAILED
    severity: Severity = Severity.HIGH
    blocking: bool = False
    blocked_by: tuple[str, ...] = field(default=(), repr=False, compare=False, metadata={"is_stored": False})
    """Each blocking rule that a flag broke, as `rule` is only the most severe. The ledger does not keep this."""
    owner: str | None = None
    message: str
    cause: str = ""
    sql: str | None = None

    # The evidence of a rule.
    value: float | None = None
    expected: float | None = None
    previous: float | None = None
    """The value on the last night that counted as evidence."""
    low: float | None = None
    high: float | None = None
    """What the rule would have let pass."""
    display: str | None = None
    expected_display: str | None = None
    drivers: tuple[Segment, ...] | None = field(default=None, hash=False)
    """The segments that hold the move, largest first."""
    learning: bool = False
    """The series has too little history for a band, so a wide threshold stood in.

    For a check, that it was not evaluated because it has too little history.
    """

    # Where it stands in a run of nights on which its series was wrong.
    since: dt.date | None = None
    """The first of those nights. For a second look, the night that it looked at.

    For a check, the first earlier night that it found at fault or could not judge.
    """
    baseline: float | None = None
    """What the series should have shown, which later nights learn from in place of its value."""
    steady_nights: int = 0
    """For how many nights it has been wrong by about as much."""
    ending: Ending | None = None
    """For a pass that is no recovery, what it is."""
    extent: Extent | None = None
    """The rows that it is about, if it is of an observed night and its days are followed."""

    # The evidence of a check.
    version: str | None = None
    """A fingerprint of the rows that it saw. For an edit or a changed column, what there was before."""
    fingerprint: str | None = None
    """Of the check or rule itself, so that a pass does not outlive an edit."""
    offending_rows: int | None = None
    offenders: str | None = None
    """A fingerprint of them all, by which a later night knows that they were released."""
    checked_rows: int | None = None
    threshold: str | None = None
    sample: Sample = field(default=(), hash=False)
    breaches: tuple[Breach, ...] = field(default=(), hash=False)
    """For the tile gate, what blocking rules held the table for."""
    is_late: bool = False
    """The input has not arrived, so the night is worth another try."""

    # What became of it.
    quarantined_in: str | None = None
    """The table that took the offending rows, if they were set aside and the rest went on."""
    suppression: str | None = None
    origins: tuple[str, ...] = ()
    """Failed results that share an origin share an incident."""
    incident: str | None = None

    @property
    def suppressed(self) -> bool:
        return self.suppression is not None

    @property
    def blocking_rules(self) -> tuple[str, ...]:
        """Those on whose account a flag holds gold."""
        return (self.blocked_by or (self.rule or "",)) if self.blocking else ()

    @property
    def tripped(self) -> bool:
        return self.outcome in TRIPPED

    @property
    def shuts_gate(self) -> bool:
        return self.blocking and self.tripped and self.quarantined_in is None

    @property
    def is_failure(self) -> bool:
        """More than a warning."""
        return self.outcome is Outcome.ERROR or (self.blocking and self.tripped)

    @property
    def check_origin(self) -> str:
        """Of a check that warns, and of the flags that it may have caused."""
        return f"check {self.table} {self.rule}"

    @property
    def headline(self) -> str:
        """The message, with where it was found."""
        if self.stage is Stage.LAST_MILE:
            return f"{self.rule} on {self.dashboard}: {self.message}"
        if self.stage is Stage.GATE and self.rule not in (None, ROLLED_BACK, BUILD):
            verb = "could not run" if self.outcome is Outcome.ERROR else "failed" if self.blocking else "warns"
            return f"{self.rule} on {self.table} {verb}: {self.message}"
        return f"{self.dashboard}: {self.message}" if self.dashboard else self.message

    @property
    def tags(self) -> tuple[str, ...]:
        """What a route can pick a flag by."""
        named = {"type": self.type, "rule": self.rule, "metric": self.metric}
        return tuple(f"{name}:{value}" for name, value in named.items() if value)


def worst_first(flags: Iterable[Result]) -> list[Result]:
    types = [*FlagType, None]
    return sorted(flags, key=lambda f: (f.date, -f.severity.rank, types.index(f.type), f.dashboard or "", f.message))


@dataclass(frozen=True, slots=True, kw_only=True)
class Learning(Record):
    """A tile, a dataset or a new slice that has too little history for a band."""

    TABLE = "learning_series"
    date: dt.date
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
