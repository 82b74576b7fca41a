"""Where lineage shows a way round the gate, and where it cannot see."""

from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from dashboard_monitor.lineage.calls import table_calls
from dashboard_monitor.lineage.graph import Lineage
from dashboard_monitor.lineage.paths import paths
from dashboard_monitor.lineage.tables import declared_name
from dashboard_monitor.project.folder import Project
from dashboard_monitor.sql.names import same_table


class Bypass(NamedTuple):
    """A dashboard that shows rows before the gate has passed them."""

    dashboard: str
    path: list[str]
    """From what the dashboard names to the staged table."""

    def __str__(self) -> str:
        return (
            f"{self.dashboard} reads staged rows, so no hold protects its viewers: "
            f"{' -> '.join([self.dashboard, *self.path])}. Point it at the published table."
        )


def bypasses(project: Project, lineage: Lineage, staged: Collection[str] = ()) -> Iterator[Bypass]:
    """`staged` are tables that hold unpublished rows, besides dbt's and those in the staging schema."""
    gated = {name for name, table in lineage.tables.items() if table.is_staged} | project.dbt.staged.keys()
    edges = {name: table.upstream for name, table in lineage.tables.items() if name not in gated}
    edges |= {name: view.reads for name, view in lineage.views.items()}
    unpublished = {*staged, *project.dbt.staged.values()}
    for dashboard, named in sorted(lineage.named.items()):
        for path in (path for start in sorted(named) for path in paths(edges, start)):
            aside = f"{project.settings.staging_schema}.{path[-1].rpartition('.')[2]}"
            is_copy = same_table(path[-1], aside) and "__quarantine_" not in aside
            if is_copy or declared_name(unpublished, path[-1]) in unpublished:
                yield Bypass(dashboard, path)


def blind_spots(lineage: Lineage, checked: Iterable[Collection[str]]) -> dict[str, str]:
    """A sentence for each view or function in use whose lineage is not known. `checked` is what the checks read."""
    used = lineage.behind(set(lineage.tables).union(*lineage.named.values(), *checked))
    used = used.union(*lineage.calls.values(), table_calls(lineage.tables))
    return {
        name: f"The lineage of {name} is not known, so the gate cannot see through it: {why}."
        for name, why in lineage.unknown(used).items()
    }
