"""The flags that a night would raise, before anything is published or recorded."""

from dataclasses import replace
from datetime import date

from dashboard_monitor.collect.running import Runner
from dashboard_monitor.dashboards.loading import load_dashboards
from dashboard_monitor.detect.flags import Detection, worst_first
from dashboard_monitor.detect.history import Row
from dashboard_monitor.engines.interface import Warehouse
from dashboard_monitor.ledger.interface import Ledger
from dashboard_monitor.ledger.records.monitoring import Flag, KpiSnapshot, ProfileMetric, SliceSnapshot
from dashboard_monitor.night.collectors import Collection, kpi_rows, profile_rows, slices_of
from dashboard_monitor.night.history import read_history, rerun, rulebook_of, rules_in_force, tables_judged_by
from dashboard_monitor.project.folder import Project


def blocking_flags(project: Project, ledger: Ledger, warehouse: Warehouse, night: date) -> list[Flag]:
    """The promoted rules that the data in `warehouse` breaks. With none promoted, it reads no data.

    A flag's `previous` is its value on the last published night, as held nights are no evidence.
    """
    rules = rules_in_force(project, ledger)
    rulebook = replace(rulebook_of(project, ledger, rules), only={rule.name for rule in rules if rule.blocking})
    if not rulebook.raising:
        return []
    tables, runner = tables_judged_by(rulebook.raising), Runner(warehouse, project.settings.viewed_at(night))
    collection = Collection(project.settings, load_dashboards(project).readable, runner, ledger, True, frozenset())
    kpis = [row for row in kpi_rows(collection, [night]) if isinstance(row, KpiSnapshot)]
    rows: list[Row] = [*kpis]
    if SliceSnapshot in tables:
        rows += [row for row in slices_of(kpis, collection, [night]) if isinstance(row, SliceSnapshot)]
    if ProfileMetric in tables:
        rows += [row for row in profile_rows(collection, [night]) if isinstance(row, ProfileMetric)]
    detection = Detection(night, runner.now, rulebook, rerun=lambda old, _: rerun(old, runner))
    for dashboard in collection.dashboards:
        detection.examine(read_history(ledger, dashboard.name, night, night, tables, unrecorded=rows))
    return worst_first([flag for flag, _ in detection.findings() if flag.blocking and not flag.suppressed])
