"""Which of a night's widgets still show a flagged day."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import date, timedelta
from functools import lru_cache
from typing import NamedTuple

from dashboard_monitor.detect.flagged_days import FlaggedDay
from dashboard_monitor.lineage.graph import Lineage
from dashboard_monitor.model.incidents import Incident
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.periods import Period
from dashboard_monitor.project.rules import Severity

NIGHTS_WITHOUT_A_WINDOW = 14
"""For how long a day counts against a widget whose days have no known start, such as a total of all time."""


class _Rows(NamedTuple):
    """What several widgets of one dashboard read alike."""

    dashboard: str
    tables: tuple[str, ...]
    window: Period
    viewer: str | None
    depends_on_viewer: bool


class WidgetsShowing:
    def __init__(
        self, night: date, widgets: Iterable[Observation], lineage: Lineage, incidents: Iterable[Incident]
    ) -> None:
        self.night, self._lineage = night, lineage
        self._incidents = {incident.id: incident for incident in incidents}
        self._widgets: dict[_Rows, list[Observation]] = defaultdict(list)
        for each in (each for each in widgets if each.status == "ok"):
            definition, viewer = each.definition, each.series.context.viewer
            rows = _Rows(each.dashboard, definition.tables, each.period, viewer, definition.depends_on_viewer)
            self._widgets[rows].append(each)
        self._behind = {tables: lineage.behind(tables) for tables in {rows.tables for rows in self._widgets}}

    @property
    def oldest_day(self) -> date:
        """No widget covers an earlier one."""
        return min((self._first_day(rows.window) for rows in self._widgets), default=self.night)

    def covering(self, flagged: FlaggedDay) -> Iterator[list[Observation]]:
        """In groups, each of one dashboard. It leaves out those whose viewers the day's incident still warns."""
        viewer, read = flagged.flags[0].viewer, self._lineage.read_by(flagged.extent.tables)
        symptoms = self._incidents[flagged.incident].open_symptoms if flagged.incident in self._incidents else ()
        warned = {(s.dashboard, s.series.context.viewer) for s in symptoms if s.severity is not Severity.INFO}
        for rows, widgets in self._widgets.items():
            has_the_day = self._could_hide(rows.window, flagged) and read & self._behind[rows.tables]
            is_for_its_viewer = viewer in (None, rows.viewer) or not (rows.viewer or rows.depends_on_viewer)
            is_warned = (rows.dashboard, None) in warned or (rows.dashboard, rows.viewer) in warned
            if has_the_day and is_for_its_viewer and not is_warned:
                yield from filter(None, [_touched(widgets, rows, flagged)])

    def _could_hide(self, window: Period, flagged: FlaggedDay) -> bool:
        """On the flagged night, a window that is no wider than the flagged one hid nothing: its own rules judged it."""
        if flagged.night == self.night and (window.first_day or date.min) >= flagged.first_day:
            return False
        return self._first_day(window) <= flagged.day <= (window.last_day or date.max)

    def _first_day(self, window: Period) -> date:
        return window.first_day or self.night - timedelta(days=NIGHTS_WITHOUT_A_WINDOW - 1)


def _touched(widgets: list[Observation], rows: _Rows, flagged: FlaggedDay) -> list[Observation]:
    # A window that follows the data has moved on with the one that was flagged.
    if rows.window.other_terms and not rows.window.first_day:
        if rows.window.other_terms == flagged.extent.period.other_terms:
            return []
        widgets = [each for each in widgets if each.series.entity != flagged.flags[0].series.entity]
    # Through other tables, a column may have any name.
    if flagged.columns is None or rows.tables != flagged.extent.tables:
        return widgets
    return [each for each in widgets if _may_read(each.definition.statement, flagged.columns)]


@lru_cache(maxsize=8192)
def _may_read(sql: str | None, columns: frozenset[str]) -> bool:
    return sql is None or any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", sql, re.IGNORECASE) for name in columns)
