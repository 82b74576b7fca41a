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
from dashboard_monitor.ledger.holds import published_tables
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.nights import gate_results, last_evaluated, latest_night
from dashboard_monitor.ledger.suppressions import current_suppressions
from dashboard_monitor.night.deadlines import night_due
from dashboard_monitor.night.history import read_coverage
from dashboard_monitor.operations.attention import DashboardState
from dashboard_monitor.operations.banner.data_dates import DataDates, Dating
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
_OF_A_KIND = {
    "quarantined": "Part of {data} is being held for checking, so some figures may be out of date, empty or zero.",
    "released": "Part of {data} did not pass its checks, and was published after a review.",
    "stopped": "Newer data was expected and has not come, so this shows {data}, and some figures may be out of date.",
}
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
        self._read_ahead()
        dating = Dating(self.ledger, self._health, self._observed)
        for dashboard in self._health.dashboards:
            dates = dating.of(dashboard)
            for key, names in {None: set(), **self._audiences(dashboard)}.items():
                state, sentence = self._verdict(dashboard, names)
                message = _dated(sentence, dates)
                yield StatusRow(dashboard.name, key, state, dates.up_to, message, written_at, self._expiry)

    def _read_ahead(self) -> None:
        """These share a statement, which makes up for the one that the dates take."""
        if night := self._observed:
            with self.ledger.reading_ahead() as ahead:
                read_coverage(ahead, night, night)
                current_suppressions(ahead)
                published_tables(ahead)
                gate_results(ahead, night)

    def _verdict(self, dashboard: DashboardHealth, viewers: Collection[str]) -> tuple[DashboardState, str]:
        """With no `viewers`, it is for everyone else."""
        if concern := next((each for each in dashboard.concerns if each.reaches(dashboard.name, viewers)), None):
            return concern.state, _OF_A_KIND.get(concern.kind, _SENTENCES[concern.state])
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


def _dated(sentence: str, dates: DataDates) -> str:
    data = "data of an unknown date"
    if dates.up_to:
        data = f"the data up to {_in_words(dates.up_to)}"
    elif dates.night:
        data = f"the data as it stood on {_in_words(dates.night)}"
    ending = f" Some of the data ends on {_in_words(dates.part_ends)}." if dates.part_ends else ""
    return sentence.format(data=data) + ending


def _in_words(day: date) -> str:
    return f"{day.day} {day:%B %Y}"


def _watched(dashboard: DashboardHealth) -> list[set[str]]:
    """For each widget that depends on its viewer, those as whom it was computed."""
    viewers = defaultdict(set)
    for tile in dashboard.tiles:
        if tile.series.context.viewer is not None:
            viewers[tile.series.entity].add(tile.series.context.viewer)
    return list(viewers.values())
