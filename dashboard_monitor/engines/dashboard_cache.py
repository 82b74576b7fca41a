"""What was last seen of a workspace's dashboards, in files, so that reading it needs no workspace."""

from collections.abc import Iterator

from pydantic import BaseModel, ValidationError

from dashboard_monitor.project.cache import DASHBOARDS, write_cache
from dashboard_monitor.project.folder import Project


class Cached(BaseModel, frozen=True):
    id: str
    name: str
    source: str
    """The label of the entry in monitor.yaml that found it."""
    revision: str
    definition: str
    """As it was when that revision and the draft agreed."""


class DashboardCache:
    def __init__(self, project: Project) -> None:
        self._project = project

    def __iter__(self) -> Iterator[Cached]:
        for path in sorted(self._project.cached(DASHBOARDS).glob("*.json")):
            try:
                yield Cached.model_validate_json(path.read_bytes())
            except (OSError, ValidationError):
                continue  # the next look at the workspace writes it again

    def put(self, cached: Cached) -> None:
        write_cache(self._project, _name(cached), cached.model_dump_json())

    def forget(self, cached: Cached) -> None:
        self._project.cached(_name(cached)).unlink(missing_ok=True)


def _name(cached: Cached) -> str:
    return f"{DASHBOARDS}/{cached.id}.json"
