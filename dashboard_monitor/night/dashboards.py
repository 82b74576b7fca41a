"""A project's dashboards, as they are on disk now."""

from dataclasses import dataclass
from pathlib import Path

from dashboard_monitor.errors import InputError
from dashboard_monitor.lakeview.files import dashboard_name, read_dashboard
from dashboard_monitor.lakeview.model import Dashboard
from dashboard_monitor.project.folder import Project


@dataclass(frozen=True)
class Dashboards:
    readable: list[Dashboard]
    problems: dict[str, str]
    """By dashboard name, or by the pattern that matched no file."""


def load_dashboards(project: Project) -> Dashboards:
    files: dict[str, Path] = {}
    problems = {}
    for pattern in project.settings.dashboards:
        found = project.find(pattern)
        if not found:
            problems[pattern] = f"no file in {project.root} matches {pattern}"
        for path in found:
            name = dashboard_name(path)
            if files.setdefault(name, path).resolve() != path.resolve():
                problems[name] = f"{path} is not monitored, as it has the same name as {files[name]}"
    readable = []
    for name, path in files.items():
        try:
            readable.append(read_dashboard(path, project.settings.variables))
        except InputError as error:
            problems[name] = str(error)
    return Dashboards(readable, problems)
