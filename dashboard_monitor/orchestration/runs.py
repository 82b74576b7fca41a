"""Which night a run is for, and whether it failed for a reason other than its data."""

import re
from collections.abc import Iterable
from datetime import date

import dagster as dg

from dashboard_monitor.errors import EngineError, InputError, MonitorError
from dashboard_monitor.ledger.holds import last_gated_night
from dashboard_monitor.ledger.opening import project_ledger
from dashboard_monitor.orchestration.naming import BACKFILL_TAG, NIGHT_TAG, PROJECT_TAG, REPLAY_JOB
from dashboard_monitor.project.folder import Project

# The ledger has the details of these. Any other error in a step means that the machinery failed.
_ABOUT_THE_DATA = {"DagsterAssetCheckFailedError", "HeldError", "RefusedError"}


def tagged_night(run: dg.DagsterRun) -> date | None:
    partition = run.tags.get("dagster/partition") or run.tags.get("dagster/asset_partition_range_end") or ""
    given = run.tags.get(NIGHT_TAG) or (partition if re.fullmatch(r"\d{4}-\d\d-\d\d", partition) else None)
    return date.fromisoformat(given) if given else None


def night_of(project: Project, run: dg.DagsterRun) -> date:
    """Its tag or its daily partition. Otherwise yesterday or, for a replay, the night that was last tried."""
    if given := tagged_night(run):
        return given
    tried = last_gated_night(project_ledger(project)) if run.job_name == REPLAY_JOB else None
    return tried or project.settings.last_closed_night()


def is_backfill(run: dg.DagsterRun) -> bool:
    return bool({BACKFILL_TAG, "dagster/backfill"} & run.tags.keys())


def claim_run(project: Project, instance: dg.DagsterInstance, run: dg.DagsterRun) -> None:
    """The project's own jobs have the tag already. A selection launched by hand, or a team's own job, does not."""
    if PROJECT_TAG not in run.tags:
        instance.add_run_tags(run.run_id, {PROJECT_TAG: project.name})


def machinery_failure(step_failures: Iterable[dg.DagsterEvent]) -> MonitorError | None:
    for event in step_failures:
        wrapped = event.step_failure_data.error
        error = wrapped and (wrapped.cause or wrapped)
        if error and error.cls_name not in _ABOUT_THE_DATA:
            message = error.message.partition(": ")[2].strip()
            return (
                InputError(message) if error.cls_name == "InputError" else EngineError(f"{event.step_key}: {message}")
            )
    return None


def settled_night(project: Project, instance: dg.DagsterInstance, run: dg.DagsterRun) -> date:
    """The first step writes it on the run, so that a run that crosses midnight keeps to one night."""
    claim_run(project, instance, run)
    if NIGHT_TAG in run.tags:
        return night_of(project, run)
    night = night_of(project, instance.get_run_by_id(run.run_id) or run)
    instance.add_run_tags(run.run_id, {NIGHT_TAG: str(night)})
    return night
