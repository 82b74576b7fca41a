"""The shape of `rules/alert_rules.yaml`, and of a suppression."""

import datetime as dt
import hashlib
from collections import Counter
from collections.abc import Collection
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from dashboard_monitor.project.calendars import WEEKDAYS, WorkingDays, places
from dashboard_monitor.project.yaml_files import BUILT_IN_RULES, Strict, invalid, read_yaml, suggest

RULES_FILE = "alert_rules.yaml"
FALSE_ALERTS_A_MONTH = 1.0
"""For each dashboard, unless the project says otherwise."""

Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]


class FlagType(StrEnum):
    CONSISTENCY = "CONSISTENCY"
    ANOMALY = "ANOMALY"
    SLICE_DEVIATION = "SLICE_DEVIATION"
    DRIFT = "DRIFT"
    RESTATEMENT = "RESTATEMENT"
    FAILURE = "FAILURE"
    """Something could not be computed. No rule can switch this off."""
    DRAFT = "DRAFT"
    """A dashboard has an edit that its viewers do not see yet. It is only ever for information."""


class Severity(StrEnum):
    INFO = "info"
    HIGH = "high"
    CRITICAL = "critical"

    @property
    def rank(self) -> int:
        return list(Severity).index(self)


class Watch(StrEnum):
    """What a DRIFT rule looks at."""

    ROW_COUNT = "row_count"
    NULL_RATE = "null_rate"
    MEAN = "mean"
    SKEWNESS = "skewness"
    CATEGORY_MIX = "category_mix"
    DUPLICATES = "duplicates"
    COLUMNS = "columns"
    PROFILE_ALERTS = "profile_alerts"
    DEFINITION = "definition"

    @property
    def is_event(self) -> bool:
        """It happens or it does not, so there is no size to put a limit on."""
        return self in (Watch.COLUMNS, Watch.PROFILE_ALERTS, Watch.DEFINITION)

    @property
    def is_in_points(self) -> bool:
        """Its moves are measured as differences, not as percentages of the value."""
        return self in (Watch.NULL_RATE, Watch.CATEGORY_MIX, Watch.SKEWNESS, Watch.DUPLICATES)


class Scope(Strict):
    """Every key that is given must match. Letter case is ignored."""

    dashboard: Text | None = None
    page: Text | None = None
    widget: Text | None = None
    """A widget's name or its title."""
    metric: Text | None = None
    """A governed metric's name."""
    viewer: Text | None = None
    dataset: Text | None = None
    column: Text | None = None
    """A profiled column, or the column that a slice is a value of."""
    slice: str | None = None
    """`(null)` names the slice of rows that have no value."""

    @property
    def in_words(self) -> str:
        return ", ".join(f"{key}: {value}" for key, value in self if value is not None)


class Band(Strict):
    method: Literal["robust", "plain"] = "robust"
    """`plain` is the mean and standard deviation of the 14 nights before, with no rhythm and no stand-in."""
    width: float = Field(3.5, gt=0)
    """In standard deviations of the series' own past surprises. The dashboard's budget of false alerts may widen it."""
    min_percent: float = Field(4, ge=0)
    min_absolute: float = Field(0, ge=0)
    while_learning: float = Field(40, gt=0)
    """The threshold that stands in until there is enough history."""


