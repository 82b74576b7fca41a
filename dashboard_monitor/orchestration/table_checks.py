"""A table's checks as asset checks, with their evidence."""

from collections.abc import Callable, Collection, Iterator, Sequence

import dagster as dg

from dashboard_monitor.gate.auditing import inspect
from dashboard_monitor.gate.checks import Check, checks_of
from dashboard_monitor.gate.gate import Gate
from dashboard_monitor.gate.opening import open_gate
from dashboard_monitor.lineage.tables import Medallion, MedallionTable
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor.orchestration.metadata import sql_block, table
from dashboard_monitor.orchestration.naming import LATE_TAG
from dashboard_monitor.orchestration.runs import settled_night
from dashboard_monitor.orchestration.views import refresh_views_once
from dashboard_monitor.project.folder import Project

Audit = Callable[[Gate, MedallionTable, Collection[str]], list[Result]]


def as_it_stands(gate: Gate, entry: MedallionTable, names: Collection[str]) -> list[Result]:
    return inspect(gate, entry, [check for check in checks_of(gate.project, entry) if check.name in names])


def check_step(
    name: str,
    project: Project,
    medallion: Medallion,
    entry: MedallionTable,
    key: dg.AssetKey,
    checks: Sequence[Check],
    audit: Audit,
    op_tags: dict[str, int] | None = None,
) -> dg.AssetChecksDefinition:
    """One step for each table, as a failure stops everything that depends on its step."""
    specs = [
        dg.AssetCheckSpec(
            check.name,
            asset=key,
            description=check.description,
            blocking=check.blocking,
            metadata={"severity": check.severity.value, "owner": check.owner, "tags": ", ".join(check.options.tags)},
        )
        for check in checks
    ]

    @dg.multi_asset_check(name=f"{name}__{key.to_python_identifier()}", specs=specs, can_subset=True, op_tags=op_tags)
    def run_checks(context: dg.AssetCheckExecutionContext) -> Iterator[dg.AssetCheckResult]:
        refresh_views_once(project, context)
        with open_gate(project, settled_night(project, context.instance, context.run), medallion) as gate:
            results = audit(gate, entry, {selected.name for selected in context.selected_asset_check_keys})
        if any(result.is_late for result in results):
            context.instance.add_run_tags(context.run.run_id, {LATE_TAG: "true"})
        yield from (check_result(key, result) for result in results)

    return run_checks


def check_result(key: dg.AssetKey, result: Result) -> dg.AssetCheckResult:
    """Dagster knows only passed and failed, so a check that was not evaluated shows as a warning."""
    return dg.AssetCheckResult(
        asset_key=key,
        check_name=result.rule,
        passed=result.outcome is Outcome.PASSED,
        severity=dg.AssetCheckSeverity.ERROR if result.shuts_gate else dg.AssetCheckSeverity.WARN,
        metadata={
            "outcome": result.outcome.value,
            "message": result.message,
            "night": str(result.date),
            "offending rows": result.offending_rows,
            "rows checked": result.checked_rows,
            "threshold": result.threshold,
            "owner": result.owner,
            "sample": table(result.sample),
            "sql": sql_block(result.sql or ""),
        },
    )
