"""A project's dashboards as they are now: in files, in bundles and in the workspace."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from dashboard_monitor.dashboards.lakeview.banner import banner_document, without_banner
from dashboard_monitor.dashboards.lakeview.bundles import bundled_dashboards
from dashboard_monitor.dashboards.lakeview.dashboard import LakeviewDashboard
from dashboard_monitor.dashboards.lakeview.files import dashboard_name, parse_dashboard, read_dashboard
from dashboard_monitor.dashboards.model import Dashboard
from dashboard_monitor.engines.dashboard_cache import DashboardCache
from dashboard_monitor.errors import InputError
from dashboard_monitor.project.folder import Project
from dashboard_monitor.project.settings import Settings


@dataclass(frozen=True)
class Draft:
    """An edit that viewers do not have yet."""

    name: str
    definition: str
    caveat: str | None
    """What it keeps the monitor from doing, if anything."""

    def read(self, settings: Settings) -> Dashboard:
        return without_banner(parse_dashboard(self.name, self.definition, "the draft"), settings)


@dataclass(frozen=True)
class Dashboards:
    readable: list[Dashboard] = field(default_factory=list)
    problems: dict[str, str] = field(default_factory=dict)
    """By dashboard name, or by the entry in monitor.yaml that found none."""
    drafts: list[Draft] = field(default_factory=list)


_Readers = dict[tuple[str, object], Callable[[], LakeviewDashboard]]
"""By each dashboard's name and where it comes from."""


def load_dashboards(project: Project, *, offline: bool = False) -> Dashboards:
    """When `offline`, the workspace's dashboards are as they were last seen, and those never seen are left out."""
    settings = project.settings
    if offline and settings.live_dashboards:  # not kept, as a look at the workspace changes the cache
        return _load(project, offline)
    return project.keep(("dashboards", repr((settings.dashboards, settings.variables))), partial(_load, project, False))


def _load(project: Project, offline: bool) -> Dashboards:
    found = Dashboards()
    readers = _in_files(project, found) | _in_workspace(project, found, offline=offline)
    origins: dict[str, object] = {}
    for (name, origin), read in readers.items():
        try:
            if origins.setdefault(name, origin) != origin:
                raise InputError(f"{origin} is not monitored, as it has the same name as {origins[name]}")
            found.readable.append(without_banner(read(), project.settings))
        except InputError as error:
            found.problems[name] = str(error)
    return found


def read_file(path: Path, variables: Mapping[str, str]) -> Dashboard:
    return read_dashboard(path, variables)


def banner_definition(sql: str) -> dict[str, Any]:
    return banner_document(sql)


def name_of_file(path: Path) -> str:
    return dashboard_name(path)


def file_name(dashboard: str) -> str:
    """`*` gives a pattern for all such files."""
    return f"{dashboard}.lvdash.json"


def _in_files(project: Project, found: Dashboards) -> _Readers:
    readers: _Readers = {}
    variables = project.settings.variables
    for entry in project.settings.dashboards:
        if isinstance(entry, str):
            paths = project.find(entry)
            if not paths:
                found.problems[entry] = f"no file in {project.root} matches {entry}"
            readers |= {(dashboard_name(p), p.resolve()): partial(read_dashboard, p, variables) for p in paths}
        elif entry.bundle:
            readers |= _in_bundle(project.path(entry.bundle), entry.target, variables, found)
    return readers


def _in_bundle(bundle: Path, target: str | None, variables: dict[str, str], found: Dashboards) -> _Readers:
    origin = f"that of {bundle}{f' in {target}' if target else ''}"
    try:
        return {(one.name, origin): partial(one.read, variables) for one in bundled_dashboards(bundle, target)}
    except InputError as error:
        found.problems[bundle.name] = str(error)
        return {}


def _in_workspace(project: Project, found: Dashboards, *, offline: bool) -> _Readers:
    labels, databricks = (
        {entry.label for entry in project.settings.live_dashboards},
        project.settings.warehouse.databricks,
    )
    if not (labels and databricks):
        return {}
    if offline:
        published = [cached for cached in DashboardCache(project) if cached.source in labels]
    else:
        from dashboard_monitor.dashboards.lakeview.workspace import Workspace

        look = Workspace(project, databricks).look()
        published = look.published
        found.problems.update(look.problems)
        found.drafts.extend(Draft(name, *draft) for name, draft in look.drafts.items())
    origins = {f"the dashboard {one.id}": one for one in published}
    return {(one.name, at): partial(parse_dashboard, one.name, one.definition, at) for at, one in origins.items()}
