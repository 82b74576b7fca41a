"""The last mile, as checks on each dashboard's asset."""

from collections.abc import Iterator
from datetime import date

import dagster as dg

from dashboard_monitor.ledger.opening import project_ledger
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome, Stage
from dashboard_monitor.night.calendar import plan_nights
from dashboard_monitor.night.last_mile import LAST_MILE_CHECKS, check_last_mile
from dashboard_monitor.orchestration.catalog import Catalog
from dashboard_monitor.orchestration.check_results import note_not_evaluated, verdict
from dashboard_monitor.orchestration.metadata import table
from dashboard_monitor.orchestration.monitor_run import MonitorRun, step
from dashboard_monitor.orchestration.naming import LAST_MILE_KEY, RESOURCE, dashboard_key, stage_key

_PAST = "The last mile was not checked, as the night is past."


def last_mile_asset(catalog: Catalog) -> dg.AssetsDefinition:
    """It looks at every dashboard that there is tonight, whether or not the graph has it yet."""

    @dg.multi_asset(
        name=LAST_MILE_KEY.to_python_identifier(),
        specs=[catalog[LAST_MILE_KEY].replace_attributes(skippable=True)],
        required_resource_keys={RESOURCE},
        backfill_policy=dg.BackfillPolicy.single_run(),
        pool=catalog.pool,
    )
    def last_mile(context: dg.AssetExecutionContext) -> Iterator[dg.MaterializeResult[None] | dg.AssetCheckEvaluation]:
        with step(context, [stage_key(Stage.FLAGS)]) as run:
            if run.selects(stage_key(Stage.FLAGS)):  # by itself, it has to tell of a night that is late
                run.nights_to_monitor()
            if (results := _check(run, run.nights[1])) is None:
                return context.log.info(_PAST)
        for key, result in results:
            if result.outcome is not Outcome.NOT_EVALUATED:
                yield dg.AssetCheckEvaluation(key, result.rule or "", **verdict(result, is_error=result.tripped))
        rows = [{"dashboard": r.dashboard, "check": r.rule, "outcome": r.outcome, "why": r.message} for _, r in results]
        yield dg.MaterializeResult(metadata={"results": table(rows) if rows else "there are no dashboards"})

    return last_mile


def last_mile_checks(catalog: Catalog) -> list[dg.AssetChecksDefinition]:
    """The asset reports on these every night. The step is for someone who executes one by hand."""
    specs = [
        dg.AssetCheckSpec(
            name,
            asset=spec.key,
            description=description,
            additional_deps=[catalog.key(LAST_MILE_KEY)],
            metadata={"owner": ", ".join(spec.owners)},
        )
        for spec in (catalog[dashboard_key(dashboard.name)] for dashboard in catalog.dashboards)
        for name, description in LAST_MILE_CHECKS.items()
    ]
    if not specs:
        return []

    @dg.multi_asset_check(specs=specs, can_subset=True, required_resource_keys={RESOURCE}, pool=catalog.pool)
    def check_dashboards(context: dg.AssetCheckExecutionContext) -> Iterator[dg.AssetCheckResult]:
        with step(context) as run:
            if (results := _check(run, run.night_to_check)) is None and run.has_only_checks:
                raise run.refusal(_PAST)
        for key, result in results or ():
            if dg.AssetCheckKey(key, result.rule or "") not in context.selected_asset_check_keys:
                continue
            if result.outcome is Outcome.NOT_EVALUATED:
                note_not_evaluated(context, key, result)
            else:
                yield dg.AssetCheckResult(
                    asset_key=key, check_name=result.rule, **verdict(result, is_error=result.tripped)
                )

    return [check_dashboards]


def _check(run: MonitorRun, night: date) -> list[tuple[dg.AssetKey, Result]] | None:
    """None for a night that is past."""
    project = run.project_afresh
    ledger = project_ledger(project)
    if not plan_nights(ledger, night, night, backfill=run.is_backfill).observed:
        return None
    results = check_last_mile(project, ledger, night)
    return [(run.catalog.key(dashboard_key(each.dashboard or "")), each) for each in results]
