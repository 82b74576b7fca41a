"""What a check measured on earlier nights, and what that leads one to expect of tonight."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta

from dashboard_monitor.detect.baseline.panel import LOOKBACK_NIGHTS
from dashboard_monitor.gate.levels import Levels
from dashboard_monitor.gate.usual_ranges import Comparison, Yardstick
from dashboard_monitor.ledger.acceptances import standing_acceptances
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.model.gate import Progress, Publication, Waiver
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.series import EntityKind, Series

LONGEST_FAULT = timedelta(days=400)
_USUAL_LEEWAY = 0.1
_REPLAYED = timedelta(days=2 * LOOKBACK_NIGHTS)
"""The nights that a band reads, and those that a release among them was compared with."""


@dataclass(frozen=True)
class Baseline:
    """The earlier nights of one check on one table."""

    ledger: Ledger
    night: date
    table: str
    check: str
    blocking: bool

    def last_measured(self) -> dict[str, str]:
        """The words, such as columns' types, that the check last recorded."""
        history = self._history()
        return {label: each.text or "" for label, each in sorted(history[max(history)].items())} if history else {}

    def compare(self, sizes: Mapping[str, float], shares: Mapping[str, float], leeway: float | None) -> Comparison:
        """`leeway` is a band's least reach, as a fraction. A share's label starts with "share"."""
        history = self._history()
        since = max(history, default=self.night) - _REPLAYED
        recent = {day: past for day, past in history.items() if day >= since}
        failed = {day for day, past in recent.items() if not all(each.is_evidence for each in past.values())}
        levels = Levels(
            Yardstick(self._series, _USUAL_LEEWAY if leeway is None else leeway),
            {day: {label: each.value for label, each in past.items()} for day, past in recent.items()},
            released=failed if self.blocking else (),
        )
        return levels.compare(self.night, {**sizes, **shares})

    @property
    def _series(self) -> Series:
        return Series(EntityKind.TABLE.id(self.table)).at("check", self.check)

    def _history(self) -> dict[date, dict[str, Observation]]:
        """Each night's last measurements, by label. Failed rows teach nothing until they are released or accepted."""
        (since, accepted_until), releases = self._new_normal(), self._releases()
        runs: dict[tuple[datetime, date], dict[str, Observation]] = defaultdict(dict)
        for each in self.ledger.select(Observation, since, self.night - timedelta(days=1), entity=self._series.entity):
            is_released = each.date in releases and each.seen_at <= releases[each.date]
            is_right = each.is_evidence or is_released or each.date <= accepted_until
            if each.series.dimensions == self._series.dimensions and is_right:
                runs[each.seen_at, each.date][each.series.measure] = each
        return {day: runs[at, day] for at, day in sorted(runs)}

    def _new_normal(self) -> tuple[date, date]:
        """The nights of a warning that someone last accepted, with which its history starts afresh."""
        accepted = [] if self.blocking else standing_acceptances(self.ledger, entity=self._series.entity)
        spans = [(each.since, each.until) for each in accepted if each.covers(self._series) and not each.one_off]
        return max([(self.night - LONGEST_FAULT, date.min), *(span for span in spans if span[0] < self.night)])

    def _releases(self) -> dict[date, datetime]:
        """When each night's failure was last released, unless the rows that this published were rolled back."""
        waivers = self.ledger.select(Waiver, failed_table=self.table, failed_check=self.check) if self.blocking else []
        waivers = [each for each in waivers if each.date >= self.night - LONGEST_FAULT]
        if not waivers:
            return {}
        done = self.ledger.select(Publication, table={each.table for each in waivers}, progress=Progress.DONE)
        done = sorted(done, key=lambda each: each.published_at)

        def is_undone(waiver: Waiver) -> bool:
            later = [each for each in done if each.table == waiver.table and each.published_at >= waiver.granted_at]
            after = next((each for each in later if each.version != later[0].version), None)
            return after is not None and after.is_rollback

        in_order = sorted(waivers, key=lambda each: each.granted_at)
        return {each.date: each.granted_at for each in in_order if not is_undone(each)}
