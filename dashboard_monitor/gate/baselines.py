"""What a check measured on earlier nights, and what that leads one to expect of tonight."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any

from dashboard_monitor.gate.bands import NIGHTS_REMEMBERED, NIGHTS_TO_LEARN, usual_range
from dashboard_monitor.ledger.interface import Ledger
from dashboard_monitor.ledger.records.gating import Verdict, Waiver

_USUAL_LEEWAY = 0.1


@dataclass(frozen=True)
class Band:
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
    bands: tuple[Band, ...] = ()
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

    def last_measured(self) -> dict[str, Any]:
        history = self._history(None)
        return history[max(history)] if history else {}

    def compare(self, sizes: Mapping[str, float], shares: Mapping[str, float], leeway: float | None) -> Comparison:
        """`leeway` is a band's least reach, as a fraction. A share's label starts with "share"."""
        history = self._history(self.night - timedelta(days=NIGHTS_REMEMBERED))
        if len(history) < NIGHTS_TO_LEARN:
            return Comparison(nights_needed=NIGHTS_TO_LEARN - len(history))
        leeway = _USUAL_LEEWAY if leeway is None else leeway
        spread = max(sizes.values(), default=0) - min(sizes.values(), default=0)
        bands = []
        for label, size in sizes.items():
            series = {day: past[label] for day, past in history.items() if label in past}
            if len(series) >= NIGHTS_TO_LEARN:
                low, high = usual_range(series, self.night, share=leeway, floor=leeway * spread)
                bands.append(Band(label, size, low, high, is_share=False))
        # A category that is absent on a night has a share of zero.
        earlier = [label for past in history.values() for label in past if label.startswith("share")]
        for label in dict.fromkeys([*shares, *earlier]):
            series = {day: past.get(label, 0) for day, past in history.items()}
            low, high = usual_range(series, self.night, share=leeway, floor=leeway)
            bands.append(Band(label, shares.get(label, 0), max(low, 0), min(high, 1), is_share=True))
        return Comparison(tuple(bands))

    def _history(self, since: date | None) -> dict[date, dict[str, Any]]:
        """Rows that were stopped teach nothing, and a release starts afresh."""
        until, released = self.night - timedelta(days=1), None
        if self.blocking:
            waivers = self.ledger.select(Waiver, since, until, failed_table=self.table, failed_check=self.check)
            released = max((waiver.date for waiver in waivers), default=None)
        verdicts = self.ledger.select(Verdict, released or since, until, table=self.table, check=self.check)
        return {
            verdict.date: json.loads(verdict.measured)
            for verdict in sorted(verdicts, key=lambda verdict: verdict.checked_at)
            if verdict.measured and (not verdict.shuts_gate or verdict.date == released)
        }
