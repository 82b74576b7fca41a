"""One graph of everything that data flows through. The gate, incidents, `status` and Dagster all read it."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from enum import StrEnum
from typing import NamedTuple

from dashboard_monitor.dashboards.model import Dashboard
from dashboard_monitor.engines.interface import View
from dashboard_monitor.lineage.calls import Calls, unknown_calls
from dashboard_monitor.lineage.paths import reachable
from dashboard_monitor.lineage.tables import Medallion, declared_name, load_medallion
from dashboard_monitor.lineage.views import known_views
from dashboard_monitor.model.definitions import Definition, Place
from dashboard_monitor.project.folder import Project


class NodeKind(StrEnum):
    FILES = "files"
    TABLE = "table"
    DATASET = "dataset"
    WIDGET = "widget"
    DASHBOARD = "dashboard"


class Node(NamedTuple):
    kind: NodeKind
    path: tuple[str, ...]
    """A table's name, or a dashboard's and then those within it."""


class Lineage:
    """A table has the name that the project declares it by, however SQL spells it.

    A view counts as a table, and whatever reads one also reads all that is under it.
    """

    def __init__(self, tables: Medallion, views: Mapping[str, View] | None = None) -> None:
        self.tables = tables
        self.views = {
            declared_name(tables, name): replace(view, reads=tuple(declared_name(tables, each) for each in view.reads))
            for name, view in (views or {}).items()
        }
        self.named: dict[str, set[str]] = defaultdict(set)
        """The tables and views that each dashboard's own SQL names."""
        self.calls: Calls = {}
        """The functions of unknown lineage that each dataset calls."""
        self._under = {name: view.reads for name, view in self.views.items()}
        self._inputs: dict[Node, set[Node]] = defaultdict(set)
        self._readers: dict[Node, set[Node]] = defaultdict(set)
        self._nodes: dict[str, Node] = {}
        for name, table in tables.items():
            files = [Node(NodeKind.FILES, (table.spec.files,))] if table.spec.files else []
            self._link([*files, *map(self._table, table.upstream)], self._table(name))
        for name, reads in self._under.items():
            self._link(list(map(self._table, reads)), self._table(name))

    def add(self, place: Place, tables: Iterable[str] = ()) -> None:
        """A dataset that reads these tables, or a widget that reads them besides its dataset's."""
        name, named = place.dashboard or "", {self._table(each).path[0] for each in tables}
        self.named[name] |= named
        dataset = Node(NodeKind.DATASET, (name, place.dataset or ""))
        inputs = list(map(self._table, self.read_by(named)))
        if place.widget is None:
            node = dataset
        else:
            node = Node(NodeKind.WIDGET, (name, place.page or "", place.widget))
            inputs.append(dataset)
        self._link(inputs, node)
        self._link([node], Node(NodeKind.DASHBOARD, (name,)))

    def read_by(self, names: Iterable[str]) -> set[str]:
        """The tables whose rows SQL with these names in it would read."""
        return reachable(self._under, *(self._table(name).path[0] for name in names))

    def moving_views(self, names: Iterable[str]) -> list[str]:
        """Those that SQL with these names in it would read, and that show other rows each night."""
        return sorted(name for name in self.read_by(names) & self.views.keys() if self.views[name].moves_nightly)

    def unknown(self, names: Iterable[str]) -> dict[str, str]:
        """Of those, the views that may read more than is known, and why."""
        read = sorted(self.read_by(names) & self.views.keys())
        return {name: why for name in read if (why := self.views[name].unknown)}

    def behind(self, names: Iterable[str]) -> set[str]:
        """Those, and every table that they are built from."""
        return _names(NodeKind.TABLE, reachable(self._inputs, *map(self._table, names)))

    def tables_of(self, dashboard: str, dataset: str | None = None) -> set[str]:
        """Those that a dashboard, or one of its datasets, reads itself or through views."""
        node = (
            Node(NodeKind.DASHBOARD, (dashboard,)) if dataset is None else Node(NodeKind.DATASET, (dashboard, dataset))
        )
        parts = {node, *(each for each in self._inputs.get(node, ()) if each.kind is not NodeKind.TABLE)}
        return _names(NodeKind.TABLE, (each for part in parts for each in self._inputs.get(part, ())))

    def joins(self) -> dict[tuple[str, ...], set[str]]:
        """The tables that each dataset reads, by its dashboard's name and its own."""
        return {node.path: self.tables_of(*node.path) for node in self._inputs if node.kind is NodeKind.DATASET}

    def dashboards_reading(self, table: str) -> list[str]:
        readers = self._readers.get(self._table(table), ())
        return sorted({node.path[0] for node in readers if node.kind is not NodeKind.TABLE})

    def dashboards_downstream(self, table: str) -> list[str]:
        """Those that read it, or anything that is built from it."""
        return sorted(_names(NodeKind.DASHBOARD, reachable(self._readers, self._table(table))))

    def _table(self, name: str) -> Node:
        if name not in self._nodes:
            self._nodes[name] = Node(NodeKind.TABLE, (declared_name(self.tables, name),))
        return self._nodes[name]

    def _link(self, inputs: Collection[Node], node: Node) -> None:
        self._inputs[node].update(inputs)
        for each in inputs:
            self._readers[each].add(node)


def project_lineage(project: Project, dashboards: Iterable[Dashboard]) -> Lineage:
    """As the dashboards are defined now, and the views were when last seen."""
    lineage = Lineage(load_medallion(project), known_views(project))
    dashboards = list(dashboards)
    lineage.calls = unknown_calls(dashboards, project.settings, lineage.views)
    for dashboard in dashboards:
        for name in dashboard.datasets:
            source = dashboard.source(name, project.settings)
            lineage.add(Place(dashboard=dashboard.name, dataset=name), getattr(source, "tables", ()))
        for widget in dashboard.widgets:
            lineage.add(widget.place)
    return lineage


def recorded_lineage(project: Project, definitions: Iterable[Definition]) -> Lineage:
    """As a night found the dashboards, which needs no workspace."""
    lineage = Lineage(load_medallion(project), known_views(project))
    for definition in definitions:
        lineage.add(definition, definition.tables)
    return lineage


def _names(kind: NodeKind, nodes: Iterable[Node]) -> set[str]:
    return {node.path[0] for node in nodes if node.kind is kind}