class Rule(Strict):
    name: Text
    type: FlagType
    severity: Severity = Severity.HIGH
    enabled: bool = True
    blocking: bool = False
    scope: Scope = Scope()
    overrides: tuple[str, ...] = ()
    """The rules that do not apply wherever this one does. They must be of its type, and have its watch."""
    watch: Watch | None = None
    threshold: float | None = Field(None, ge=0)
    """Percent of the expected value; for null rate, category mix and skewness, the difference."""
    band: Band | None = None
    direction: Literal["either", "down", "up"] = "either"
    """Which moves break a threshold or a band."""
    min: float | None = None
    max: float | None = None
    settles_after: int | None = Field(None, ge=0)
    """For how many days after a period ends it may still change. Without it, that is learned."""

    @property
    def kind(self) -> str:
        """Rules of one kind judge the same series."""
        return f"{self.type} ({self.watch})" if self.watch else self.type

    @property
    def is_range(self) -> bool:
        return self.min is not None or self.max is not None

    @property
    def fingerprint(self) -> str:
        """Changes only with an edit to its limits."""
        keys = {"name", "threshold", "band", "direction", "min", "max", "settles_after"}
        limits = self.model_dump_json(include=keys, exclude_defaults=True)
        return hashlib.sha256(limits.encode()).hexdigest()[:16]

    def raised(self, fingerprint: str | None) -> bool:
        """Whether a flag came from these limits. One of format 1 does not say, and is taken to have."""
        return fingerprint in (None, self.fingerprint)

    @model_validator(mode="before")
    @classmethod
    def _drift_watches_nulls_by_default(cls, given: Any) -> Any:
        is_vague = isinstance(given, dict) and given.get("type") == FlagType.DRIFT and given.get("watch") is None
        return given | {"watch": Watch.NULL_RATE} if is_vague else given

    @model_validator(mode="after")
    def _can_be_evaluated(self) -> Self:
        tests = sum((self.threshold is not None, self.band is not None, self.is_range))
        if self.type in (FlagType.FAILURE, FlagType.DRAFT):
            raise invalid("type", f"{self.type} flags take no rules")
        if self.watch and self.type is not FlagType.DRIFT:
            raise invalid("watch", "only a DRIFT rule takes watch")
        if self.watch and self.watch.is_event:
            if tests:
                raise ValueError(f"a rule that watches {self.watch} takes no threshold, band or range")
        elif self.type is FlagType.RESTATEMENT:
            if self.band or self.is_range:
                raise ValueError("a RESTATEMENT rule takes no band or range")
        elif tests != 1:
            raise ValueError("give exactly one of a threshold, a band, or a range (min, max)")
        if self.type is FlagType.CONSISTENCY and self.threshold is None:
            raise ValueError("a CONSISTENCY rule takes a threshold")
        if self.settles_after is not None and self.type is not FlagType.RESTATEMENT:
            raise invalid("settles_after", "only a RESTATEMENT rule takes settles_after")
        is_a_move = self.type in (FlagType.ANOMALY, FlagType.SLICE_DEVIATION, FlagType.DRIFT)
        if self.direction != "either" and not (is_a_move and tests and not self.is_range):
            raise invalid("direction", "only a threshold or a band on a tile, a slice or a dataset takes a direction")
        if self.min is not None and self.max is not None and self.max < self.min:
            raise invalid("max", "max is below min")
        if self.name in self.overrides:
            raise invalid("overrides", "a rule cannot override itself")
        for key in self._keys_its_flags_lack():
            if getattr(self.scope, key) is not None:
                raise invalid(f"scope.{key}", f"this rule's flags have no {key}, so that scope would match nothing")
        return self

    def _keys_its_flags_lack(self) -> tuple[str, ...]:
        if self.type is FlagType.SLICE_DEVIATION:
            return ()
        if self.watch in (None, Watch.DEFINITION):
            return ("column", "slice")
        unused = dict.fromkeys((Watch.ROW_COUNT, Watch.DUPLICATES), ("column", "slice")) | {Watch.CATEGORY_MIX: ()}
        return ("page", "widget", "metric", "viewer", *unused.get(self.watch, ("slice",)))


def idle_overrides(rules: Collection[Rule]) -> list[tuple[str, str]]:
    """Each rule that overrides one whose flags are of another kind, with that one. Such rules never meet."""
    kinds = {rule.name: rule.kind for rule in rules}
    return [(rule.name, name) for rule in rules for name in rule.overrides if kinds.get(name, rule.kind) != rule.kind]


