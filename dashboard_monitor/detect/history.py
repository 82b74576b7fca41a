"""What the detectors are given."""

from dataclasses import dataclass, field
from datetime import date
from functools import cached_property

from dashboard_monitor.ledger.records.monitoring import (
    Failure,
    KpiSnapshot,
    ProfileMetric,
    SliceSnapshot,
    StageRun,
    TileKey,
)

LOOKBACK_NIGHTS = 7

SliceKey = tuple[TileKey, str, str | None]
ColumnKey = tuple[str, str, str | None]


@dataclass
class Night:
    """One night's rows of the ledger. The lookups hold only what counts as evidence."""

    date: date
    kpis: list[KpiSnapshot] = field(default_factory=list)
    slices: list[SliceSnapshot] = field(default_factory=list)
    profiles: list[ProfileMetric] = field(default_factory=list)
    runs: list[StageRun] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)

    @cached_property
    def tiles(self) -> dict[TileKey, KpiSnapshot]:
        return {k.tile: k for k in self.kpis if k.status == "ok" and k.standing.is_evidence and not k.is_arbitrary}

    @cached_property
    def named_slices(self) -> dict[SliceKey, SliceSnapshot]:
        return {(s.tile, s.slice_column, s.slice): s for s in self.slices if s.standing.is_evidence and not s.is_other}

    @cached_property
    def null_rates(self) -> dict[ColumnKey, float]:
        return {
            (p.dashboard, p.dataset, p.column): p.value
            for p in self.profiles
            if p.metric == "null_pct" and p.standing.is_evidence and p.value is not None
        }
