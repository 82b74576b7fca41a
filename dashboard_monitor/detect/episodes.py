"""An episode is a run of nights on which one series was wrong. It lasts until the series is seen to be back."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta

import numpy as np

from dashboard_monitor.detect.baseline.faults import Faults
from dashboard_monitor.detect.baseline.panel import LOOKBACK_NIGHTS, WEEK, Panel
from dashboard_monitor.model.decisions import Acceptance
from dashboard_monitor.model.incidents import EndingKind
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.series import Series
from dashboard_monitor.project.rules import FlagType

FIRST_WEEKDAYS = 5
_A_LONG_WEEKEND = 3
_NIGHTS_TO_SETTLE = 4

GapEnd = Callable[[Result], date]
"""The first later night that its dashboard had already observed when a result was found, or else `date.max`."""


@dataclass
class Episode:
    since: date
    flags: list[Result] = field(default_factory=list)
    until: date | None = None
    """Its last night, once it has ended."""
    is_one_off: bool = False

    @property
    def may_be_a_rhythm(self) -> bool:
        """It was brief, and is over. A band ignores such nights unless they recur, and then it must learn them."""
        longest = FIRST_WEEKDAYS if self.flags[0].learning else _A_LONG_WEEKEND
        return self.until is not None and (self.until - self.since).days < longest and not self.is_one_off


class Episodes:
    """As they stand before one night is judged."""

    def __init__(self, night: date, results: Iterable[Result], accepted: Sequence[Acceptance], gap_end: GapEnd) -> None:
        """`results` are those of earlier nights that have a `since`, oldest first."""
        self._night, self._gap_end = night, gap_end
        self._accepted: dict[str, list[Acceptance]] = {}
        for each in (each for each in accepted if each.since <= night):
            self._accepted.setdefault(each.series.entity, []).append(each)
        self._by_series: dict[tuple[FlagType | None, Series], dict[date, Episode]] = defaultdict(dict)
        self._new_levels: dict[Series, date] = {}
        for result in results:
            self._add(result)

    def open(self, kind: FlagType, series: Series) -> Episode | None:
        episodes = self._by_series.get((kind, series), {}).values()
        return next((each for each in reversed(episodes) if each.until is None), None)

    @property
    def open_series(self) -> set[Series]:
        return {series for kind, series in self._by_series if kind and self.open(kind, series)}

    def restart(self, series: Series) -> date:
        """The night on which its baseline starts."""
        accepted = (each.since for each in self._covering(series) if not each.one_off)
        by_backfill = (self._new_levels.get(each, date.min) for each in (series, series.total))
        return max([*accepted, *by_backfill])

    @property
    def has_restarts(self) -> bool:
        return bool(self._accepted or self._new_levels)

    def one_off(self, series: Series, night: date) -> Acceptance | None:
        return next((e for e in self._covering(series) if e.one_off and e.since <= night <= e.until), None)

    def faults(self, panel: Panel, *, for_a_band: bool) -> Faults:
        faults, first = Faults.none(panel), panel.first
        onsets: dict[int, set[int]] = defaultdict(set)
        latest: dict[int, Episode] = {}
        for (kind, series), episodes in self._by_series.items():
            if kind is not flag_type(series) or (row := panel.rows.get(series)) is None:
                continue
            restart, dashboard = self.restart(series), int(panel.roster.dashboards[row])
            for episode in (each for each in episodes.values() if each.flags[-1].date >= restart):
                onset = (episode.since - first).days
                if episode.until and (self._night - episode.until).days <= WEEK:
                    faults.aftermath[row, max(onset, 0) : -1] = True
                for flag in episode.flags:
                    if flag.date >= first and flag.baseline is not None:
                        faults.stand_ins[row, (flag.date - first).days] = flag.baseline
                if for_a_band and episode.may_be_a_rhythm:
                    faults.brief[row, [(each.date - first).days for each in episode.flags]] = True
                    continue
                end = (episode.until - first).days + 1 if episode.until else LOOKBACK_NIGHTS
                faults.spoilt[row, max(onset, 0) : max(end, 0)] = True
                if end > LOOKBACK_NIGHTS - _NIGHTS_TO_SETTLE:
                    onsets[onset].add(dashboard)
                latest[row] = episode
        for row, episode in latest.items():
            _describe(faults, row, episode)
        faults.onsets.update({night: panel.roster.is_on(dashboards) for night, dashboards in onsets.items()})
        return faults

    def _covering(self, series: Series) -> list[Acceptance]:
        return [each for each in self._accepted.get(series.entity, ()) if each.covers(series)]

    def _add(self, result: Result) -> None:
        assert result.since
        episodes = self._by_series[result.type, result.series]
        if not result.tripped:
            if result.ending and result.ending.kind is EndingKind.ACCEPTED:
                episodes.pop(result.since, None)
                self._new_levels[result.series] = result.since
            elif result.since in episodes:
                episodes[result.since].until = result.date - timedelta(days=1)
            return
        accepted = self._accepted and [each for each in self._covering(result.series) if result.date <= each.until]
        if not accepted or all(each.one_off for each in accepted):
            episode = episodes.setdefault(result.since, Episode(result.since))
            episode.flags.append(result)
            # A night that is backfilled into a gap says nothing of the nights after it, which were already judged.
            fills_a_gap = self._gap_end(result) < self._night
            episode.is_one_off, episode.until = bool(accepted), result.date if accepted or fills_a_gap else None


def _describe(faults: Faults, row: int, episode: Episode) -> None:
    last = episode.flags[-1]
    faults.is_open[row], faults.is_one_off[row] = episode.until is None, episode.is_one_off
    faults.was_learning[row] = episode.until is None and last.learning
    reach = None if last.learning else reach_of(last)
    faults.reach[row] = reach / abs(last.baseline) if reach is not None and last.baseline else np.nan


def reach_of(flag: Result) -> float | None:
    """How far the nearer of its limits was from what was expected."""
    edges = (edge for edge in (flag.low, flag.high) if edge is not None)
    return None if flag.expected is None else min((abs(edge - flag.expected) for edge in edges), default=None)


def flag_type(series: Series) -> FlagType:
    """Of the flag that a move in it raises."""
    if series.is_slice:
        return FlagType.SLICE_DEVIATION
    return FlagType.ANOMALY if series.is_of_a_widget else FlagType.DRIFT
