"""What a run's tags say: whose it is, which nights it is for, and what its steps found."""

import re
from datetime import date
from enum import StrEnum

import dagster as dg

from dashboard_monitor.orchestration.naming import GATE_JOBS, MONITOR_JOB
from dashboard_monitor.project.folder import Project

PARTITION = "dagster/partition"
RANGE_START, RANGE_END = "dagster/asset_partition_range_start", "dagster/asset_partition_range_end"

PROJECT = "dashboard_monitor/project"
"""On every run that works on the project's tables or dashboards. The sensors act on no other."""
BACKFILL = "dashboard_monitor/backfill"
COMMAND = "dashboard_monitor/command"
"""On a run that the command executes itself: the project's folder."""
AFTER = "dashboard_monitor/after"
"""The id of the gate's run that this one follows, or `command` if a command has seen to the gate."""
REPORT = "dashboard_monitor/report"
"""On a run of the job `report`: the project's name."""
OUTBOX = "dashboard_monitor/outbox"
"""On a run of the job `report`: the id of the outbox that the sensors have."""


class Mark(StrEnum):
    """Its value is the run's own id, so that a re-execution, which inherits the tag, does not inherit the mark."""

    WHOLE = "dashboard_monitor/whole"
    """It takes every table through the gate."""
    REFUSED = "dashboard_monitor/refused"
    """It was for a night that it could not have, and changed nothing."""
    UNFINISHED = "dashboard_monitor/unfinished"
    """The night wants another try, as when an input was late."""
    WANTS_MONITOR = "dashboard_monitor/wants_monitor"
    MONITORED = "dashboard_monitor/monitored"
    """It monitors the night itself, or whoever launched it does."""

    def put(self, instance: dg.DagsterInstance, run: dg.DagsterRun) -> None:
        instance.add_run_tags(run.run_id, {self.value: run.run_id})

    def is_on(self, run: dg.DagsterRun) -> bool:
        return run.tags.get(self.value) == run.run_id


def partitions_of(run: dg.DagsterRun) -> tuple[str, str] | None:
    first, last = (run.tags.get(PARTITION) or run.tags.get(end) for end in (RANGE_START, RANGE_END))
    return (first, last) if first and last else None


def nights_of(run: dg.DagsterRun) -> tuple[date, date] | None:
    """Its first and last, if its partitions are dates."""
    first, last = map(_as_date, partitions_of(run) or ("", ""))
    return (first, last) if first and last else None


def night_of(run: dg.DagsterRun) -> date | None:
    return nights[1] if (nights := nights_of(run)) else None


def is_backfill(run: dg.DagsterRun) -> bool:
    return bool({BACKFILL, "dagster/backfill"} & run.tags.keys()) or len(set(nights_of(run) or ())) > 1


def backfill_tags(first: date, last: date) -> dict[str, str]:
    return {BACKFILL: "true", RANGE_START: str(first), RANGE_END: str(last)}


def is_whole_job(run: dg.DagsterRun) -> bool:
    """Whether it is the job publish or replay, with no table and no check left out."""
    return run.job_name in GATE_JOBS and not (run.asset_selection or run.asset_check_selection)


def is_job_of_ours(run: dg.DagsterRun) -> bool:
    """Whether it is the whole of publish, replay or monitor, whose steps all run in one process."""
    is_part = run.asset_selection or run.asset_check_selection or run.step_keys_to_execute and run.parent_run_id
    return run.job_name in (*GATE_JOBS, MONITOR_JOB) and not is_part


def is_whole(run: dg.DagsterRun) -> bool:
    """Whether it is a try at the whole gate. One that died before its first step has no mark."""
    return is_whole_job(run) or Mark.WHOLE.is_on(run)


def claim(project: Project, instance: dg.DagsterInstance, run: dg.DagsterRun) -> None:
    """The project's own jobs have the tag already. A selection launched by hand, or a team's own job, does not."""
    if PROJECT not in run.tags:
        instance.add_run_tags(run.run_id, {PROJECT: project.name})


def recent_runs(project: Project, instance: dg.DagsterInstance) -> list[dg.RunRecord]:
    """Newest first, without those that were refused."""
    records = instance.get_run_records(dg.RunsFilter(tags={PROJECT: project.name}), limit=100)
    return [record for record in records if not Mark.REFUSED.is_on(record.dagster_run)]


def end_of(record: dg.RunRecord) -> float:
    return record.end_time or record.update_timestamp.timestamp()


def _as_date(text: str) -> date | None:
    try:
        return date.fromisoformat(text) if re.fullmatch(r"\d{4}-\d\d-\d\d", text) else None
    except ValueError:
        return None
