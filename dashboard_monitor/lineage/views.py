"""What was last seen of the warehouse's views, in a file, so that reading lineage needs no warehouse."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor

from pydantic import TypeAdapter, ValidationError

from dashboard_monitor.engines.interface import View, Warehouse
from dashboard_monitor.project.cache import VIEWS, write_cache
from dashboard_monitor.project.folder import Project

_VIEWS = TypeAdapter(dict[str, View])


def known_views(project: Project) -> dict[str, View]:
    """By name, under each spelling that some SQL uses."""
    try:
        return _VIEWS.validate_json(project.cached(VIEWS).read_bytes())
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
        write_cache(project, VIEWS, _VIEWS.dump_json(views).decode())
