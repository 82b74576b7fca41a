"""The daily assets: the collectors and the flags.

Dagster skips whatever depends on a step that raised. So a collector reports a failure through a check
that does not block, and the flags' own check turns the run red once detection has finished.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import date
from pathlib import Path

import dagster as dg

from dashboard_monitor.errors import MonitorError
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.nights import failures_between
from dashboard_monitor.ledger.opening import project_ledger
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.runs import COLLECTORS, MONITOR_STAGES, Stage
from dashboard_monitor.night.calendar import Nights, plan_nights
from dashboard_monitor.night.collection import Reporter, StageReport, run_collector
from dashboard_monitor.night.detection import run_detection
from dashboard_monitor.orchestration.dashboard_assets import materializations
from dashboard_monitor.orchestration.metadata import failure_metadata, stage_metadata
from dashboard_monitor.orchestration.naming import stage_key
from dashboard_monitor.orchestration.runs import claim_run, is_backfill
from dashboard_monitor.orchestration.views import refresh_views_once
from dashboard_monitor.project.folder import Project, load_project

COMPLETE_CHECK = "everything_computed"

_DESCRIPTIONS = {
    Stage.PROFILES: "Row counts, null rates and distributions of every dashboard dataset.",
    Stage.KPIS: "The value of every counter tile, recomputed from its dashboard's definition.",
    Stage.SLICES: "Every tile by each slice column, reconciled with its total.",
    Stage.CHARTS: "The marks of every chart and pivot, the row count of every table, and the periods that changed.",
    Stage.FLAGS: "What looks wrong tonight, and why.",
}


def monitor_assets(
    root: Path, datasets: Sequence[dg.AssetKey], partitions: dg.DailyPartitionsDefinition, progress: Reporter
) -> list[dg.AssetsDefinition]:
    upstream = {
        Stage.PROFILES: datasets,
        Stage.KPIS: datasets,
        Stage.SLICES: [*datasets, stage_key(Stage.KPIS)],
        Stage.CHARTS: datasets,
        Stage.FLAGS: [stage_key(stage) for stage in COLLECTORS],
    }

    def stage_asset(stage: Stage) -> dg.AssetsDefinition:
        check = dg.AssetCheckSpec(
            COMPLETE_CHECK,
            asset=stage_key(stage),
            description="No dashboard, dataset or widget failed.",
            blocking=stage is Stage.FLAGS,
        )

        @dg.asset(
            key=stage_key(stage),
            deps=upstream[stage],
            group_name="monitor",
            description=_DESCRIPTIONS[stage],
            partitions_def=partitions,
            backfill_policy=dg.BackfillPolicy.single_run(),
            check_specs=[check],
        )
        def run_stage(context: dg.AssetExecutionContext) -> Iterator[dg.MaterializeResult[None]]:
            project = load_project(root)  # afresh, so that an edit needs no reload
            claim_run(project, context.instance, context.run)
            with suppress(MonitorError):  # the collectors meet the same fault, and record it
                refresh_views_once(project, context)
            ledger = project_ledger(project)
            nights = _nights(context, ledger)
            report = _run(stage, project, ledger, nights, progress)
            for event in materializations(
                [each for each in report.latest if nights.observed and isinstance(each, Observation)]
            ):
                context.log_event(event)
            result = dg.AssetCheckResult(passed=not report.failures, metadata=failure_metadata(report.failures))
            yield dg.MaterializeResult(metadata=stage_metadata(report), check_results=[result])

        return run_stage

    return [stage_asset(stage) for stage in MONITOR_STAGES]


def _run(stage: Stage, project: Project, ledger: Ledger, nights: Nights, progress: Reporter) -> StageReport:
    if stage in COLLECTORS:
        return run_collector(stage, project, ledger, nights, progress)
    report = run_detection(project, ledger, nights, progress)
    report.failures = [f for f in failures_between(ledger, nights.first, nights.last) if f.date in report.nights]
    return report


def _nights(context: dg.AssetExecutionContext, ledger: Ledger) -> Nights:
    first, last = map(date.fromisoformat, context.partition_key_range)
    return plan_nights(ledger, first, last, backfill=is_backfill(context.run))
