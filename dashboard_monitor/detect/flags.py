"""All of a night's flags."""

from collections.abc import Mapping, Sequence

from dashboard_monitor.detect.consistency import slices_that_do_not_add_up, tiles_that_disagree
from dashboard_monitor.detect.failures import failures
from dashboard_monitor.detect.history import Night
from dashboard_monitor.detect.moves import anomalies, null_rate_drift, slice_deviations
from dashboard_monitor.ledger.records.monitoring import Flag
from dashboard_monitor.project.metrics import Metric
from dashboard_monitor.project.rules import FlagType, Rule


def detect(night: Night, earlier: Sequence[Night], rules: Sequence[Rule], metrics: Mapping[str, Metric]) -> list[Flag]:
    """`earlier` is the nights before, latest first."""
    enabled = [rule for rule in rules if rule.enabled]
    return [
        *failures(night),
        *tiles_that_disagree(night, enabled, metrics),
        *slices_that_do_not_add_up(night),
        *anomalies(night, earlier, enabled),
        *slice_deviations(night, earlier, enabled),
        *null_rate_drift(night, earlier, enabled),
    ]


def worst_first(flags: Sequence[Flag]) -> list[Flag]:
    return sorted(
        flags, key=lambda f: (f.date, -f.severity.rank, list(FlagType).index(f.type), f.dashboard or "", f.message)
    )
