"""The monitor as a component of a `dg` project."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated

import dagster as dg
from dagster.components.utils.translation import TranslationFn, TranslationFnResolver

from dashboard_monitor.errors import InputError
from dashboard_monitor.lineage.tables import declared_name
from dashboard_monitor.orchestration.location import location_definitions
from dashboard_monitor.orchestration.naming import RESOURCE
from dashboard_monitor.orchestration.translator import MonitorTranslator, Subject
from dashboard_monitor.project.folder import load_project

_Translation = Annotated[
    TranslationFn[Subject],
    TranslationFnResolver[Subject](template_vars_for_translation_fn=lambda subject: {"subject": subject}),
]


@dataclass
class MonitorComponent(dg.Component, dg.Resolvable):
    """Gates a dashboard-monitor project's tables, recomputes its dashboards, and flags wrong numbers."""

    project: Annotated[str, dg.Resolver.default(description="The folder of monitor.yaml, from this file's folder.")]
    existing_assets: Annotated[
        dict[str, str], dg.Resolver.default(description="The key of your own asset for a table, by the table's name.")
    ] = field(default_factory=dict)
    match_dbt_assets: Annotated[
        bool, dg.Resolver.default(description="Take dbt's models to be assets already, with dagster-dbt's keys.")
    ] = True
    translation: _Translation | None = None

    def build_defs(self, context: dg.ComponentLoadContext) -> dg.Definitions:
        project = load_project(context.path / self.project)
        tables = project.settings.tables
        keys = dict(project.dbt.asset_keys) if self.match_dbt_assets else {}
        keys |= {declared_name(tables, name.lower()): key.split("/") for name, key in self.existing_assets.items()}
        translator = _Translator(keys, self.translation)
        # The location's other components may have a resource named duckdb or databricks.
        definitions = location_definitions(project, translator, warehouse_key=f"{RESOURCE}_warehouse")
        if not project.settings.live_dashboards and (unknown := sorted(keys.keys() - translator.asked)):
            raise InputError(f"existing_assets names {unknown[0]}, which the project neither declares nor reads")
        return definitions


@dataclass
class _Translator(MonitorTranslator):
    keys: Mapping[str, list[str]]
    translation: TranslationFn[Subject] | None
    asked: set[str] = field(default_factory=set)

    def get_asset_spec(self, spec: dg.AssetSpec, subject: Subject) -> dg.AssetSpec:
        return self.translation(spec, subject) if self.translation else spec

    def get_existing_asset(self, table: str) -> dg.AssetKey | None:
        self.asked.add(table)
        return dg.AssetKey(self.keys[table]) if table in self.keys else None
