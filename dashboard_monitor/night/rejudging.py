"""Judging stored nights again, under the rules as they are and as they would be."""

import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date

from dashboard_monitor.detect.detectors import detect, detectors_applying
from dashboard_monitor.detect.history import History
from dashboard_monitor.detect.night import Night
from dashboard_monitor.detect.rulebook import Rulebook
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.nights import widgets_between
from dashboard_monitor.lineage.graph import Lineage
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.results import Result
from dashboard_monitor.night.dossiers import Dossier, Entities, HistoryReader
from dashboard_monitor.night.history import stages_judged_by
from dashboard_monitor.project.folder import Project
from dashboard_monitor.project.rules import FlagType, Rule


class Rejudging:
    def __init__(
        self, project: Project, ledger: Ledger, days: Sequence[date], books: Sequence[Rulebook], rules: Sequence[Rule]
    ) -> None:
        """Only the flags of `rules` are wanted, under each of the two `books`."""
        self._reader = HistoryReader(ledger, days[0], days[-1])
        self._turn = threading.Lock()  # the reader serves one thread at a time
        self._names, self._detectors = {rule.name for rule in rules}, detectors_applying(rules)
        self.stages = stages_judged_by(rules)
        self.tiles: dict[date, list[Observation]] = defaultdict(list)
        """Of every dashboard, by night, if a rule compares them."""
        compares = any(rule.type is FlagType.CONSISTENCY for rule in rules)
        for tile in widgets_between(ledger, days[0], days[-1]) if compares else ():
            self.tiles[tile.date].append(tile)
        self._nights = {
            day: [
                Night(day, project.settings.viewed_at(day), book, Lineage({}), self.tiles[day], self._history_of)
                for book in books
            ]
            for day in days
        }

    def read(self, batches: Sequence[Sequence[Entities]]) -> Iterator[Dossier]:
        return self._reader.read_together(batches, self.stages)

    def flags(self, dossier: Dossier, day: date) -> list[list[Result]]:
        """The night's, on each side."""
        if not dossier.history.nights[day]:
            return [[], []]
        now, edited = self._nights[day]
        before = dossier.on(now)
        sides = before, replace(before, night=edited, twin=before)
        return [[f for f in detect(side, self._detectors) if f.tripped and f.rule in self._names] for side in sides]

    def _history_of(self, groups: Sequence[frozenset[str]]) -> list[History]:
        with self._turn:
            return self._reader.of_tiles(groups)
