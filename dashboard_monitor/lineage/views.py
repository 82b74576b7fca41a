"""What was last seen of the warehouse's views, in a file, so that reading lineage needs no warehouse."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from uuid import uuid4

from pydantic import TypeAdapter, ValidationError

from dashboard_monitor.engines.interface import View, Warehouse
from dashboard_monitor.errors import EngineError
from dashboard_monitor.project.folder import Project

_FILE = Path(".monitor/views.json")
_VIEWS = TypeAdapter(dict[str, View])


def known_views(project: Project) -> dict[str, View]:
    """By name, under each spelling that some SQL uses."""
    try:
        return _VIEWS.validate_json(project.path(_FILE).read_bytes())
    except (OSError, ValidationError):
        return {}  # every run writes it again before it relies on it


def read_views(project: Project, warehouse: Warehouse, names: Iterable[str], is_table: Callable[[str], bool]) -> None:
    """Ask which of these names are views, and which of the names in those, however deep."""
    answers: dict[str, View | None] = {}
    wanted = set(names)
    with ThreadPoolExecutor(warehouse.concurrency) as pool:
        while fresh := sorted(wanted - answers.keys()):
            found = list(pool.map(lambda name: None if is_table(name) else warehouse.views.find(name), fresh))
            answers.update(zip(fresh, found, strict=True))
            wanted.update(name for view in found if view for name in view.reads)
    # Those not asked about are kept, as the dashboard that reads them may be unreadable just now.
    known = known_views(project)
    views = {name: view for name, view in (known | answers).items() if view}
    if views != known:
        _write(project.path(_FILE), _VIEWS.dump_json(views))


def _write(file: Path, content: bytes) -> None:
    unfinished = file.with_suffix(f".{uuid4().hex}.tmp")
    try:
        file.parent.mkdir(exist_ok=True)
        unfinished.write_bytes(content)
        unfinished.replace(file)
    except OSError as error:
        raise EngineError(f"{file} cannot be written: {error.strerror}") from error
