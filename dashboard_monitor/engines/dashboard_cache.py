"""What was last seen of a workspace's dashboards, in files, so that reading it needs no workspace."""

from collections.abc import Iterator
from datetime import date
from pathlib import Path
from uuid import uuid4

from pydantic import BaseModel, ValidationError

from dashboard_monitor.errors import EngineError
from dashboard_monitor.project.folder import Project

_FOLDER = Path(".monitor/dashboards")


class Cached(BaseModel, frozen=True):
    id: str
    name: str
    source: str
    """The label of the entry in monitor.yaml that found it."""
    revision: str
    definition: str
    """As it was when that revision and the draft agreed."""
    seen_on: date


class DashboardCache:
    def __init__(self, project: Project) -> None:
        self._folder = project.path(_FOLDER)

    def __iter__(self) -> Iterator[Cached]:
        for path in sorted(self._folder.glob("*.json")):
            try:
                yield Cached.model_validate_json(path.read_bytes())
            except (OSError, ValidationError):
                continue  # the next look at the workspace writes it again

    def put(self, cached: Cached) -> None:
        unfinished = self._folder / f"{uuid4().hex}.tmp"
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            unfinished.write_text(cached.model_dump_json(), "utf-8")
            unfinished.replace(self._path(cached))
        except OSError as error:
            raise EngineError(f"{self._folder} cannot be written: {error.strerror}") from error

    def forget(self, cached: Cached) -> None:
        self._path(cached).unlink(missing_ok=True)

    def _path(self, cached: Cached) -> Path:
        return self._folder / f"{cached.id}.json"
