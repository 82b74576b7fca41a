"""The published nights that no widget should be compared with."""

from collections.abc import Collection, Iterable, Iterator
from datetime import date
from itertools import pairwise

from dashboard_monitor.ledger.acceptances import standing_acceptances
from dashboard_monitor.ledger.incidents import open_incidents
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.lineage.graph import Lineage
from dashboard_monitor.model.gate import Progress, Publication
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.periods import DAY
from dashboard_monitor.night.calendar import dates
from dashboard_monitor.night.history import read_flagged_days
from dashboard_monitor.project.rules import FlagType, Severity

_OF_A_NIGHTS_ROWS = (FlagType.ANOMALY, FlagType.SLICE_DEVIATION, FlagType.DRIFT, FlagType.CONSISTENCY)

_Nights = tuple[Collection[str], Collection[date]]
"""Some tables, and nights of theirs."""


class WrongNights:
    """Those from `first` to `last` that stand flagged, were released over a failure, or were accepted as a one-off."""

    def __init__(self, ledger: Ledger, lineage: Lineage, first: date, last: date) -> None:
        self._ledger, self._lineage, self._first, self._last = ledger, lineage, first, last
        accepted = [each for each in standing_acceptances(ledger) if each.until >= first]
        one_offs = [(each.series.entity, each.since, each.until) for each in accepted if each.one_off]
        days = read_flagged_days(ledger, last, oldest=first).unmended()
        self._flagged: list[_Nights] = [(each.extent.tables, {each.night, each.day}) for each in days]
        self._flagged += self._with_tables([*one_offs, *self._in_incidents()])
        self._normal = self._with_tables([(e.series.entity, e.since, e.until) for e in accepted if not e.one_off])
        self._released = list(self._releases())

    def of(self, tables: Iterable[str]) -> set[date]:
        """A fault counts for every table that shares an ancestor with the one in which it was seen."""
        behind = self._lineage.behind(tables)

        def among(found: Iterable[_Nights]) -> set[date]:
            return {night for own, nights in found if behind & self._lineage.behind(own) for night in nights}

        released = among(each for each in self._released if not behind.isdisjoint(each[0]))
        return among(self._flagged) | (released - among(self._normal))

    def _in_incidents(self) -> Iterator[tuple[str, date, date]]:
        """A flagged day stands only for the first night of a window that stays wrong."""
        for incident in open_incidents(self._ledger):
            if any(origin.startswith("table ") for origin in incident.origins):  # and not in an edit to a dashboard
                for each in incident.open_symptoms:
                    if each.type in _OF_A_NIGHTS_ROWS and each.severity is not Severity.INFO:
                        yield each.series.entity, each.first.night if each.first else incident.opened, each.last_failed

    def _releases(self) -> Iterator[_Nights]:
        """A release also shows the nights since the publish before it."""
        done = self._ledger.select(Publication, self._first, self._last, progress=Progress.DONE)
        latest = {(each.table, each.date): each for each in sorted(done, key=lambda each: each.published_at)}
        for table in {table for table, _ in latest}:
            kept = sorted(night for (name, night), each in latest.items() if name == table and not each.is_rollback)
            for before, night in pairwise([kept[0] - DAY, *kept] if kept else []):
                if latest[table, night].author:
                    yield [table], dates(before + DAY, night)

    def _with_tables(self, spans: Collection[tuple[str, date, date]]) -> list[_Nights]:
        """Each is an entity, with a first and a last night."""
        entities = {entity for entity, _, _ in spans}
        seen = self._ledger.latest(Observation, ["entity"], self._first, entity=entities) if entities else []
        tables = {each.series.entity: each.definition.tables for each in seen}
        return [(tables.get(entity, ()), dates(max(since, self._first), until)) for entity, since, until in spans]
