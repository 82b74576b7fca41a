"""An incident night by night: what was found on each, and what ended."""

from collections import defaultdict
from collections.abc import Collection
from datetime import date
from typing import NamedTuple

from dashboard_monitor.ledger.incidents import incident_nights
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.model.incidents import Incident, Watcher
from dashboard_monitor.model.results import Result, worst_first
from dashboard_monitor.model.runs import TRIPPED, Stage


class Chapter(NamedTuple):
    row: Incident
    findings: list[Result]
    """The one that people were told of comes first."""
    endings: list[str]
    """How each symptom that ended on this night did so."""


class Story:
    def __init__(self, ledger: Ledger, incident: Incident) -> None:
        self._ledger, self._incident = ledger, incident
        self._rows = {row.date: row for row in sorted(incident_nights(ledger, incident.id), key=lambda row: row.date)}
        self.nights = list(self._rows)

    def chapters(self, nights: Collection[date]) -> dict[date, Chapter]:
        """A long incident has many flags, so only those of these nights are read."""
        is_of_checks = self._incident.watcher is Watcher.GATE
        found, chapters = self._failed_checks(nights) if is_of_checks else self._flags(nights), {}
        for before, (night, row) in zip([None, *self._rows.values()], self._rows.items(), strict=False):
            if night in nights:
                findings = sorted(worst_first(found[night]), key=lambda each: not _is_told(each, row))
                chapters[night] = Chapter(row, findings, _endings(before, row))
        return chapters

    def _flags(self, nights: Collection[date]) -> dict[date, list[Result]]:
        """Of each night's last run that raised any."""
        flags = self._ledger.select(Result, date=nights, incident=self._incident.id)
        last = {flag.date: flag.found_at for flag in sorted(flags, key=lambda flag: flag.found_at)}
        found = defaultdict(list)
        for flag in flags:
            if flag.found_at == last[flag.date]:
                found[flag.date].append(flag)
        return found

    def _failed_checks(self, nights: Collection[date]) -> dict[date, list[Result]]:
        """A check's result is written before its incident, so it does not name it. Each night's row names the check."""
        wanted = {
            night: {(each.last_failed, each.series.entity, each.check) for each in self._rows[night].symptoms}
            for night in nights
        }
        days, stages = {day for own in wanted.values() for day, _, _ in own}, (Stage.GATE, Stage.LAST_MILE)
        failures = self._ledger.latest(Result, ["date", "entity", "rule"], date=days, stage=stages, outcome=TRIPPED)
        return {
            night: [
                each
                for each in failures
                if (each.date, each.series.entity, each.rule) in own and (each.date == night or night == self.nights[0])
            ]
            for night, own in wanted.items()
        }


def _is_told(finding: Result, row: Incident) -> bool:
    return finding.headline == row.latest if row.latest else row.message in (finding.message, finding.headline)


def _endings(before: Incident | None, row: Incident) -> list[str]:
    if row.ending:
        return [row.ending.sentence]
    were_open = set(before.open_symptoms if before else ())
    ended = ((each.dashboard, each.ending.sentence) for each in row.symptoms if each.ending and each in were_open)
    return list(dict.fromkeys(f"{dashboard}: {sentence}" if dashboard else sentence for dashboard, sentence in ended))
