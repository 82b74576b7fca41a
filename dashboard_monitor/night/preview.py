"""The flags that a night would raise, before anything is published or recorded."""

from datetime import date, timedelta

from dashboard_monitor.collect.running import Runner
from dashboard_monitor.detect.flags import detect
from dashboard_monitor.detect.history import LOOKBACK_NIGHTS, Night
from dashboard_monitor.ledger.interface import Ledger
from dashboard_monitor.ledger.records.monitoring import Flag, KpiSnapshot, ProfileMetric, SliceSnapshot
from dashboard_monitor.ledger.rules import current_rules, seed_rules
from dashboard_monitor.night.collectors import Collection, kpi_rows, profile_rows, slice_rows
from dashboard_monitor.night.dashboards import load_dashboards
from dashboard_monitor.night.detection import read_history
from dashboard_monitor.project.folder import Project
from dashboard_monitor.warehouses.interface import Warehouse


def blocking_flags(project: Project, ledger: Ledger, warehouse: Warehouse, night: date) -> list[Flag]:
    """The promoted rules that the data in `warehouse` breaks. With none promoted, it reads no data."""
    seed_rules(ledger, project.seed_rules)
    rules = [rule for rule in current_rules(ledger) if rule.blocking and rule.enabled]
    if not rules:
        return []
    runner = Runner(warehouse, project.settings.viewed_at(night))
    collection = Collection(project.settings, load_dashboards(project).readable, runner, ledger, True, frozenset())
    tonight = Night(
        night,
        kpis=[row for row in kpi_rows(collection, [night]) if isinstance(row, KpiSnapshot)],
        slices=[row for row in slice_rows(collection, [night]) if isinstance(row, SliceSnapshot)],
        profiles=[row for row in profile_rows(collection, [night]) if isinstance(row, ProfileMetric)],
    )
    earlier = read_history(ledger, night - timedelta(days=LOOKBACK_NIGHTS), night - timedelta(days=1))
    flags = detect(tonight, list(reversed(earlier.values())), rules, project.metrics)
    return [flag for flag in flags if flag.blocking and not flag.suppressed]
