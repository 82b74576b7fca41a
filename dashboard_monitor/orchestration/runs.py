"""Which night a run is for."""

import re
from datetime import date

import dagster as dg

from dashboard_monitor.ledger.opening import project_ledger
from dashboard_monitor.night.holding import last_gated_night
from dashboard_monitor.orchestration.naming import BACKFILL_TAG, NIGHT_TAG, REPLAY_JOB
from dashboard_monitor.project.folder import Project


def night_of(project: Project, run: dg.DagsterRun) -> date:
    """Its tag or its daily partition. Otherwise yesterday or, for a replay, the night that was last tried."""
    partition = run.tags.get("dagster/partition") or run.tags.get("dagster/asset_partition_range_end") or ""
    if given := run.tags.get(NIGHT_TAG) or (partition if re.fullmatch(r"\d{4}-\d\d-\d\d", partition) else None):
        return date.fromisoformat(given)
    tried = last_gated_night(project_ledger(project)) if run.job_name == REPLAY_JOB else None
    return tried or project.settings.last_closed_night()


def is_backfill(run: dg.DagsterRun) -> bool:
    return bool({BACKFILL_TAG, "dagster/backfill"} & run.tags.keys())


def settled_night(project: Project, instance: dg.DagsterInstance, run: dg.DagsterRun) -> date:
    """The first step writes it on the run, so that a run that crosses midnight keeps to one night."""
    if NIGHT_TAG in run.tags:
        return night_of(project, run)
    night = night_of(project, instance.get_run_by_id(run.run_id) or run)
    instance.add_run_tags(run.run_id, {NIGHT_TAG: str(night)})
    return night
