"""Results as Dagster's check results, with their evidence."""

from collections.abc import Iterator, Sequence
from typing import Any

import dagster as dg

from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor.orchestration.failures import Kind, failure
from dashboard_monitor.orchestration.metadata import sql_block, table

Context = dg.AssetExecutionContext | dg.AssetCheckExecutionContext


def report_checks(
    context: Context, results: Sequence[tuple[dg.AssetKey, Result]], *, may_block: bool = True
) -> Iterator[dg.AssetCheckResult]:
    """Those that were selected. Then it fails the step, if one of them shuts the gate."""
    selected = context.selected_asset_check_keys
    results = [(key, each) for key, each in results if dg.AssetCheckKey(key, each.rule or "") in selected]
    for key, result in results:
        if result.outcome is Outcome.NOT_EVALUATED:
            note_not_evaluated(context, key, result)
        else:
            is_error = result.shuts_gate and may_block
            yield dg.AssetCheckResult(asset_key=key, check_name=result.rule, **verdict(result, is_error=is_error))
    if may_block and (failed := [result.headline for _, result in results if result.shuts_gate]):
        raise failure(Kind.DATA, "; ".join(failed))


def note_not_evaluated(context: Context, key: dg.AssetKey, result: Result) -> None:
    """Dagster knows only passed and failed. With no result, it shows the check as skipped."""
    why = {f"{result.rule} was not evaluated": result.message, "night": str(result.date)}
    context.op_execution_context.log_event(dg.AssetObservation(key, metadata=why))


def verdict(result: Result, *, is_error: bool) -> dict[str, Any]:
    evidence = {
        "outcome": result.outcome.value,
        "message": result.message,
        "night": str(result.date),
        "offending rows": result.offending_rows,
        "rows checked": result.checked_rows,
        "threshold": result.threshold,
        "owner": result.owner,
        "sample": table(result.sample) if result.sample else None,
        "sql": sql_block(result.sql) if result.sql else None,
    }
    return {
        "passed": result.outcome is Outcome.PASSED,
        "severity": dg.AssetCheckSeverity.ERROR if is_error else dg.AssetCheckSeverity.WARN,
        "metadata": {name: value for name, value in evidence.items() if value is not None},
    }
