"""The workspace's jobs that a project watches or starts."""

from dataclasses import dataclass
from datetime import UTC, datetime

from databricks.sdk.service.jobs import QueueSettings, RunLifeCycleState, RunResultState

from dashboard_monitor.engines.databricks.workspace import asking, workspace_client
from dashboard_monitor.project.connections import DatabricksSettings

_ENDED = (RunLifeCycleState.TERMINATED, RunLifeCycleState.INTERNAL_ERROR, RunLifeCycleState.SKIPPED)


@dataclass(frozen=True)
class JobRun:
    id: int
    started_at: datetime
    ending: str | None
    """None while it runs."""
    succeeded: bool
    detail: str


def latest_run(settings: DatabricksSettings, job: int, until: datetime) -> JobRun | None:
    """A skipped run is passed over: it is the one still going, which made it skip, that matters."""
    with asking(f"the job {job}"):
        for run in workspace_client(settings).jobs.list_runs(job_id=job, start_time_to=millis(until)):
            if run.state and run.state.life_cycle_state is not RunLifeCycleState.SKIPPED:
                ending = run.state.result_state or run.state.life_cycle_state
                return JobRun(
                    id=run.run_id or 0,
                    started_at=moment(run.start_time or 0),
                    ending=ending.value if ending and run.state.life_cycle_state in _ENDED else None,
                    succeeded=ending is RunResultState.SUCCESS,
                    detail=" ".join(filter(None, [run.state.state_message, run.run_page_url])),
                )
    return None


def start_job(settings: DatabricksSettings, job: int, token: str) -> int:
    """Returns the run's id without waiting for it. The same token never starts a second run."""
    with asking(f"starting the job {job}"):
        # Queued, as a run that is already going may have read the old rows.
        started = workspace_client(settings).jobs.run_now(job, idempotency_token=token, queue=QueueSettings(True))
    return int(started.run_id)


def moment(milliseconds: int) -> datetime:
    return datetime.fromtimestamp(milliseconds / 1000, UTC)


def millis(time: datetime) -> int:
    return int(time.timestamp() * 1000)
