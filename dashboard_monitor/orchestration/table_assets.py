"""A step for each table that is built, and one for each group of tables that is published together."""

from collections.abc import Iterator, Sequence
from typing import Any

import dagster as dg
from filelock import FileLock

from dashboard_monitor.gate.auditing import run_missing_checks
from dashboard_monitor.gate.building import build
from dashboard_monitor.gate.checks import TILE_GATE
from dashboard_monitor.gate.publishing import RefusedError, publish
from dashboard_monitor.gate.replay import unfinished_tables
from dashboard_monitor.gate.tile_gate import judge_tiles
from dashboard_monitor.gate.turns import are_audited, require_built, require_checkable, require_sources
from dashboard_monitor.ledger.opening import project_ledger
from dashboard_monitor.lineage.tables import MedallionTable
from dashboard_monitor.model.gate import Build, Publication
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor.orchestration.catalog import Catalog
from dashboard_monitor.orchestration.check_results import report_checks, verdict
from dashboard_monitor.orchestration.metadata import table
from dashboard_monitor.orchestration.monitor_run import MonitorRun, step
from dashboard_monitor.orchestration.naming import RESOURCE, audited_key, table_key
from dashboard_monitor.orchestration.tags import Mark, is_whole_job

_TILE_GATE = "No widget that computes would fail on the staged rows, and they break no blocking rule."

_Yielded = Iterator[dg.MaterializeResult[None] | dg.AssetCheckResult | dg.AssetCheckEvaluation]


def table_assets(catalog: Catalog) -> list[dg.AssetsDefinition]:
    tables = catalog.medallion.values()
    groups = dict.fromkeys(entry.together for entry in tables if entry.is_staged)
    builds = [_build_step(catalog, entry) for entry in tables if entry.is_built]
    return [*builds, *(_publish_step(catalog, names) for names in groups)]


def _build_step(catalog: Catalog, entry: MedallionTable) -> dg.AssetsDefinition:
    @dg.multi_asset(
        name=audited_key(entry).to_python_identifier(),
        specs=[catalog[audited_key(entry)]],
        required_resource_keys={RESOURCE},
        backfill_policy=dg.BackfillPolicy.single_run(),
        pool=catalog.pool,
    )
    def build_table(context: dg.AssetExecutionContext) -> _Yielded:
        with step(context, catalog.published_after(entry.name)) as run:
            if run.is_backfill:
                return _pass_over(context, run)
            with run.gate(run.night_to_write()) as gate:
                if not run.selects_all(catalog.gate_keys):
                    require_sources(gate, gate.medallion[entry.name])
                built = build(gate, gate.medallion[entry.name])
                rows = gate.versions.built[built.written_to].rows
        yield dg.MaterializeResult(
            data_version=dg.DataVersion(built.version),
            metadata={"dagster/row_count": rows, "dagster/table_name": built.written_to},
        )

    return build_table


def _publish_step(catalog: Catalog, names: tuple[str, ...]) -> dg.AssetsDefinition:
    checks = [
        dg.AssetCheckSpec(
            TILE_GATE,
            asset=spec.key,
            description=_TILE_GATE,
            blocking=True,
            metadata={"severity": "critical", "owner": ", ".join(spec.owners)},
        )
        for spec in (catalog[table_key(name)] for name in names)
    ]

    @dg.multi_asset(
        name=f"publish__{table_key(names[0]).to_python_identifier()}",
        description="Publishes the whole group, whichever of it is selected.",
        specs=[catalog[table_key(name)] for name in names],
        check_specs=checks,
        can_subset=True,
        required_resource_keys={RESOURCE},
        backfill_policy=dg.BackfillPolicy.single_run(),
        pool=catalog.pool,
    )
    def publish_tables(context: dg.AssetExecutionContext) -> _Yielded:
        published: Sequence[Publication] = ()
        left_out: list[Result] = []
        with step(context) as run:
            if run.is_backfill:
                return _pass_over(context, run)
            try:
                if context.selected_asset_keys:
                    published, tiles = _publish(context, run, names, left_out)
                else:
                    tiles = _judge_tiles(run, names)
            except RefusedError as refusal:
                yield from _evaluations(catalog, left_out)
                yield from report_checks(context, _by_key(catalog, refusal.tiles))
                raise
            yield from _evaluations(catalog, left_out)
            yield from _materialized(context, catalog, published)
            # A failure that an owner has waived stops nothing.
            yield from report_checks(context, _by_key(catalog, tiles), may_block=not published)

    return publish_tables


def _pass_over(context: dg.AssetExecutionContext, run: MonitorRun) -> None:
    """Dagster skips the steps after this one too, so a sensor reconstructs the nights in a run of their own."""
    if not any(map(run.selects, run.catalog.monitor_keys)):
        raise run.refusal("A backfill never builds or publishes tables. Backfill the job monitor instead.")
    run.nights_to_monitor()
    context.log.info("A backfill never builds or publishes tables. The job monitor will follow for these nights.")
    run.mark(Mark.WANTS_MONITOR)


def _publish(
    context: dg.AssetExecutionContext, run: MonitorRun, names: tuple[str, ...], left_out: list[Result]
) -> tuple[list[Publication], list[Result]]:
    """The results of any checks that it had to run itself are added to `left_out`."""
    night, is_whole = run.night_to_write(), run.selects_all(run.catalog.gate_keys)
    group = run.medallion[names[0]].together
    # Two steps may find that their tables now go together, and only one of them can publish those at a time.
    with FileLock(run.project.cached("publish.lock")), run.gate(night) as gate:
        others = [name for name in group if name not in names and run.selects(table_key(name))]
        if others and not are_audited(gate, others):
            context.log.warning(f"This now goes with {', '.join(others)}, whose step will publish them together.")
            run.mark(Mark.UNFINISHED)
            return [], []
        if not is_whole_job(run.run):
            require_checkable(gate, group)
            left_out += run_missing_checks(gate, group)
        published = publish(gate, group)
        if not is_whole and not unfinished_tables(gate.project, gate.ledger, night):
            run.mark(Mark.WANTS_MONITOR)
        return published


def _judge_tiles(run: MonitorRun, names: tuple[str, ...]) -> list[Result]:
    """On the rows that were staged last."""
    staged = project_ledger(run.project).latest(Build, [], table=names)
    with run.gate(staged[0].date if staged else run.night_to_check) as gate:
        group = gate.medallion[names[0]].together
        require_built(gate, group)
        return judge_tiles(gate, list(gate.builds(group).values()))


def _by_key(catalog: Catalog, results: Sequence[Result]) -> list[tuple[dg.AssetKey, Result]]:
    return [(catalog.key(table_key(result.table or "")), result) for result in results]


def _evaluations(catalog: Catalog, results: Sequence[Result]) -> _Yielded:
    for each in (result for result in results if result.outcome is not Outcome.NOT_EVALUATED):
        key = catalog.key(audited_key(catalog.medallion[each.table or ""]))
        yield dg.AssetCheckEvaluation(key, each.rule or "", **verdict(each, is_error=each.shuts_gate))


def _materialized(context: dg.AssetExecutionContext, catalog: Catalog, published: Sequence[Publication]) -> _Yielded:
    for each in published:
        key = catalog.key(table_key(each.table))
        metadata: dict[str, Any] = {"quarantined": table(each.quarantined)}
        if key in context.selected_asset_keys:
            yield dg.MaterializeResult(asset_key=key, data_version=dg.DataVersion(each.version), metadata=metadata)
        else:
            context.log_event(dg.AssetMaterialization(key, metadata=metadata, partition=str(each.date)))
