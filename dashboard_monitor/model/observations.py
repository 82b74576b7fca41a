"""An observation is a series' value for a period, as it was seen at an instant."""

import datetime as dt
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from dashboard_monitor.model.definitions import Definition, Form
from dashboard_monitor.model.formats import display
from dashboard_monitor.model.periods import UNKNOWN_PERIOD, Grain, Period
from dashboard_monitor.model.records import Record
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Stage
from dashboard_monitor.model.series import Dimensions, Series, slice_name
from dashboard_monitor.model.values import Plain

ARBITRARY = "it shows one of several rows that have no order, so its dataset needs an ORDER BY that leaves no tie"
"""Why no rule can judge a tile."""


class Standing(StrEnum):
    """How a value was come by."""

    OBSERVED = "observed"
    RECONSTRUCTED = "reconstructed"
    UNDATED = "undated"
    """Reconstructed from rows that do not end at the clock, so it is the backfill day's value."""
    HELD = "held"
    """Computed over a table that the gate was holding, or over rows that failed the check that measured them."""

    @property
    def is_evidence(self) -> bool:
        return self in (Standing.OBSERVED, Standing.RECONSTRUCTED)


@dataclass(frozen=True, slots=True, kw_only=True)
class Observation(Record):
    """Running a night again adds observations, which supersede the earlier ones and do not replace them."""

    TABLE = "observations"
    STAMP = "seen_at"
    date: dt.date
    """The night that was being closed."""
    stage: Stage
    seen_at: dt.datetime
    series: Series
    period: Period = UNKNOWN_PERIOD
    definition: Definition
    sql_dates: tuple[str, ...] = ()
    """What the clock put into the definition's SQL that night."""
    standing: Standing
    status: str = "ok"
    message: str | None = None
    """Why it could not be computed or, for a slice, why its column does not reconcile."""
    value: float | None = None
    text: str | None = None
    """A value that is not a finite number, or the label of a profile's metric."""
    parts: dict[str, Plain] = field(default_factory=dict, hash=False)
    """Each aggregate that the value is made of, by its SQL."""
    weight: float | None = None
    """How much is behind the value: its denominator, or else its rows."""
    display: str | None = None
    target: str | None = None
    period_shown: str | None = None
    """The period that a tile over several picked, or its label on a chart's axis."""
    is_arbitrary: bool = False
    """Another row could as well have been shown."""
    is_other: bool = False
    """All the slices beyond the cap, together."""
    reconciliation: str | None = None
    grain: Grain | None = None
    """Of a chart over time."""
    omits_marks: bool = False
    """A chart that is a top-N, or was truncated. A mark that it lacks may still have rows."""

    @property
    def is_evidence(self) -> bool:
        """Whether it may raise a flag, end an incident or teach a baseline."""
        return self.status == "ok" and self.standing.is_evidence and not self.is_arbitrary

    @property
    def is_of_a_period(self) -> bool:
        """One of the periods of a chart over time."""
        return self.grain is not None and self.period_shown is not None

    @property
    def place_on_axis(self) -> Dimensions:
        anatomy = self.definition.anatomy
        return ((anatomy.groups[0], self.period_shown),) if anatomy and self.is_of_a_period else ()

    @property
    def is_judged(self) -> bool:
        """A chart over time is judged by its periods, and not by their total."""
        return self.grain is None or self.is_of_a_period

    @property
    def sql(self) -> str | None:
        return self.definition.sql(self.sql_dates)

    @property
    def dashboard(self) -> str:
        return self.definition.dashboard or ""

    @property
    def page(self) -> str:
        return self.definition.page or ""

    @property
    def page_label(self) -> str:
        return self.definition.page_title or self.page

    @property
    def widget(self) -> str:
        return self.definition.widget or ""

    @property
    def title(self) -> str:
        return self.definition.title or ""

    @property
    def name(self) -> str:
        """Its title, with its measure where there is a choice, and its context unless that is the default."""
        return self.series.context.label(": ".join(filter(None, [self.title, self.definition.measure])))

    def name_of(self, series: Series) -> str:
        """Of its own series, or of one of its slices."""
        name = self.name
        if self.is_of_a_period and self.grain is not Grain.DAY:
            name += f" for the {self.grain} so far"
        if series.dimensions:
            return f"{name} for {series.column} {slice_name(series.member)}"
        groups = self.definition.anatomy.groups if self.definition.anatomy else []
        return f"{name} overall" if len(groups) > self.is_of_a_period else name

    def show_exactly(self, value: float | None) -> str:
        """A value that it really had, and no estimate."""
        return display(value, self.definition.format)

    def show(self, value: float | None) -> str:
        """Any number in this one's format. What is expected of a whole number is whole too."""
        form = self.definition.form
        is_whole = form.adds_up and (self.value or 0) % 1 == 0
        if value is not None and is_whole and (form is Form.COUNT or abs(value) >= 100):
            value = round(value)
        return display(value, self.definition.format)


def observations_of(result: Result, measured: Mapping[str, float | str]) -> Iterator[Observation]:
    """What a check measured of its table, by name. Each measure of each check is a series."""
    for name, value in measured.items():
        yield Observation(
            date=result.date,
            stage=Stage.GATE,
            seen_at=result.found_at,
            series=result.series._replace(measure=name).at("check", result.rule),
            definition=Definition(tables=(result.table or "",)),
            standing=Standing.HELD if result.tripped else Standing.OBSERVED,
            value=None if isinstance(value, str) else value,
            text=value if isinstance(value, str) else None,
        )
