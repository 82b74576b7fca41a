"""A check on each widget, so that one whose formula is broken shows red."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import date

import dagster as dg

from dashboard_monitor.collect.running import Runner
from dashboard_monitor.collect.showing import collect_shown
from dashboard_monitor.collect.viewers import Viewers
from dashboard_monitor.dashboards.loading import load_dashboards
from dashboard_monitor.dashboards.model import Widget, compile_widgets
from dashboard_monitor.engines.opening import reading
from dashboard_monitor.orchestration.catalog import Catalog
from dashboard_monitor.orchestration.monitor_run import MonitorRun, step
from dashboard_monitor.orchestration.naming import RESOURCE, tile_key

COMPUTES = "computes"
MOST_WIDGET_CHECKS = 600
"""Each is an event on every night, and an output in the graph."""


def has_widget_checks(catalog: Catalog) -> bool:
    return 0 < sum(len(dashboard.widgets) for dashboard in catalog.dashboards) <= MOST_WIDGET_CHECKS


def computes(key: dg.AssetKey, night: date, problems: Sequence[str]) -> dg.AssetCheckEvaluation:
    metadata = {"night": str(night)} | ({"message": "; ".join(dict.fromkeys(problems))} if problems else {})
    return dg.AssetCheckEvaluation(key, COMPUTES, passed=not problems, metadata=metadata)


def widget_checks(catalog: Catalog) -> list[dg.AssetChecksDefinition]:
    """The collectors report on these every night. The step is for someone who executes one by hand."""
    if not has_widget_checks(catalog):
        return []
    widgets = [catalog[_key(widget)] for dashboard in catalog.dashboards for widget in dashboard.widgets]
    purpose = "Its dataset and its formula can be computed."
    specs = [
        dg.AssetCheckSpec(COMPUTES, asset=each.key, description=purpose, metadata={"owner": ", ".join(each.owners)})
        for each in widgets
    ]

    @dg.multi_asset_check(specs=specs, can_subset=True, required_resource_keys={RESOURCE}, pool=catalog.pool)
    def compute_widgets(context: dg.AssetCheckExecutionContext) -> Iterator[dg.AssetCheckResult]:
        wanted = {each.asset_key for each in context.selected_asset_check_keys}
        with step(context) as run:
            found = {} if run.is_backfill else _problems(run, wanted)
        for key, problems in found.items():
            result = computes(key, run.night_to_check, problems)
            yield dg.AssetCheckResult(
                asset_key=key, check_name=COMPUTES, passed=result.passed, metadata=result.metadata
            )

    return [compute_widgets]


def _key(widget: Widget) -> dg.AssetKey:
    return tile_key(widget.dashboard, widget.page, widget.name)


def _problems(run: MonitorRun, wanted: set[dg.AssetKey]) -> dict[dg.AssetKey, list[str]]:
    project = run.project_afresh
    found: dict[dg.AssetKey, list[str]] = defaultdict(list)
    settings, dashboards, night = project.settings, load_dashboards(project).readable, run.night_to_check
    with reading(project) as warehouse:
        runner = Runner(warehouse, settings.viewed_at(night))
        compiled = compile_widgets(dashboards, settings, runner.describe)
        widgets = [each for each in compiled if run.catalog.key(_key(each.widget)) in wanted]
        for shown in collect_shown(Viewers(settings, runner).views_of(widgets), runner, settings.max_marks):
            found[run.catalog.key(_key(shown.compiled.widget))] += [str(shown.error)] if shown.error else []
    return {key: found.get(key, ["It is no longer on a dashboard that can be read."]) for key in wanted}
