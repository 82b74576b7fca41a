"""What a check measured on earlier nights, and what that leads one to expect of tonight."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cached_property

import numpy as np

from dashboard_monitor.detect.baseline.arrays import Floats
from dashboard_monitor.detect.baseline.bands import Expectation
from dashboard_monitor.detect.baseline.faults import Faults
from dashboard_monitor.detect.baseline.panel import LOOKBACK_NIGHTS, WEEK, Point, panel_of
from dashboard_monitor.ledger.acceptances import standing_acceptances
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.model.definitions import Form
from dashboard_monitor.model.gate import Waiver
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.series import EntityKind, Series
from dashboard_monitor.project.rules import Band

NIGHTS_TO_LEARN = 7

LONGEST_FAULT = timedelta(days=400)
_USUAL_LEEWAY = 0.1
_WIDTH = 5
"""In standard deviations. It is wider than a flag's, as a check can hold a table."""
_QUIET_DAY = 2 / 3


class _Expectation(Expectation):
    """A table has no other series to show a bad load, so the noise of quiet weekdays must not blunt a busy one."""

    @cached_property
    def errors(self) -> Floats:
        is_quiet = self.busyness < _QUIET_DAY
        return np.where(is_quiet[:, :-1] & ~is_quiet[:, -1:], np.nan, super().errors)


@dataclass(frozen=True)
class UsualRange:
    """One of tonight's measurements, and the range that is usual for it."""

    label: str
    value: float
    low: float
    high: float
    is_share: bool

    @property
    def is_usual(self) -> bool:
        return self.low <= self.value <= self.high


@dataclass(frozen=True)
class Comparison:
    bands: tuple[UsualRange, ...] = ()
    nights_needed: int = 0
    """How many more nights must be measured before there are any bands."""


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
        first, history = self.night - timedelta(days=LOOKBACK_NIGHTS), self._history()
        # Nights that failed teach nothing, so a long fault is judged by the weeks before it.
        shift = timedelta(weeks=((self.night - max(history)).days - 1) // WEEK if history else 0)
        nights = {
            day + shift: {label: each.value for label, each in past.items()}
            for day, past in history.items()
            if day + shift >= first
        }
        if len(nights) < NIGHTS_TO_LEARN:
            return Comparison(nights_needed=NIGHTS_TO_LEARN - len(nights))
        nights[self.night] = {**sizes, **shares}
        share_labels = dict.fromkeys(
            [*shares, *(label for past in nights.values() for label in past if label.startswith("share"))]
        )
        leeway = _USUAL_LEEWAY if leeway is None else leeway
        least_move = leeway * (max(sizes.values(), default=0) - min(sizes.values(), default=0))
        points = []
        for day, measured in sorted(nights.items()):
            points += [self._point(label, day, measured.get(label), least_move) for label in sizes]
            # A category that is absent on a night has a share of zero.
            points += [self._point(label, day, measured.get(label, 0), leeway) for label in share_labels]
        panel = panel_of(points, first, self.night)
        found = _Expectation(panel, np.zeros_like(panel.seen), Faults.none(panel), NIGHTS_TO_LEARN)
        _, lows, highs = found.limits(Band(width=_WIDTH, min_percent=100 * leeway))
        ranges = []
        for row, label in enumerate(series.measure for series in panel.series):
            value, low, high = float(found.value[row]), float(lows[row]), float(highs[row])
            if label in share_labels:
                ranges.append(UsualRange(label, value, max(low, 0), min(high, 1), is_share=True))
            elif found.nights[row] >= NIGHTS_TO_LEARN:
                least = _least(label, float(np.nanmin(panel.values[row, :-1])))
                ranges.append(UsualRange(label, value, max(low, least), high, is_share=False))
        return Comparison(tuple(ranges))

    @property
    def _series(self) -> Series:
        return Series(EntityKind.TABLE.id(self.table)).at("check", self.check)

    def _point(self, label: str, night: date, value: float | None, least_move: float) -> Point:
        return Point(self._series._replace(measure=label), night, Form.OTHER, value, least_move=least_move)

    def _history(self) -> dict[date, dict[str, Observation]]:
        """Each night's last measurements, by label. Failed rows teach nothing until they are released or accepted."""
        until, (since, right_until) = self.night - timedelta(days=1), self._last_approval()
        runs: dict[tuple[datetime, date], dict[str, Observation]] = defaultdict(dict)
        for each in self.ledger.select(Observation, since, until, entity=self._series.entity):
            if each.series.dimensions == self._series.dimensions and (each.is_evidence or each.date <= right_until):
                runs[each.seen_at, each.date][each.series.measure] = each
        return {day: runs[at, day] for at, day in sorted(runs)}

    def _last_approval(self) -> tuple[date, date]:
        """The nights that someone last called right, with which the baseline starts afresh."""
        if self.blocking:
            waivers = self.ledger.select(Waiver, failed_table=self.table, failed_check=self.check)
            spans = [(waiver.date, waiver.date) for waiver in waivers]
        else:
            accepted = standing_acceptances(self.ledger, entity=self._series.entity)
            spans = [(each.since, each.until) for each in accepted if each.covers(self._series) and not each.one_off]
        earliest = self.night - LONGEST_FAULT
        return max([(earliest, date.min), *(span for span in spans if span[0] < self.night)])


def _least(label: str, smallest: float) -> float:
    """However much a row count varies, half of its smallest is not usual. Other sizes keep their sign."""
    return smallest / 2 if label == "row count" else 0 if smallest >= 0 else -np.inf
