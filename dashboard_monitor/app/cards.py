"""A widget at a glance: its value, the night of that value, and what stands against that very widget."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from functools import cached_property
from typing import NamedTuple

from dashboard_monitor.app.charts import Sparkline, sparkline
from dashboard_monitor.app.context import Visit
from dashboard_monitor.ledger.holds import open_holds
from dashboard_monitor.ledger.nights import changed_since_monitored, widgets_between
from dashboard_monitor.lineage.graph import Lineage
from dashboard_monitor.model.incidents import Incident, Symptom
from dashboard_monitor.model.observations import Observation, Standing
from dashboard_monitor.model.past import underlying
from dashboard_monitor.model.results import Learning
from dashboard_monitor.model.series import Series
from dashboard_monitor.operations.health import pressure
from dashboard_monitor.operations.references import Comparison, References

SPARK_NIGHTS = 30
ON_A_PAGE = 60


class Alarm(NamedTuple):
    """A widget's own part in an incident, which may be worse for other widgets."""

    incident: Incident
    symptom: Symptom

    @property
    def pressure(self) -> tuple[bool | int, ...]:
        return pressure(self.symptom.severity, self.incident)


class Card(NamedTuple):
    tile: Observation
    state: str | None
    """Why its value was not judged as usual."""
    alarm: Alarm | None
    reference: Comparison | None
    spark: Sparkline | None
    last_judged: Observation | None
    """Where its own value was not."""


class Cards:
    """Of one night, given the incidents that are open on it."""

    def __init__(self, visit: Visit, night: date, incidents: Iterable[Incident], lineage: Lineage) -> None:
        self._visit, self._night, self._lineage = visit, night, lineage
        self._references = References(visit.ledger, night)
        alarms = (Alarm(incident, symptom) for incident in incidents for symptom in incident.open_symptoms)
        worst_last = sorted(alarms, key=lambda alarm: (alarm.pressure, alarm.symptom.series.is_slice), reverse=True)
        self._alarms = {underlying(alarm.symptom.series): alarm for alarm in worst_last}

    def in_order(self, tiles: Iterable[Observation]) -> list[Observation]:
        """Those that are broken come first, and then those that nobody has answered for."""

        def urgency(tile: Observation) -> tuple[object, ...]:
            alarm, reference = self._alarms.get(tile.series), self._references.of(tile)
            trouble = tile.status != "error", reference is None or reference.matches, alarm is None
            return *trouble, alarm.pressure if alarm else (), tile.status == "ok", tile.page, tile.widget, tile.name

        return sorted(tiles, key=urgency)

    def of(self, tiles: Sequence[Observation]) -> list[Card]:
        """Only these have their history read."""
        if not tiles:
            return []
        ledger, night = self._visit.ledger, self._night
        first = night - timedelta(days=SPARK_NIGHTS - 1)
        judged: dict[Series, dict[date, Observation]] = defaultdict(dict)
        where = {"entity": {tile.series.entity for tile in tiles}} | narrowed_to(tile.series for tile in tiles)
        for row in widgets_between(ledger, first, night, **where):
            if row.is_evidence and row.value is not None:
                judged[row.series][row.date] = row
        places = {"dashboard": {tile.dashboard for tile in tiles}, "widget": {tile.widget for tile in tiles}}
        learning = {
            (row.dashboard, row.page, row.widget, row.parameter_set)
            for row in ledger.select(Learning, night, night, **places)
            if row.slice_column is None
        }
        cards = []
        for tile in tiles:
            nights = judged[tile.series]
            is_learning = (tile.dashboard, tile.page, tile.widget, tile.series.context.parameter_set) in learning
            values = {day: row.value for day, row in nights.items() if row.is_judged and row.value is not None}
            cards.append(
                Card(
                    tile,
                    self.state_of(tile) or ("learning" if is_learning else None),
                    self._alarms.get(tile.series),
                    self._references.of(tile),
                    sparkline(values, first, night),
                    nights[max(nights)] if nights and not tile.is_evidence else None,
                )
            )
        return cards

    def state_of(self, tile: Observation) -> str | None:
        """Why its value does not stand as judged. It outlasts its hold or its rows, until it is computed again."""
        if tile.status != "ok":
            return tile.status
        is_latest, reads = self._night == self._visit.night, self._lineage.read_by(tile.definition.tables)
        if tile.standing is Standing.HELD:
            is_over = is_latest and reads.isdisjoint(open_holds(self._lineage.tables, self._visit.ledger))
            return "not_evaluated" if is_over else "held"
        if is_latest and not reads.isdisjoint(self._changed):
            return "outdated"
        return None if tile.is_evidence else "not_evaluated"

    @cached_property
    def _changed(self) -> set[str]:
        return {each.table for each in changed_since_monitored(self._visit.ledger)}


def narrowed_to(series: Iterable[Series]) -> dict[str, set[str]]:
    """What to ask of the ledger, so that it need not send the rows of every other viewer."""
    viewers = {each.context.viewer for each in series}
    return {} if None in viewers else {"viewer": {name for name in viewers if name}}
