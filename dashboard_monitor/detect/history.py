"""What the detectors are given: rows of the ledger, and the series that they make."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from functools import cached_property

from dashboard_monitor.detect.series import LOOKBACK_NIGHTS, Panel, Point, SeriesKey, panel_of
from dashboard_monitor.ledger.records.monitoring import Acceptance, KpiSnapshot, ProfileMetric, SliceSnapshot, TileKey
from dashboard_monitor.project.rules import Watch
from dashboard_monitor.queries.arithmetic import Form

NIGHTS_READ = LOOKBACK_NIGHTS + 2
"""A category's share counts only after two nights whose categories were alike."""
MOST_CATEGORIES = 10
PROFILE_ALERTS = ("missing", "constant", "high_cardinality", "unique", "imbalanced", "skewed")
METRICS_READ = (
    *("row_count", "first_day", "last_day", "tables", "sql"),
    *("type", "null_pct", "distinct_count", "mean", "stddev", "skewness"),
    *(f"top_{place + 1}" for place in range(MOST_CATEGORIES)),
    *(f"alert_{name}" for name in PROFILE_ALERTS),
)

_LEAST_CATEGORY_PERCENT = 5
_LEAST_MEAN_MOVE_IN_DEVIATIONS = 0.5
_NO_QUANTITY = re.compile(r"(^|_)(id|key|date|year|quarter|month|week|weekday|day)$", re.IGNORECASE)
_NOT_FINITE = ("NaN", "Infinity", "-Infinity")

Row = KpiSnapshot | SliceSnapshot | ProfileMetric
Facts = dict[str, ProfileMetric]
Profile = dict[str | None, Facts]
"""By column and metric. The column None is the dataset as a whole."""


@dataclass
class Night:
    """One dashboard on one night. It holds only what counts as evidence."""

    date: date
    tiles: dict[TileKey, KpiSnapshot] = field(default_factory=dict)
    slicings: dict[tuple[TileKey, str], list[SliceSnapshot]] = field(default_factory=dict)
    profiles: dict[str, Profile] = field(default_factory=dict)


def is_evidence(kpi: KpiSnapshot) -> bool:
    return kpi.status == "ok" and kpi.standing.is_evidence and not kpi.is_arbitrary


def tables_of(profile: Profile) -> list[str]:
    return list(json.loads(label(profile[None], "tables") or "[]"))


def label(facts: Facts, metric: str) -> str | None:
    return facts[metric].label if metric in facts else None


def number(facts: Facts, metric: str) -> float | None:
    return facts[metric].value if metric in facts else None


