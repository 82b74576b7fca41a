"""The nightly assets: the collectors, the flags, and the job that refreshes the dashboards.

Dagster skips whatever depends on a step that raised. So a collector reports a failure through a check
that does not block, and the flags' own check turns the run red once detection has finished.
"""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date

import dagster as dg

from dashboard_monitor.errors import MonitorError
from dashboard_monitor.gate.refresh_job import start_refresh
from dashboard_monitor.ledger.holds import held_tables, in_force
from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.nights import failures_between, flags_between, latest_runs
from dashboard_monitor.ledger.opening import project_ledger
from dashboard_monitor.model.gate import Publication
from dashboard_monitor.model.observations import Observation, Standing
from dashboard_monitor.model.results import Result, worst_first
from dashboard_monitor.model.runs import COLLECTORS, MONITOR_STAGES, Stage
from dashboard_monitor.night.calendar import Nights, batches, dates
from dashboard_monitor.night.collection import Listener, Reporter, Rows, StageReport, run_collector
from dashboard_monitor.night.detection import run_detection
from dashboard_monitor.orchestration.catalog import Catalog
from dashboard_monitor.orchestration.failures import Kind, failure
from dashboard_monitor.orchestration.metadata import failure_metadata, night_metadata
from dashboard_monitor.orchestration.monitor_run import MonitorRun, step
from dashboard_monitor.orchestration.naming import REFRESH_KEY, RESOURCE, owners, stage_key
from dashboard_monitor.orchestration.tags import Mark
from dashboard_monitor.orchestration.widget_events import WidgetEvents
from dashboard_monitor.project.folder import Project

COMPLETE_CHECK = "everything_computed"


def monitor_assets(catalog: Catalog, progress: Reporter) -> list[dg.AssetsDefinition]:
    refresh = [_refresh_step(catalog)] if REFRESH_KEY in catalog else []
    return [*(_stage_step(catalog, stage, progress) for stage in MONITOR_STAGES), *refresh]


def _stage_step(catalog: Catalog, stage: Stage, progress: Reporter) -> dg.AssetsDefinition:
    spec = catalog[stage_key(stage)]
    check = dg.AssetCheckSpec(
        COMPLETE_CHECK,
        asset=spec.key,
        description="No dashboard, dataset or widget failed.",
        blocking=stage is Stage.FLAGS,
        metadata={"owner": owners(catalog.project)[0]},
    )

    @dg.multi_asset(
        name=stage_key(stage).to_python_identifier(),
        specs=[spec],
        check_specs=[check],
        required_resource_keys={RESOURCE},
        backfill_policy=dg.BackfillPolicy.single_run(),
        pool=catalog.pool,
    )
    def run_stage(context: dg.AssetExecutionContext) -> Iterator[dg.MaterializeResult[None] | dg.AssetCheckEvaluation]:
        with step(context, [stage_key(Stage.FLAGS)] if stage in COLLECTORS else []) as run:
            project = run.project_afresh
            ledger = project_ledger(project)
            nights = run.nights_to_monitor()
            with suppress(MonitorError):  # the collectors meet the same fault, and record it
                run.survey()
            widgets = WidgetEvents(context, catalog, nights)

            def describe(night: date, rows: Rows) -> None:
                context.add_asset_metadata(night_metadata(stage, night, rows), spec.key, str(night))
                widgets.record(night, rows)

            report = _run(stage, run, project, ledger, nights, progress, describe)
            for night, rows in _kept(stage, ledger, nights, report):
                describe(night, rows)
            for night, unjudged in _unjudged(catalog, ledger, nights, report) if stage is Stage.FLAGS else ():
                context.add_asset_metadata({"not judged": unjudged}, spec.key, str(night))
        yield from widgets.checks(report.latest)
        result = dg.AssetCheckResult(passed=not report.failures, metadata=failure_metadata(report.failures))
        yield dg.MaterializeResult(check_results=[result])
        if stage is Stage.FLAGS and report.failures:
            raise failure(Kind.DATA, "; ".join(map(_what_failed, report.failures[:5])))

    return run_stage


def _run(
    stage: Stage,
    run: MonitorRun,
    project: Project,
    ledger: Ledger,
    nights: Nights,
    progress: Reporter,
    listener: Listener,
) -> StageReport:
    if stage in COLLECTORS:
        return run_collector(stage, project, ledger, nights, progress, listener)
    if not run.selects_all([stage_key(each) for each in COLLECTORS]):
        _require_collected(run, ledger, nights)
    report = run_detection(project, ledger, nights, progress, listener)
    report.failures = [f for f in failures_between(ledger, nights.first, nights.last) if f.date in report.nights]
    if run.selects_all(run.catalog.monitor_keys):
        run.mark(Mark.MONITORED)
    return report


def _unjudged(catalog: Catalog, ledger: Ledger, nights: Nights, report: StageReport) -> Iterator[tuple[date, str]]:
    """Or a night with no flags would read as one on which all was well."""
    if not nights.observed:
        undated = ledger.latest(Observation, ["date"], nights.first, nights.last, standing=Standing.UNDATED)
        for night in {each.date for each in undated}.intersection(report.nights):
            yield night, "whatever does not filter on the clock, as a backfill cannot tell what it showed then"
    elif held := held_tables(catalog.medallion, ledger, nights.last):
        yield nights.last, f"whatever reads {', '.join(held)}, which the gate was holding"


def _what_failed(result: Result) -> str:
    return f"{result.title or result.dataset or result.dashboard or result.stage}: {result.message}"


def _require_collected(run: MonitorRun, ledger: Ledger, nights: Nights) -> None:
    done = {(each.date, each.stage) for each in latest_runs(ledger, nights.first, nights.last)}
    for night in dates(nights.first, nights.last):
        if missing := [stage for stage in COLLECTORS if (night, stage) not in done]:
            raise run.refusal(f"{missing[0]} has not been collected for {night}. Run the job monitor for it.")


def _kept(stage: Stage, ledger: Ledger, nights: Nights, report: StageReport) -> Iterator[tuple[date, Rows]]:
    """What was observed on the nights that a backfill left alone. It materializes their partitions all the same."""
    left_alone = set(dates(nights.first, nights.last)) - {*report.nights, *(each.date for each in report.failures)}
    for batch in batches(sorted(left_alone)):
        rows: Rows
        if stage is Stage.FLAGS:
            rows = worst_first(flags_between(ledger, batch[0], batch[-1]))
        else:
            rows = ledger.current(Observation, batch[0], batch[-1], stage=stage)
        yield from ((night, [row for row in rows if row.date == night]) for night in batch)


def _refresh_step(catalog: Catalog) -> dg.AssetsDefinition:
    """A step of the monitor job, as that follows every publish and replay, however much of it was held."""

    @dg.multi_asset(
        name=REFRESH_KEY.to_python_identifier(),
        specs=[catalog[REFRESH_KEY]],
        required_resource_keys={RESOURCE},
        backfill_policy=dg.BackfillPolicy.single_run(),
    )
    def refresh_job(context: dg.AssetExecutionContext) -> dg.MaterializeResult[None]:
        with step(context) as run:
            is_observed = run.nights_to_monitor().observed
            published = project_ledger(run.project).select(Publication, *run.nights) if is_observed else []
            started = start_refresh(run.project, in_force(published).values())
        return dg.MaterializeResult(metadata={"run": started or "none, as nothing was published"})

    return refresh_job
