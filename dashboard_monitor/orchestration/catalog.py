"""Every asset's spec: what it is called, who owns it and what it depends on."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from functools import cached_property
from typing import Any

import dagster as dg

from dashboard_monitor.dashboards.model import Dashboard, Widget, default_sources
from dashboard_monitor.errors import InputError
from dashboard_monitor.gate.order import Verb, ready_after
from dashboard_monitor.lineage.graph import Lineage
from dashboard_monitor.lineage.tables import Medallion, MedallionTable
from dashboard_monitor.model.runs import COLLECTORS, Stage
from dashboard_monitor.orchestration.metadata import plain_text, sql_block
from dashboard_monitor.orchestration.naming import (
    DUCKDB_POOL,
    LAST_MILE_KEY,
    REFRESH_KEY,
    audited_key,
    dashboard_key,
    dataset_key,
    identifier,
    owners,
    stage_key,
    table_key,
    tile_key,
)
from dashboard_monitor.orchestration.translator import MonitorTranslator, Subject
from dashboard_monitor.project.folder import Project
from dashboard_monitor.queries.sources import Source

_STAGES = {
    Stage.PROFILES: "Row counts, null rates and distributions of every dashboard dataset.",
    Stage.KPIS: "The value of every counter tile, recomputed from its dashboard's definition.",
    Stage.SLICES: "Every tile by each slice column, reconciled with its total.",
    Stage.CHARTS: "The marks of every chart and pivot, the row count of every table, and the periods that changed.",
    Stage.FLAGS: "What looks wrong tonight, and why.",
}
_LAST_MILE = "Whether each dashboard refreshed in time, and shows what its reference queries give."
_REFRESH = "Starts the job that refreshes the dashboards, if anything was published tonight."
_LONGEST_TAG = 63

_Described = tuple[dg.AssetSpec, Subject]


@dataclass(frozen=True)
class Catalog:
    """Ask for an asset by its key in `naming`, and get it as the translator left it."""

    project: Project
    medallion: Medallion
    dashboards: Sequence[Dashboard]
    lineage: Lineage
    nights: dg.DailyPartitionsDefinition
    translator: MonitorTranslator

    def __getitem__(self, key: dg.AssetKey) -> dg.AssetSpec:
        spec = self._translated[key]
        # The order of the steps and their nights are not the translator's to take away.
        deps = {self.key(dep.asset_key) for dep in (*spec.deps, *self._own[key][0].deps)}
        return spec.replace_attributes(deps=sorted(deps), partitions_def=self._own[key][0].partitions_def)

    def __contains__(self, key: dg.AssetKey) -> bool:
        return key in self._translated

    def key(self, key: dg.AssetKey) -> dg.AssetKey:
        return self._translated[key].key if key in self else self._existing.get(key, key)

    def published_after(self, table: str) -> list[dg.AssetKey]:
        """The staged tables whose publish waits for this one's build and checks."""
        staged = (name for name, each in self.medallion.items() if each.is_staged)
        return [table_key(name) for name in staged if table in self.lineage.behind([name])]

    def read_by_checks(self, table: MedallionTable) -> list[dg.AssetKey]:
        return [
            table_key(other.name) if ready_after(other, table).verb is Verb.PUBLISH else audited_key(other)
            for other in (self.medallion[name] for name in table.checked_after)
        ]

    def external_specs(self) -> list[dg.AssetSpec]:
        """Of the assets that no step builds."""
        return [self[key] for key in self._translated if key not in self.gate_keys | self.monitor_keys]

    @cached_property
    def gate_keys(self) -> set[dg.AssetKey]:
        built = [table for table in self.medallion.values() if table.is_built]
        return {key for table in built for key in (audited_key(table), table_key(table.name))}

    @cached_property
    def monitor_keys(self) -> set[dg.AssetKey]:
        return {key for key, (_, subject) in self._own.items() if subject.kind == "monitor"}

    @property
    def pool(self) -> str | None:
        return DUCKDB_POOL if self.project.settings.warehouse.duckdb else None

    @cached_property
    def _own(self) -> Mapping[dg.AssetKey, _Described]:
        tables = (each for table in self.medallion.values() for each in self._table(table))
        described = [*tables, *self._datasets(), *self._widgets_and_dashboards(), *self._monitor()]
        return {spec.key: (spec, subject) for spec, subject in described}

    @cached_property
    def _translated(self) -> Mapping[dg.AssetKey, dg.AssetSpec]:
        own = {key: described for key, described in self._own.items() if key not in self._existing}
        return {key: self.translator.get_asset_spec(*described) for key, described in own.items()}

    @cached_property
    def _existing(self) -> Mapping[dg.AssetKey, dg.AssetKey]:
        read = (self.lineage.tables_of(dashboard.name) for dashboard in self.dashboards)
        names = set(self.medallion).union(*read, *(table.upstream for table in self.medallion.values()))
        found = {name: key for name in sorted(names) if (key := self.translator.get_existing_asset(name))}
        if built := [name for name in found if name in self.medallion and self.medallion[name].is_built]:
            raise InputError(f"the monitor builds {built[0]}, so it cannot also be an asset of your own")
        return {table_key(name): key for name, key in found.items()}

    @cached_property
    def _freshness(self) -> dg.FreshnessPolicy | None:
        """A night is late when the alert for a missing night would say so."""
        settings, within = self.project.settings, self.project.routing.night_within
        within = min(max(within, timedelta(minutes=1)), timedelta(hours=23))
        due = datetime.combine(datetime.min, time(settings.hour)) + within
        cron = f"{due.minute} {due.hour} * * *"
        return None if settings.final_night else dg.FreshnessPolicy.cron(cron, within, settings.timezone.key)

    def _table(self, table: MedallionTable) -> Iterator[_Described]:
        engine, layer = "duckdb" if self.project.settings.warehouse.duckdb else "databricks", table.layer.value
        beside = {name: audited_key(self.medallion[name]) for name in table.together if table.is_staged}
        spec = dg.AssetSpec(
            table_key(table.name),
            deps=[beside.get(name) or table_key(name) for name in table.upstream],
            group_name=layer,
            description=table.spec.description or f"The {layer} table {plain_text(table.name)}.",
            owners=owners(self.project, table.spec.owner),
            kinds={layer, engine},
        )
        if table.is_built:
            made_from = {"sql": sql_block(table.sql)} if table.sql else {"files": table.spec.files}
            spec = spec.replace_attributes(partitions_def=self.nights, skippable=True, metadata=made_from)
        if table.is_staged:
            purpose = f"Tonight's {plain_text(table.name)}, which is checked here before any viewer sees it."
            staged = spec.replace_attributes(key=audited_key(table), description=purpose, kinds={"staged", engine})
            yield staged, Subject("staged", table.name, layer)
            # Its checks wait for these too, but they can be left out of a run.
            waits = [key for name in table.together for key in self.read_by_checks(self.medallion[name])]
            spec = spec.replace_attributes(deps=list({*beside.values(), *waits}))
        if table.is_built:
            spec = spec.replace_attributes(freshness_policy=self._freshness)
        yield spec, Subject("table", table.name, layer)

    def _datasets(self) -> Iterator[_Described]:
        dashboards = {each.name: each for each in self.dashboards}
        for (dashboard, name), source in default_sources(self.dashboards, self.project.settings).items():
            title = dashboards[dashboard].dataset_title(name) or name
            spec = self._of_dashboard(dashboard, dataset_key(dashboard, name), "dataset").replace_attributes(
                deps=list(map(table_key, self.lineage.tables_of(dashboard, name))),
                description=f"The dataset {plain_text(title)} of {plain_text(dashboard)}.",
                metadata={"sql": sql_block(source.sql)} if isinstance(source, Source) else {"problem": str(source)},
            )
            yield spec, Subject("dataset", name, dashboard=dashboard, title=title)

    def _widgets_and_dashboards(self) -> Iterator[_Described]:
        for dashboard in self.dashboards:
            widgets = [self._widget(dashboard, widget) for widget in dashboard.widgets]
            yield from widgets
            spec = self._of_dashboard(dashboard.name, dashboard_key(dashboard.name), "dashboard").replace_attributes(
                deps=[each.key for each, _ in widgets],
                description=f"The dashboard {plain_text(dashboard.name)}.",
                partitions_def=None,
            )
            yield spec, Subject("dashboard", dashboard.name, dashboard=dashboard.name)

    def _widget(self, dashboard: Dashboard, widget: Widget) -> _Described:
        key = tile_key(dashboard.name, widget.page, widget.name)
        # Dagster's search reads tags, and not descriptions.
        title = re.sub(r"[^\w.-]+", "_", widget.title, flags=re.ASCII).strip("_")[:_LONGEST_TAG]
        spec = self._of_dashboard(
            dashboard.name,
            key,
            "chart" if widget.kind else "tile",
            deps=[dataset_key(dashboard.name, name) for name in dashboard.datasets if name == widget.dataset],
            description=f"{plain_text(widget.title)}, on {plain_text(dashboard.name)}.",
            metadata={"title": widget.title},
            tags={"title": title},
        )
        return spec, Subject("widget", widget.name, dashboard=dashboard.name, page=widget.page, title=widget.title)

    def _of_dashboard(self, dashboard: str, key: dg.AssetKey, kind: str, **attributes: Any) -> dg.AssetSpec:
        return dg.AssetSpec(
            key,
            group_name=f"dashboard_{identifier(dashboard)}",
            owners=owners(self.project, self.project.settings.owner_of(dashboard)),
            kinds={kind},
            partitions_def=self.nights,
            **attributes,
        )

    def _monitor(self) -> Iterator[_Described]:
        # No step builds a dataset, so Dagster would not order the steps by way of one.
        built = [table for table in self.medallion.values() if table.is_built]
        sources = {name for table in built for name in table.upstream}
        tables = [table_key(table.name) for table in built if table.is_staged or table.name not in sources]
        read = [*tables, *(dataset_key(each.name, name) for each in self.dashboards for name in each.datasets)]
        upstream = {Stage.SLICES: [*read, stage_key(Stage.KPIS)], Stage.FLAGS: list(map(stage_key, COLLECTORS))}
        steps = [(stage_key(stage), purpose, upstream.get(stage, read)) for stage, purpose in _STAGES.items()]
        steps.append((LAST_MILE_KEY, _LAST_MILE, tables))
        if (databricks := self.project.settings.warehouse.databricks) and databricks.refresh_job:
            steps.append((REFRESH_KEY, _REFRESH, tables))
        for key, purpose, deps in steps:
            spec = dg.AssetSpec(
                key,
                deps=deps,
                group_name="monitor",
                description=purpose,
                owners=owners(self.project),
                kinds={"monitor"},
                partitions_def=self.nights,
                freshness_policy=self._freshness,
            )
            yield spec, Subject("monitor", key.path[-1])