class History:
    """One dashboard over a run of nights."""

    def __init__(
        self,
        dashboard: str,
        first: date,
        last: date,
        rows: Sequence[Row],
        accepted: Sequence[Acceptance] = (),
    ) -> None:
        self.dashboard, self.first, self.last = dashboard, first, last
        self.accepted = [change for change in accepted if change.dashboard == dashboard]
        self.nights = {day: Night(day) for day in (first + timedelta(days=n) for n in range((last - first).days + 1))}
        for row in rows:
            night = self.nights[row.date]
            if isinstance(row, KpiSnapshot):
                if is_evidence(row):
                    night.tiles[row.tile] = row
            elif not row.standing.is_evidence:
                continue
            elif isinstance(row, SliceSnapshot):
                night.slicings.setdefault((row.tile, row.slice_column), []).append(row)
            else:
                night.profiles.setdefault(row.dataset, {}).setdefault(row.column, {})[row.metric] = row

    def restart(self, key: SeriesKey, night: date) -> date:
        """When the series' baseline starts, as seen from `night`."""
        own = (key.page, key.widget, key.dataset)
        starts = (a.since for a in self.accepted if (a.page, a.widget, a.dataset) == own and a.since <= night)
        return max(starts, default=date.min)

    def before(self, night: date, nights: int) -> list[Night]:
        """Latest first."""
        return [self.nights[night - timedelta(days=back)] for back in range(1, nights + 1)]

    @cached_property
    def panel(self) -> Panel:
        return panel_of([*self._tile_points(), *self._slice_points(), *self._profile_points()], self.first, self.last)

    def _tile_points(self) -> Iterator[Point]:
        for night in self.nights.values():
            for tile, kpi in night.tiles.items():
                yield _point(SeriesKey(*tile), kpi, kpi)

    def _slice_points(self) -> Iterator[Point]:
        known: dict[tuple[TileKey, str], dict[str | None, SeriesKey]] = defaultdict(dict)
        for night in self.nights.values():
            for (tile, column), rows in night.slicings.items():
                keys, kpi = known[tile, column], night.tiles.get(tile)
                named = {row.slice: row for row in rows if not row.is_other}
                for name, row in named.items():
                    yield _point(keys.get(name) or keys.setdefault(name, SeriesKey(*tile, column, name)), row, kpi)
                # Under a cap, a slice that is missing may only have become one of the others.
                if kpi and len(named) == len(rows):
                    nothing = 0.0 if kpi.form in (Form.COUNT, Form.SUM) else None
                    for name in keys.keys() - named.keys():
                        yield Point(
                            keys[name], night.date, kpi.form, nothing, 0, kpi.first_day, kpi.last_day, False, True
                        )

    def _profile_points(self) -> Iterator[Point]:
        mixes: dict[SeriesKey, list[tuple[Point, Facts]]] = defaultdict(list)
        for night in self.nights.values():
            for dataset, profile in night.profiles.items():
                whole, key = profile.get(None, {}), SeriesKey(self.dashboard, dataset=dataset)
                rows = number(whole, "row_count")
                first, last = [
                    date.fromisoformat(day) if (day := label(whole, m)) else None for m in ("first_day", "last_day")
                ]
                yield Point(key._replace(watch=Watch.ROW_COUNT), night.date, Form.COUNT, rows, rows, first, last)
                for column, facts in profile.items():
                    if column is not None and rows:
                        base = Point(key._replace(column=column), night.date, Form.PERCENT, None, rows, first, last)
                        yield from _column_points(base, facts)
                        if "top_1" in facts:
                            mixes[base.key].append((base, facts))
        for nightly in mixes.values():
            yield from _category_points(nightly)


def _point(key: SeriesKey, row: KpiSnapshot | SliceSnapshot, kpi: KpiSnapshot | None) -> Point:
    form, is_blank = kpi.form if kpi else Form.OTHER, row.value is None and row.text in (None, *_NOT_FINITE)
    value = 0.0 if is_blank and row.text is None and form in (Form.COUNT, Form.SUM) else row.value
    first, last = (kpi.first_day, kpi.last_day) if kpi else (None, None)
    return Point(key, row.date, form, value, row.weight, first, last, is_blank)


def _column_points(base: Point, facts: Facts) -> Iterator[Point]:
    yield base._replace(key=base.key._replace(watch=Watch.NULL_RATE), value=number(facts, "null_pct"))
    if _NO_QUANTITY.search(base.key.column or ""):
        return
    if (average := number(facts, "mean")) is not None:
        deviation = number(facts, "stddev") or 0
        yield base._replace(
            key=base.key._replace(watch=Watch.MEAN),
            form=Form.OTHER,
            value=average,
            least_move=_LEAST_MEAN_MOVE_IN_DEVIATIONS * deviation,
        )
    if (skewness := number(facts, "skewness")) is not None:
        yield base._replace(key=base.key._replace(watch=Watch.SKEWNESS), form=Form.OTHER, value=skewness)


def _category_points(nightly: list[tuple[Point, Facts]]) -> Iterator[Point]:
    """Each common value's share of the rows that have a value."""
    listings = []
    for base, facts in nightly:
        present = round((base.weight or 0) * (1 - (number(facts, "null_pct") or 0) / 100))
        shares = {m.label: 100 * (m.value or 0) / present for name, m in facts.items() if name.startswith("top_")}
        is_complete = len(shares) == number(facts, "distinct_count")
        listings.append((base._replace(weight=present), shares, 0.0 if is_complete else min(shares.values())))
    common = {name for _, shares, _ in listings for name, share in shares.items() if share >= _LEAST_CATEGORY_PERCENT}
    earlier: list[dict[str | None, float]] = []
    for base, shares, at_most in listings:
        # A column of ids or dates has new values every night, and no mix to speak of.
        kept = sum(share for name, share in earlier[-1].items() if name in earlier[-2]) if len(earlier) > 1 else 0
        if kept and kept >= sum(earlier[-1].values()) / 2:
            for name in sorted(common, key=str):
                key = base.key._replace(watch=Watch.CATEGORY_MIX, slice=name)
                yield base._replace(key=key, value=shares.get(name, at_most))
        earlier.append(shares)
