"""The job that reads the ledger for the sensors, since a sensor must never wait on the warehouse."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import cast

import dagster as dg

from dashboard_monitor.alerts.outbox.store import open_outbox
from dashboard_monitor.errors import InputError
from dashboard_monitor.gate.replay import awaits_replay
from dashboard_monitor.ledger.opening import project_ledger
from dashboard_monitor.orchestration import tags
from dashboard_monitor.orchestration.failures import as_failures
from dashboard_monitor.orchestration.monitor_run import MonitorRun
from dashboard_monitor.orchestration.naming import REPORT_JOB, RESOURCE, owners
from dashboard_monitor.orchestration.run_reports import report_runs
from dashboard_monitor.project.folder import Project

_UNSHARED = (
    "this run and the sensors do not have the same outbox, so nothing that it filed would be sent. "
    "Keep the outbox in PostgreSQL: set outbox.url_env in monitor.yaml"
)


def report_job(project: Project) -> dg.JobDefinition:
    @dg.job(
        name=REPORT_JOB,
        description="Reads the ledger for the sensors, which start it when they need it.",
        executor_def=dg.in_process_executor,
        owners=owners(project),
    )
    def report() -> None:
        read_ledger()

    return report


def report_request(project: Project, having: Mapping[str, str], run_key: str | None = None) -> dg.RunRequest:
    return dg.RunRequest(run_key, tags={tags.REPORT: project.name, **having}, job_name=REPORT_JOB)


def report_runs_of(project: Project, instance: dg.DagsterInstance, having: Mapping[str, str]) -> list[dg.RunRecord]:
    """The last two, newest first."""
    return list(instance.get_run_records(dg.RunsFilter(tags={tags.REPORT: project.name, **having}), limit=2))


@dg.op(required_resource_keys={RESOURCE})
def read_ledger(context: dg.OpExecutionContext) -> None:
    """Files what people should be told or, when asked about a night, says whether that awaits a replay."""
    run = cast(MonitorRun, getattr(context.resources, RESOURCE))
    with as_failures():
        project = _afresh(run, context)
        if night := tags.night_of(context.run):
            if awaits_replay(project, project_ledger(project), night):
                run.mark(tags.Mark.UNFINISHED)
            return
        with open_outbox(project) as outbox:
            if context.run.tags.get(tags.OUTBOX, outbox.id()) != outbox.id():
                raise InputError(_UNSHARED)
            report_runs(project, outbox, context.instance, datetime.now(UTC))
        run.tell_viewers(project)


def _afresh(run: MonitorRun, context: dg.OpExecutionContext) -> Project:
    """An edit that breaks the project must not silence the alert about that."""
    try:
        return run.project_afresh
    except InputError as error:
        context.log.error(f"Routing as when the code location was loaded: {error}")
        return run.project
