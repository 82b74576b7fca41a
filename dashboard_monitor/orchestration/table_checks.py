"""A step for each table's checks. A failure stops everything that depends on its step, so tables do not share one."""

from collections.abc import Collection, Iterator, Mapping, Sequence

import dagster as dg

from dashboard_monitor.gate.auditing import audit, inspect
from dashboard_monitor.gate.checks import Check, checks_of, checks_on_load
from dashboard_monitor.gate.gate import Gate
from dashboard_monitor.gate.order import checked_together
from dashboard_monitor.gate.turns import require_checkable
from dashboard_monitor.lineage.tables import MedallionTable
from dashboard_monitor.model.results import Result
from dashboard_monitor.orchestration.catalog import Catalog
from dashboard_monitor.orchestration.check_results import report_checks
from dashboard_monitor.orchestration.monitor_run import step
from dashboard_monitor.orchestration.naming import GATE_JOBS, RESOURCE, audited_key, owners, table_key
from dashboard_monitor.orchestration.tags import Mark
from dashboard_monitor.project.folder import Project


def load_checks(catalog: Catalog) -> list[dg.AssetChecksDefinition]:
    checks = {name: checks_on_load(catalog.project, entry) for name, entry in catalog.medallion.items()}
    groups = ({name: checks[name] for name in names if checks[name]} for names in checked_together(catalog.medallion))
    return [_audit_step(catalog, group) for group in groups if group]


def daily_checks(catalog: Catalog) -> list[dg.AssetChecksDefinition]:
    return [
        _daily_step(catalog, entry, checks)
        for entry in catalog.medallion.values()
        if (checks := [check for check in checks_of(catalog.project, entry) if check.is_daily])
    ]


def check_spec(
    project: Project, check: Check, key: dg.AssetKey, after: Sequence[dg.AssetKey] = ()
) -> dg.AssetCheckSpec:
    facts = {"severity": check.severity.value, "owner": check.owner or owners(project)[0]}
    return dg.AssetCheckSpec(
        check.name,
        asset=key,
        description=check.description,
        blocking=check.blocking,
        additional_deps=after,
        metadata=facts | ({"tags": ", ".join(check.options.tags)} if check.options.tags else {}),
    )


def as_it_stands(gate: Gate, table: str, names: Collection[str]) -> list[Result]:
    entry = gate.medallion[table]
    return inspect(gate, entry, [check for check in checks_of(gate.project, entry) if check.name in names])


def selected_on(context: dg.AssetCheckExecutionContext, key: dg.AssetKey) -> set[str]:
    return {each.name for each in context.selected_asset_check_keys if each.asset_key == key}


def _audit_step(catalog: Catalog, checks: Mapping[str, Sequence[Check]]) -> dg.AssetChecksDefinition:
    tables = [catalog.medallion[name] for name in checks]
    keys = {table.name: catalog.key(audited_key(table)) for table in tables}
    after = {table.name: list(map(catalog.key, catalog.read_by_checks(table))) for table in tables}
    specs = [check_spec(catalog.project, check, keys[name], after[name]) for name in checks for check in checks[name]]

    @dg.multi_asset_check(
        name=f"check__{audited_key(tables[0]).to_python_identifier()}",
        specs=specs,
        can_subset=True,
        required_resource_keys={RESOURCE},
        pool=catalog.pool,
    )
    def run_checks(context: dg.AssetCheckExecutionContext) -> Iterator[dg.AssetCheckResult]:
        with step(context, catalog.published_after(tables[0].name)) as run:
            if run.is_backfill:
                return
            if run.why_past and (run.run.job_name in GATE_JOBS or run.has_only_checks):
                raise run.refusal(run.why_past)
            if run.why_past:  # today's rows say nothing of it, and a team's own run must go on
                return context.log.warning(f"These checks were not run. {run.why_past}")
            with run.gate(run.night_to_check) as gate:
                wanted = {name: names for name, key in keys.items() if (names := selected_on(context, key))}
                if not run.selects_all(catalog.gate_keys):
                    require_checkable(gate, wanted)
                results = [(keys[n], each) for n in wanted for each in audit(gate, gate.medallion[n], wanted[n])]
            if any(result.is_late for _, result in results):
                run.mark(Mark.UNFINISHED)
        yield from report_checks(context, results)

    return run_checks


def _daily_step(catalog: Catalog, entry: MedallionTable, checks: Sequence[Check]) -> dg.AssetChecksDefinition:
    key = catalog.key(table_key(entry.name))

    @dg.multi_asset_check(
        name=f"daily__{table_key(entry.name).to_python_identifier()}",
        specs=[check_spec(catalog.project, check, key) for check in checks],
        can_subset=True,
        required_resource_keys={RESOURCE},
        pool=catalog.pool,
    )
    def run_checks(context: dg.AssetCheckExecutionContext) -> Iterator[dg.AssetCheckResult]:
        with step(context) as run:
            if run.is_backfill:
                return
            with run.gate(run.night_to_check) as gate:
                results = as_it_stands(gate, entry.name, selected_on(context, key))
        yield from report_checks(context, [(key, result) for result in results])

    return run_checks