def check_overrides(rules: Collection[Rule], tolerated: Collection[tuple[str, str]] = ()) -> None:
    """An override of another kind would do nothing, and rules that override each other in a circle would be silent."""
    kinds = {rule.name: rule.kind for rule in rules}
    for name, other in idle_overrides(rules):
        if (name, other) not in tolerated:
            why = f"it raises {kinds[name]} flags, and {other} raises {kinds[other]} flags"
            raise ValueError(f"{name} cannot override {other}: {why}")
    overridden = {rule.name: rule.overrides for rule in rules}
    for start in overridden:
        reached = list(overridden[start])
        for name in reached:
            if name == start:
                raise ValueError(f"the rule {start!r} is overridden by a rule that it overrides")
            reached += [further for further in overridden.get(name, ()) if further not in reached]


class SpecialDays(Strict):
    """Dates on which unusual numbers are usual."""

    name: Text
    dates: tuple[dt.date, ...] = ()
    every_year: tuple[Annotated[str, StringConstraints(pattern=r"^\d\d-\d\d$")], ...] = ()
    every_month: tuple[Annotated[int, Field(ge=-31, le=31)], ...] = ()
    """Days of the month. -1 is the last."""
    working_days: tuple[Annotated[int, Field(ge=-23, le=23)], ...] = ()
    """Working days of the month. -1 is the last."""
    expect: Literal["higher", "lower", "anything"] = "anything"
    scope: Scope = Scope()

    @model_validator(mode="after")
    def _names_real_days(self) -> Self:
        if not (self.dates or self.every_year or self.every_month or self.working_days):
            raise ValueError("give dates, every_year, every_month or working_days")
        if 0 in (*self.every_month, *self.working_days):
            raise ValueError("every_month and working_days count from 1, or back from -1")
        for day in self.every_year:
            dt.date.fromisoformat(f"2000-{day}")
        return self

    def includes(self, day: dt.date, working: WorkingDays = WEEKDAYS) -> bool:
        is_monthly = {*places(day)} & {*self.every_month} or {*working.places(day)} & {*self.working_days}
        return day in self.dates or f"{day:%m-%d}" in self.every_year or bool(is_monthly)


class AlertRules(Strict):
    rules: tuple[Rule, ...] = ()
    built_in: bool = False
    """Also use the built-in rules whose names this file does not. True if the file has no `rules` key."""
    calendar: tuple[SpecialDays, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _with_built_in_rules(cls, given: Any) -> Any:
        if not isinstance(given, dict) or not isinstance(own := given.get("rules") or [], list | tuple):
            return given
        if given.get("built_in", given.get("rules") is None) is not True:
            return given
        taken = {rule.get("name") if isinstance(rule, dict) else getattr(rule, "name", None) for rule in own}
        kept = [rule for rule in read_yaml(BUILT_IN_RULES / RULES_FILE, AlertRules).rules if rule.name not in taken]
        return given | {"rules": [*own, *kept]}

    @model_validator(mode="after")
    def _names_are_distinct_and_known(self) -> Self:
        names = [rule.name for rule in self.rules]
        if repeated := [name for name, count in Counter(names).items() if count > 1]:
            raise ValueError(f"two rules are named {repeated[0]!r}")
        for rule in self.rules:
            if unknown := [name for name in rule.overrides if name not in names]:
                raise ValueError(
                    f"{rule.name} overrides {unknown[0]!r}, which is no rule; {suggest(unknown[0], names)}"
                )
        check_overrides(self.rules)
        return self


def read_calendar(root: Path) -> tuple[SpecialDays, ...]:
    own = root / "rules" / RULES_FILE
    return read_yaml(own, AlertRules).calendar if own.exists() else ()


class Suppression(Strict):
    name: Text
    type: FlagType | None = None
    scope: Scope = Scope()
    reason: Text
    owner: Text
    expires: dt.date | None = None
    """The last night that it covers."""
    unblocks: tuple[Text, ...] = ()
    """The blocking rules that it lifts. It does not cover a flag that breaks any other, so that flag holds gold."""

    @model_validator(mode="after")
    def _has_a_scope(self) -> Self:
        if self.type is None and self.scope == Scope():
            raise invalid("scope", "a suppression with no type and no scope would silence everything")
        return self
