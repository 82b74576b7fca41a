"""What a check measured on earlier nights, and what that leads one to expect of tonight."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta

import numpy as np

from dashboard_monitor.detect.baseline.bands import expect
from dashboard_monitor.detect.baseline.panel import LOOKBACK_NIGHTS, Point, panel_of
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.model.definitions import Form
from dashboard_monitor.model.gate import Waiver
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.series import EntityKind, Series
from dashboard_monitor.project.rules import Band

NIGHTS_TO_LEARN = 7

_USUAL_LEEWAY = 0.1
_WIDTH = 5
"""In standard deviations, as for a dataset's row count."""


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
        history = self._history(None)
        return {label: each.text or "" for label, each in sorted(history[max(history)].items())} if history else {}

    def compare(self, sizes: Mapping[str, float], shares: Mapping[str, float], leeway: float | None) -> Comparison:
        """`leeway` is a band's least reach, as a fraction. A share's label starts with "share"."""
        first = self.night - timedelta(days=LOOKBACK_NIGHTS)
        nights = {
            day: {label: each.value for label, each in past.items()} for day, past in self._history(first).items()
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
        found = expect(panel, np.zeros_like(panel.seen), NIGHTS_TO_LEARN)
        _, lows, highs = found.limits(Band(width=_WIDTH, min_percent=100 * leeway))
        ranges = []
        for row, label in enumerate(series.measure for series in panel.series):
            value, low, high = float(found.value[row]), float(lows[row]), float(highs[row])
            if label in share_labels:
                ranges.append(UsualRange(label, value, max(low, 0), min(high, 1), is_share=True))
            elif found.nights[row] >= NIGHTS_TO_LEARN:
                least = 0 if np.nanmin(panel.values[row, :-1]) >= 0 else low
                ranges.append(UsualRange(label, value, max(low, least), high, is_share=False))
        return Comparison(tuple(ranges))

    @property
    def _series(self) -> Series:
        return Series(EntityKind.TABLE.id(self.table)).at("check", self.check)

    def _point(self, label: str, night: date, value: float | None, least_move: float) -> Point:
        return Point(self._series._replace(measure=label), night, Form.OTHER, value, least_move=least_move)

    def _history(self, since: date | None) -> dict[date, dict[str, Observation]]:
        """Each night's last measurements, by label. Stopped rows teach nothing, and a release starts afresh."""
        until, released = self.night - timedelta(days=1), None
        if self.blocking:
            waivers = self.ledger.select(Waiver, since, until, failed_table=self.table, failed_check=self.check)
            released = max((waiver.date for waiver in waivers), default=None)
        runs: dict[tuple[datetime, date], dict[str, Observation]] = defaultdict(dict)
        for each in self.ledger.select(Observation, released or since, until, entity=self._series.entity):
            if each.series.dimensions == self._series.dimensions and (each.is_evidence or each.date == released):
                runs[each.seen_at, each.date][each.series.measure] = each
        return {day: runs[at, day] for at, day in sorted(runs)}
