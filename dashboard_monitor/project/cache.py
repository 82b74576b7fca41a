"""What was last seen of the workspace, in files, so that reading it wakes nothing. Each run writes it again."""

from collections.abc import Mapping
from uuid import uuid4

from dashboard_monitor.errors import EngineError
from dashboard_monitor.project.folder import Project

DASHBOARDS, VIEWS, TIES = "dashboards", "views.json", "ties.json"


def write_cache(project: Project, name: str, text: str) -> None:
    """A reader sees the old file or the new one, and never half of it."""
    file = project.cached(name)
    unfinished = file.with_suffix(f".{uuid4().hex}.tmp")
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        unfinished.write_text(text, "utf-8")
        unfinished.replace(file)
    except OSError as error:
        raise EngineError(f"{file} cannot be written: {error.strerror}") from error


def packed_cache(project: Project) -> dict[str, str]:
    """Every file's text, by its name."""
    names = [VIEWS, TIES, *(f"{DASHBOARDS}/{file.name}" for file in sorted(project.cached(DASHBOARDS).glob("*.json")))]
    return {name: project.cached(name).read_text("utf-8") for name in names if project.cached(name).exists()}


def unpack_cache(project: Project, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        write_cache(project, name, text)
