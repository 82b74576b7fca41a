"""Checks for assets that a team defines itself."""

from collections.abc import Mapping, Sequence

import dagster as dg

from dashboard_monitor.errors import InputError
from dashboard_monitor.gate.checks import read_checks
from dashboard_monitor.lineage.tables import find_table, load_medallion
from dashboard_monitor.orchestration.table_checks import as_it_stands, check_step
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
        steps.append(check_step("tripwires", project, medallion, entry, key, checks, as_it_stands))
    return steps
