"""What every collector needs, to turn a value into an observation and an error into a result."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from functools import cached_property
from typing import Any, TypeVar

from dashboard_monitor.collect.running import Runner
from dashboard_monitor.collect.viewers import Viewers
from dashboard_monitor.dashboards.identities import Identities
from dashboard_monitor.dashboards.model import Compiled, Dashboard
from dashboard_monitor.engines.meter import Spent
from dashboard_monitor.errors import QueryError, UnsupportedError
from dashboard_monitor.lineage.graph import Lineage
from dashboard_monitor.model.costs import Cost
from dashboard_monitor.model.definitions import Definition, Place, pieces_of
from dashboard_monitor.model.observations import Observation, Standing
from dashboard_monitor.model.past import PeriodValue
from dashboard_monitor.model.records import utc_now
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome, Stage
from dashboard_monitor.model.series import WHOLE_NIGHT, EntityKind, Series
from dashboard_monitor.project.settings import Settings
from dashboard_monitor.queries.anatomy import fingerprint
from dashboard_monitor.queries.closed_periods import keeps_to_its_period
from dashboard_monitor.queries.plans import Plan
from dashboard_monitor.queries.sources import Source
from dashboard_monitor.queries.statements import standalone_statement

Widget = TypeVar("Widget", bound=Compiled)
Collected = Observation | PeriodValue | Result


@dataclass
class Observer:
    settings: Settings
    dashboards: list[Dashboard]
    identities: Identities
    lineage: Lineage
    runner: Runner
    observed: bool = True
    held: Collection[str] = ()
    recorded_past: Callable[[Collection[str]], list[PeriodValue]] | None = None
    """Of some charts, by id. Without it, nothing is added to their past."""
    recorded_profiles: Callable[[Collection[str] | None], list[Observation]] | None = None
    """Last night's: the whole of some datasets', by id, or else every dataset's own metrics without its columns'."""
    seen_at: datetime = field(default_factory=utc_now)
    datasets: dict[Source, Place] = field(default_factory=dict)
    """Whose rows each source is, to say what its statements cost."""
    _shared: dict[Plan, dict[str, Any]] = field(default_factory=dict)

    @cached_property
    def viewers(self) -> Viewers:
        return Viewers(self.settings, self.runner)

    def views_of(self, widgets: Sequence[Widget]) -> list[Widget]:
        """Each as each of its viewers sees it."""
        views = self.viewers.views_of(widgets)
        for each in (view for view in views if not isinstance(view.plan, QueryError)):
            self.datasets.setdefault(each.rows, Place(dashboard=each.widget.dashboard, dataset=each.widget.dataset))
        return views

    def costs(self, night: date) -> list[Cost]:
        """Of each dataset, since this was last asked. One that dashboards share is charged to the first."""
        totals: dict[Place, Spent] = defaultdict(Spent)
        for source, spent in self.runner.meter.take().items():
            if place := self.datasets.get(source):
                totals[place] = totals[place].plus(spent)
        own: dict[str, Any] = {"date": night, "purpose": "monitor", "recorded_at": self.seen_at}
        return [Cost(**own, dashboard=at.dashboard, dataset=at.dataset, **totals[at]._asdict()) for at in totals]

    def on(self, night: date) -> Runner:
        return self.runner.at(self.settings.viewed_at(night))

    def series_of(self, compiled: Compiled) -> Series:
        return Series(self.identities.of(compiled.widget.place), compiled.context)

    def standing(self, tables: Iterable[str], *, ends_at_clock: bool) -> Standing:
        if self.lineage.read_by(tables).intersection(self.held):
            return Standing.HELD
        return Standing.OBSERVED if self.observed else Standing.RECONSTRUCTED if ends_at_clock else Standing.UNDATED

    def definition(self, compiled: Compiled, plan: Plan | None = None, **more: Any) -> Definition:
        """Of a tile or of one of a chart's measures or, with no plan, of a widget that does not compile."""
        widget, tables = compiled.widget, tuple(sorted(compiled.tables))
        own: dict[str, Any] = widget.place.names() | {
            "page_title": widget.page_title,
            "dataset_title": widget.dataset_title,
            "kind": widget.kind,
            "tables": tables,
            "depends_on_viewer": compiled.depends_on_viewer,
        }
        if plan is None:
            return Definition(**own)
        if plan not in self._shared:  # by all its viewers
            anatomy = compiled.anatomy(plan, self.settings.slice_by)
            self._shared[plan] = {
                "anatomy": anatomy,
                "fingerprint": fingerprint(anatomy, plan.source),
                "keeps_to_its_period": keeps_to_its_period(plan),
            }
        statement, sql = compiled.rows.bind_viewer(standalone_statement(plan)), compiled.sql(self.runner.now)
        return Definition(**own | self._shared[plan] | more, statement=statement, sql_pieces=pieces_of(sql or ""))


def failure(
    night: date, stage: Stage, at: datetime, error: Exception, place: Place | None = None, series: Series | None = None
) -> Result:
    """With no series it is of a whole dashboard, and with no place either, of the whole stage."""
    place = place or Place()
    whole = EntityKind.DASHBOARD.id(place.dashboard) if place.dashboard else WHOLE_NIGHT
    return Result(
        **place.names(),
        series=series or Series(whole),
        date=night,
        stage=stage,
        found_at=at,
        outcome=Outcome.NOT_EVALUATED if isinstance(error, UnsupportedError) else Outcome.ERROR,
        message=str(error),
    )
