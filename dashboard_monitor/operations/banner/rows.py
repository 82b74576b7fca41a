"""A dashboard's health as its viewers may know it: a state, a date and a fixed sentence, and no concern's own words."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cached_property

from dashboard_monitor.collect.running import Runner
from dashboard_monitor.collect.viewers import Viewers
from dashboard_monitor.dashboards.loading import load_dashboards
from dashboard_monitor.engines.opening import reading
from dashboard_monitor.ledger.holds import nights_showing
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.nights import last_evaluated, latest_night
from dashboard_monitor.night.deadlines import night_due
from dashboard_monitor.operations.attention import DashboardState
from dashboard_monitor.operations.banner.widget import traits_of
from dashboard_monitor.operations.health import DashboardHealth, Health, assess
from dashboard_monitor.project.folder import Project
from dashboard_monitor.queries.banner import StatusRow, viewer_key
from dashboard_monitor.sql.viewers import Viewer

_SENTENCES = {
    DashboardState.HELD: "Newer data is being checked, so this shows {data}, and later figures may be empty or zero.",
    DashboardState.FLAGGED: "Some figures in {data} look unusual, and may be wrong.",
    DashboardState.NOT_EVALUATED: "Some figures in {data} have not been checked.",
    DashboardState.STALE: "This dashboard may be out of date, as nothing later than {data} has been checked.",
    DashboardState.RIGHT: "This dashboard shows {data}, which has passed its checks.",
}
_QUARANTINED = "Part of {data} is being held for checking, so some figures may be out of date, empty or zero."
_NOT_WATCHED = "The figures that are specific to you in {data} have not been checked."
_CHANGING = "This dashboard's data is being updated, and has not been checked yet."


@dataclass
class StatusRows:
    project: Project
    ledger: Ledger
    now: datetime
    is_changing: bool = False
    """Tables are about to be replaced, so no verdict on their present rows may be left standing as a pass."""

    def __iter__(self) -> Iterator[StatusRow]:
        written_at = self.now.astimezone(self.project.settings.timezone).replace(tzinfo=None, microsecond=0)
        for dashboard in self._health.dashboards:
            day = self._data_date(dashboard.name)
            data = f"the data up to {day.day} {day:%B %Y}" if day else "data of an unknown date"
            for key, names in {None: set(), **self._audiences(dashboard)}.items():
                state, sentence = self._verdict(dashboard, names)
                yield StatusRow(dashboard.name, key, state, day, sentence.format(data=data), written_at, self._expiry)

    def _verdict(self, dashboard: DashboardHealth, viewers: Collection[str]) -> tuple[DashboardState, str]:
        """With no `viewers`, it is for everyone else."""
        if concern := next((each for each in dashboard.concerns if each.reaches(dashboard.name, viewers)), None):
            return concern.state, _QUARANTINED if concern.kind == "quarantined" else _SENTENCES[concern.state]
        if self.is_changing:
            return DashboardState.NOT_EVALUATED, _CHANGING
        if not dashboard.tiles:
            return DashboardState.NOT_EVALUATED, _SENTENCES[DashboardState.NOT_EVALUATED]
        if not viewers and _watched(dashboard):
            return DashboardState.NOT_EVALUATED, _NOT_WATCHED
        return DashboardState.RIGHT, _SENTENCES[DashboardState.RIGHT]

    def _audiences(self, dashboard: DashboardHealth) -> dict[str | None, set[str]]:
        """By key, the viewers as whom all of it was computed. Each has a row every time, so having one says nothing."""
        audiences: dict[str | None, set[str]] = defaultdict(set)
        if not (watched := _watched(dashboard)):
            return audiences
        defined = (each for each in load_dashboards(self.project, offline=True).readable if each.name == dashboard.name)
        asked = {trait for each in defined for trait in traits_of(self.project, each)}
        throughout = set.intersection(*watched)
        for viewer in self._viewers:
            if viewer.name in throughout and (key := viewer_key(dashboard.name, viewer, asked)):
                audiences[key].add(viewer.name)
        return audiences

    def _data_date(self, dashboard: str) -> date | None:
        """The night of the oldest rows that the gate gave it or, if it gave none, the last night that was observed."""
        read = self._health.lineage.tables_of(dashboard)
        held = {table for group in self._health.holds for table in group.tables}
        nights = [self._published.get(table) for table in read if table in self._published or table in held]
        return None if None in nights else min(filter(None, nights), default=self._observed)

    @cached_property
    def _published(self) -> dict[str, date | None]:
        return nights_showing(self.ledger)

    @cached_property
    def _expiry(self) -> datetime:
        """When the next night is due, which is when `status` would begin to call the dashboard stale."""
        settings = self.project.settings
        ahead = min(self._observed or date.min, settings.last_closed_night())  # a night may be run before its hour
        return settings.viewed_at(max(night_due(settings, self.now), ahead) + timedelta(days=1)).replace(tzinfo=None)

    @cached_property
    def _health(self) -> Health:
        night = latest_night(self.ledger) or self.project.settings.last_closed_night()
        return assess(self.project, self.ledger, night)

    @cached_property
    def _observed(self) -> date | None:
        return last_evaluated(self.ledger, observed=True)

    @cached_property
    def _viewers(self) -> Sequence[Viewer]:
        with reading(self.project) as warehouse:
            return Viewers(self.project.settings, Runner(warehouse, self.now)).known


def _watched(dashboard: DashboardHealth) -> list[set[str]]:
    """For each widget that depends on its viewer, those as whom it was computed."""
    viewers = defaultdict(set)
    for tile in dashboard.tiles:
        if tile.series.context.viewer is not None:
            viewers[tile.series.entity].add(tile.series.context.viewer)
    return list(viewers.values())
