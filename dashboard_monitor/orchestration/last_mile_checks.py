"""The last mile, as checks on each dashboard's asset."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import dagster as dg

from dashboard_monitor.dashboards.model import Dashboard
from dashboard_monitor.ledger.opening import project_ledger
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor.night.calendar import plan_nights
from dashboard_monitor.night.last_mile import LAST_MILE_CHECKS, check_last_mile
from dashboard_monitor.orchestration.metadata import table
from dashboard_monitor.orchestration.naming import dashboard_key
from dashboard_monitor.orchestration.runs import is_backfill, night_of
from dashboard_monitor.project.folder import load_project


def last_mile_checks(root: Path, dashboards: Sequence[Dashboard]) -> list[dg.AssetChecksDefinition]:
    """One step for all dashboards, since none of these checks blocks."""
    specs = [
        dg.AssetCheckSpec(name, asset=dashboard_key(dashboard.name), description=description)
        for dashboard in dashboards
        for name, description in LAST_MILE_CHECKS.items()
    ]
    if not specs:
        return []

    @dg.multi_asset_check(specs=specs, can_subset=True)
    def last_mile(context: dg.AssetCheckExecutionContext) -> Iterator[dg.AssetCheckResult]:
        project = load_project(root)
        ledger, night = project_ledger(project), night_of(project, context.run)
        if not plan_nights(ledger, night, night, backfill=is_backfill(context.run)).observed:
            return
        for result in check_last_mile(project, ledger, night):
            key = dashboard_key(result.dashboard or "")
            if dg.AssetCheckKey(key, result.rule or "") in context.selected_asset_check_keys:
                yield dg.AssetCheckResult(
                    asset_key=key,
                    check_name=result.rule,
                    passed=result.outcome is Outcome.PASSED,
                    severity=dg.AssetCheckSeverity.ERROR if result.tripped else dg.AssetCheckSeverity.WARN,
                    metadata={
                        "outcome": result.outcome.value,
                        "message": result.message,
                        "night": str(night),
                        "owner": result.owner,
                        "tiles": table(result.sample),
                    },
                )

    return [last_mile]
