"""Flags about the workspace rather than the data: unpublished edits, and the upstream job."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, timedelta

from dashboard_monitor.collect.diff import Change, TileChange, diff_dashboards
from dashboard_monitor.collect.running import Runner
from dashboard_monitor.dashboards.loading import Draft, load_dashboards
from dashboard_monitor.dashboards.model import Dashboard
from dashboard_monitor.engines.opening import reading
from dashboard_monitor.errors import MonitorError
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor.model.series import EntityKind, Series
from dashboard_monitor.model.wording import listed
from dashboard_monitor.project.connections import DatabricksSettings
from dashboard_monitor.project.folder import Project
from dashboard_monitor.project.rules import FlagType, Severity

_MOST_TILES_NAMED = 10
_EFFECTS = {
    Change.BROKEN: "break {title}",
    Change.MOVED: "move {title} from {old_display} to {new_display}",
    Change.REMOVED: "remove {title}",
    Change.ADDED: "add {title}",
    Change.FIXED: "mend {title}",
}


def workspace_flags(project: Project, night: date) -> Iterator[Result]:
    """Never raises: whatever goes wrong here, the night's other flags must be written."""
    databricks = project.settings.warehouse.databricks
    if databricks and databricks.upstream_job:
        job = databricks.upstream_job
        if trouble := _trouble_with(job, databricks, project.settings.viewed_at(night + timedelta(days=1))):
            message, cause = f"The upstream job {job} {trouble[0]}.", trouble[1]
            yield Result(
                date=night,
                type=FlagType.FAILURE,
                severity=Severity.HIGH,
                dataset=f"job {job}",
                message=message,
                cause=cause,
                series=Series(EntityKind.MONITOR.id(f"job {job}")),
                outcome=Outcome.ERROR,
                origins=(f"job {job}",),
            )
    if project.settings.live_dashboards:
        yield from _drafts(project, night)


def _trouble_with(job: int, settings: DatabricksSettings, next_night: datetime) -> tuple[str, str] | None:
    from dashboard_monitor.engines.databricks.jobs import latest_run

    now = min(datetime.now(UTC), next_night)
    try:
        run = latest_run(settings, job, now)
    except MonitorError as error:
        return "could not be checked", str(error)
    if run is None:
        return "has never run", "It has no run that these credentials can see."
    account = f"Its run {run.id} began at {run.started_at:%Y-%m-%d %H:%M} UTC"
    if run.ending and not run.succeeded:
        return "failed", f"{account} and ended as {run.ending}. {run.detail}".strip()
    if not run.ending and now - run.started_at > timedelta(minutes=settings.upstream_minutes):
        return "is hanging", f"{account}, more than {settings.upstream_minutes} minutes ago. {run.detail}".strip()
    return None


def _drafts(project: Project, night: date) -> Iterator[Result]:
    try:
        dashboards = load_dashboards(project)
    except MonitorError:  # the collectors have reported it
        return
    published = {dashboard.name: dashboard for dashboard in dashboards.readable}
    for draft in dashboards.drafts:
        effects = _effects(project, night, published[draft.name], draft) if draft.name in published else None
        yield Result(
            date=night,
            type=FlagType.DRAFT,
            severity=Severity.INFO,
            dashboard=draft.name,
            message=f"The dashboard {draft.name} has an unpublished edit.",
            cause=" ".join(filter(None, [effects, draft.caveat])),
            series=Series(EntityKind.DASHBOARD.id(draft.name)),
            origins=(f"draft {draft.name}",),
        )


def _effects(project: Project, night: date, published: Dashboard, draft: Draft) -> str:
    try:
        edited = draft.read(project.settings)
        with reading(project) as warehouse:
            runner = Runner(warehouse, project.settings.viewed_at(night))
            changes = diff_dashboards(published, edited, project.settings, runner)
    except MonitorError as error:
        return f"What it would move is unknown: {error}."
    effects = [_effect(change) for change in changes if change.exposed or change.change in _EFFECTS]
    return (
        f"Publishing it would {listed(effects, _MOST_TILES_NAMED)}."
        if effects
        else "Publishing it would move no tile tonight."
    )


def _effect(change: TileChange) -> str:
    if change.exposed:
        return f"let one viewer see another's rows in {change.name}"
    return _EFFECTS[change.change].format_map(vars(change) | {"title": change.name})
