"""What a detector is given: one dashboard's history, on a night of the whole project."""

import datetime as dt
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from dashboard_monitor.detect.baseline.caching import cached_property
from dashboard_monitor.detect.causes.drilling import Ask
from dashboard_monitor.detect.edits import Edit, Rerun, TableEdit, recent_edit
from dashboard_monitor.detect.episodes import Episodes
from dashboard_monitor.detect.history import History, Snapshot
from dashboard_monitor.detect.limits import Judgement
from dashboard_monitor.detect.past.charts import ChartPast
from dashboard_monitor.detect.rulebook import Rulebook
from dashboard_monitor.lineage.graph import Lineage
from dashboard_monitor.model.definitions import Definition
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor.model.series import Series
from dashboard_monitor.model.wording import listed
from dashboard_monitor.project.rules import FlagType

T = TypeVar("T")


@dataclass
class Night:
    """What is known of a night across dashboards."""

    date: dt.date
    viewed_at: dt.datetime
    rulebook: Rulebook
    lineage: Lineage
    tiles: Sequence[Observation]
    """Of every dashboard, whether or not they count as evidence."""
    history_of: Callable[[Sequence[frozenset[str]]], list[History]]
    """The earlier nights of each group of widgets, by id. Ask for all at once, as it may cost a statement."""
    failed_checks: Sequence[Result] = ()
    rerun: Rerun | None = None
    ask: Ask | None = None
    table_edits: Sequence[TableEdit] = ()
    _worked_out: dict[object, Any] = field(default_factory=dict)

    def once(self, work: Callable[["Night"], T]) -> T:
        """For what spans dashboards, and is asked for by each."""
        if work not in self._worked_out:
            self._worked_out[work] = work(self)
        found: T = self._worked_out[work]
        return found

    def origins(self, definition: Definition) -> tuple[str, ...]:
        """Faults in the data are one incident if their tables have an ancestor in common."""
        behind = self.lineage.behind(definition.tables)
        names = {"table " + ".".join(name.split(".")[-2:]) for name in behind}
        names |= {each.check_origin for each in self.failed_checks if each.table in behind}
        return tuple(sorted(names)) or (f"dataset {definition.dashboard}/{definition.dataset}",)

    def upstream_edits(self, tables: Iterable[str], since: dt.date) -> str | None:
        behind = self.lineage.behind(tables)
        edits = [each for each in self.table_edits if each.table in behind and since <= each.night <= self.date]
        return " ".join(f"The SQL of {e.table} was edited for {e.night}: {e.description}." for e in edits) or None

    def upstream_failures(self, tables: Iterable[str]) -> str | None:
        behind = self.lineage.behind(tables)
        failed = [
            f"{each.rule} on {each.table} ({each.message.rstrip('.')})"
            for each in self.failed_checks
            if each.table in behind
        ]
        return f"Upstream, {listed(failed)} did not pass." if failed else None


@dataclass
class Examination:
    """One dashboard on one night. In a backtest, which runs only built-in detectors, it is several side by side."""

    night: Night
    history: History
    watched: Collection[Series] = ()
    """Those in open incidents. A pass matters only for these, as it is what lets an incident end."""
    past: Mapping[Series, ChartPast] = field(default_factory=dict)
    """Of each measure of each chart over time."""
    twin: "Examination | None" = None
    """One of the same night under other rules, whose forecasts it shares."""

    @property
    def tonight(self) -> Snapshot:
        return self.history.nights[self.night.date]

    @property
    def episodes(self) -> Episodes:
        return self.history.episodes(self.night.date)

    @cached_property
    def followed(self) -> set[Series]:
        """Those, and any that is wrong but suppressed."""
        return {*self.watched, *self.episodes.open_series}

    @cached_property
    def judgement(self) -> Judgement:
        return Judgement(self.history, self.night.date, self.night.rulebook, self.twin.judgement if self.twin else None)

    @cached_property
    def edits(self) -> dict[Series, Edit]:
        edits = (recent_edit(self.history, tile, self.night.rerun) for tile in self.tonight.tiles.values())
        return {edit.new.series: edit for edit in edits if edit}

    def result(self, tile: Observation, kind: FlagType, *, passed: bool, **found: Any) -> Result:
        """About a tile as a whole. `found` gives a `message`, and any other of a result's fields."""
        shown = {"value": tile.value, "display": tile.display, "sql": tile.sql}
        outcome = Outcome.PASSED if passed else Outcome.FAILED
        return self.night.rulebook.subject(kind, tile).result(date=tile.date, outcome=outcome, **shown | found)
