"""An asset for each medallion table. Gold has two: the staged rows that are checked, and the published ones."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from typing import Any

import dagster as dg

from dashboard_monitor.gate.auditing import audit
from dashboard_monitor.gate.building import build
from dashboard_monitor.gate.checks import TILE_GATE, checks_of, checks_on_load
from dashboard_monitor.gate.gate import Gate
from dashboard_monitor.gate.opening import open_gate
from dashboard_monitor.gate.order import Step, Verb, running_order
from dashboard_monitor.gate.publishing import RefusedError, publish
from dashboard_monitor.gate.tile_gate import judge_tiles
from dashboard_monitor.lineage.tables import Medallion, MedallionTable
from dashboard_monitor.model.gate import Publication
from dashboard_monitor.model.results import Result
from dashboard_monitor.orchestration.metadata import sql_block, table
from dashboard_monitor.orchestration.naming import audited_key, table_key
from dashboard_monitor.orchestration.runs import settled_night
from dashboard_monitor.orchestration.table_checks import as_it_stands, check_result, check_step
from dashboard_monitor.orchestration.views import refresh_views_once
from dashboard_monitor.project.folder import Project
from dashboard_monitor.sql.names import quote_dotted

_TILE_GATE = "No tile that computes would fail on the staged rows, and they break no promoted rule."


class TableAssets:
    def __init__(self, project: Project, medallion: Medallion) -> None:
        self._project = project
        self._medallion = medallion
        # Priorities order the steps without making one wait for a table that it merely reads in a check.
        steps = running_order(project, medallion)
        self._tags = {step: {"dagster/priority": -place} for place, step in enumerate(steps)}

    def assets(self) -> Iterator[dg.AssetsDefinition | dg.AssetSpec]:
        for entry in self._medallion.values():
            if entry.is_built:
                yield self._build(entry)
            else:
                yield self._spec(entry, [table_key(name) for name in entry.upstream])
            if entry.is_staged and entry.name == entry.together[0]:
                yield self._publish(entry.together)

    def checks(self) -> list[dg.AssetChecksDefinition]:
        return [
            check_step(
                "check",
                self._project,
                self._medallion,
                entry,
                audited_key(entry),
                checks,
                audit,
                self._tags[Step(Verb.AUDIT, name)],
            )
            for name, entry in self._medallion.items()
            if (checks := checks_on_load(self._project, entry))
        ]

    def daily_checks(self) -> list[dg.AssetChecksDefinition]:
        return [
            check_step("daily", self._project, self._medallion, entry, table_key(name), checks, as_it_stands)
            for name, entry in self._medallion.items()
            if (checks := [check for check in checks_of(self._project, entry) if check.is_daily])
        ]

    def _gate(self, context: dg.AssetExecutionContext) -> AbstractContextManager[Gate]:
        refresh_views_once(self._project, context)
        return open_gate(self._project, settled_night(self._project, context.instance, context.run), self._medallion)

    def _spec(self, entry: MedallionTable, deps: list[dg.AssetKey]) -> dg.AssetSpec:
        return dg.AssetSpec(
            table_key(entry.name),
            deps=deps,
            group_name=entry.layer.value,
            description=entry.spec.description,
            metadata={"owner": entry.spec.owner} if entry.spec.owner else {},
            skippable=entry.is_staged,
        )

    def _build(self, entry: MedallionTable) -> dg.AssetsDefinition:
        staged = f"Tonight's {entry.name}, before it is published."

        @dg.asset(
            key=audited_key(entry),
            deps=[audited_key(self._medallion[n]) if n in entry.together else table_key(n) for n in entry.upstream],
            group_name=entry.layer.value,
            kinds={"sql" if entry.sql else "file"},
            description=staged if entry.is_staged else entry.spec.description,
            metadata={"sql": sql_block(entry.sql)} if entry.sql else {"files": entry.spec.files},
            op_tags=self._tags[Step(Verb.BUILD, entry.name)],
        )
        def build_table(context: dg.AssetExecutionContext) -> dg.MaterializeResult[None]:
            with self._gate(context) as gate:
                built = build(gate, gate.medallion[entry.name])  # with the views as they are now
                ((rows,),) = gate.warehouse.query(f"SELECT COUNT(*) FROM {quote_dotted(built.written_to)}")
            return dg.MaterializeResult(
                data_version=dg.DataVersion(built.version),
                metadata={"dagster/row_count": rows, "dagster/table_name": built.written_to, "night": str(gate.night)},
            )

        return build_table

    def _publish(self, names: tuple[str, ...]) -> dg.AssetsDefinition:
        entries = [self._medallion[name] for name in names]

        @dg.multi_asset(
            name=f"publish__{table_key(names[0]).to_python_identifier()}",
            specs=[self._spec(entry, [audited_key(each) for each in entries]) for entry in entries],
            check_specs=[dg.AssetCheckSpec(TILE_GATE, asset=table_key(name), description=_TILE_GATE) for name in names],
            can_subset=True,
            op_tags=self._tags[Step(Verb.PUBLISH, names[0])],
        )
        def publish_tables(
            context: dg.AssetExecutionContext,
        ) -> Iterator[dg.MaterializeResult[None] | dg.AssetCheckResult]:
            """Publishes the whole group, whichever of it is selected."""
            try:
                with self._gate(context) as gate:
                    if context.selected_asset_keys:
                        published, tiles = publish(gate, names)
                    else:
                        published, tiles = [], judge_tiles(gate, list(gate.builds(names).values()))
            except RefusedError as refusal:
                yield from _tile_results(context, refusal.tiles)
                raise
            yield from _materialized(context, published)
            yield from _tile_results(context, tiles)

        return publish_tables


def _tile_results(context: dg.AssetExecutionContext, results: Sequence[Result]) -> Iterator[dg.AssetCheckResult]:
    selected = {key.asset_key for key in context.selected_asset_check_keys}
    return (check_result(key, result) for result in results if (key := table_key(result.table or "")) in selected)


def _materialized(
    context: dg.AssetExecutionContext, published: list[Publication]
) -> Iterator[dg.MaterializeResult[None]]:
    for each in published:
        key = table_key(each.table)
        metadata: dict[str, Any] = {"night": str(each.date), "quarantined": table(each.quarantined)}
        if key in context.selected_asset_keys:
            yield dg.MaterializeResult(asset_key=key, data_version=dg.DataVersion(each.version), metadata=metadata)
        else:
            context.log_event(dg.AssetMaterialization(key, metadata=metadata))
