"""Checks for assets that a team defines itself."""

from collections.abc import Iterator, Mapping, Sequence

import dagster as dg

from dashboard_monitor.errors import InputError
from dashboard_monitor.gate.checks import Check, read_checks
from dashboard_monitor.gate.opening import open_gate
from dashboard_monitor.lineage.tables import find_table, load_medallion
from dashboard_monitor.orchestration.check_results import report_checks
from dashboard_monitor.orchestration.failures import as_failures
from dashboard_monitor.orchestration.table_checks import as_it_stands, check_spec, selected_on
from dashboard_monitor.orchestration.tags import claim, night_of
from dashboard_monitor.project.folder import Project

OwnAsset = dg.AssetsDefinition | dg.AssetSpec | dg.AssetKey | str | Sequence[str]


def attached_checks(project: Project, assets: Mapping[str, OwnAsset]) -> list[dg.AssetChecksDefinition]:
    medallion, steps = load_medallion(project), []
    declared = read_checks(project, medallion.values())
    for name, asset in assets.items():
        entry = find_table(medallion, name)
        if not (checks := [check for check in declared[entry.name] if not check.is_daily]):
            raise InputError(f"{entry.name} has no checks to attach")
        key = asset.key if isinstance(asset, dg.AssetsDefinition | dg.AssetSpec) else dg.AssetKey.from_coercible(asset)
        steps.append(_tripwires(project, entry.name, key, checks))
    return steps


def _tripwires(project: Project, table: str, key: dg.AssetKey, checks: Sequence[Check]) -> dg.AssetChecksDefinition:
    """It asks for no resource, as it is used without the rest of the code location."""
    specs = [check_spec(project, check, key) for check in checks]

    @dg.multi_asset_check(name=f"tripwires__{key.to_python_identifier()}", specs=specs, can_subset=True)
    def run_checks(context: dg.AssetCheckExecutionContext) -> Iterator[dg.AssetCheckResult]:
        claim(project, context.instance, context.run)
        with as_failures(), open_gate(project, night_of(context.run) or project.settings.last_closed_night()) as gate:
            results = as_it_stands(gate, table, selected_on(context, key))
        yield from report_checks(context, [(key, result) for result in results])

    return run_checks
