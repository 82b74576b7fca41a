"""The gate for tables that another tool builds."""

from collections.abc import Mapping
from datetime import date

from dashboard_monitor.dashboards.loading import load_dashboards
from dashboard_monitor.errors import InputError, QueryError
from dashboard_monitor.gate.auditing import audit, check_sources, inspect
from dashboard_monitor.gate.building import build
from dashboard_monitor.gate.checks import TableUnderCheck, checks_of
from dashboard_monitor.gate.evaluation import judge
from dashboard_monitor.gate.gate import Gate
from dashboard_monitor.gate.opening import open_gate
from dashboard_monitor.gate.publishing import publish
from dashboard_monitor.gate.refresh_job import start_refresh
from dashboard_monitor.ledger.holds import published_tables
from dashboard_monitor.lineage.graph import project_lineage
from dashboard_monitor.lineage.tables import find_table
from dashboard_monitor.model.gate import Publication
from dashboard_monitor.model.results import Result
from dashboard_monitor.project.folder import Project
from dashboard_monitor.project.tables import Layer
from dashboard_monitor.sql.names import quote_dotted, same_table


def check_table(
    project: Project, name: str, night: date, *, staged: str | None = None, daily: bool = False
) -> list[Result]:
    """Run a table's checks on it as it stands. With `staged`, try them on other rows, and record nothing."""
    with open_gate(project, night) as gate:
        table = find_table(gate.medallion, name)
        checks = [check for check in checks_of(project, table) if check.is_daily == daily]
        if not checks:
            raise InputError(f"{table.name} has no {'daily ' if daily else ''}checks to run")
        if staged:
            return judge(TableUnderCheck(gate, table.name, {table.name: _existing(gate, staged)}), checks)
        return inspect(gate, table, checks)


def publish_tables(project: Project, staged: Mapping[str, str], night: date) -> list[Publication]:
    """`staged` maps each table to where its new rows are. Raises HeldError unless all are published."""
    with open_gate(project, night) as gate:
        sources = {find_table(gate.medallion, name).name: _existing(gate, rows) for name, rows in staged.items()}
        for name, source in sources.items():
            if gate.medallion[name].layer is Layer.BRONZE:
                raise InputError(f"{name} is bronze, which is watched and never gated")
            if same_table(name, source):
                raise InputError(f"{source} is the published table itself: stage the new rows under another name")
        _refuse_half_a_join(gate, set(sources))
        published = _publish_from(gate, sources)
    start_refresh(project, published)
    return published


def _publish_from(gate: Gate, staged: Mapping[str, str]) -> list[Publication]:
    """Audit and publish together the tables that another tool staged, given by the names that they will have."""
    wanted = {each for name in staged for each in gate.medallion[name].together}
    names = tuple(name for name in gate.medallion if name in wanted)
    gate = gate.as_one_group(names)
    check_sources(gate, names)
    builds = {name: build(gate, gate.medallion[name], staged.get(name)) for name in names}
    for name in names:
        audit(gate, gate.medallion[name], build=builds[name])
    return publish(gate, names)[0]


def _existing(gate: Gate, name: str) -> str:
    try:
        gate.warehouse.describe(f"SELECT * FROM {quote_dotted(name)}")
    except QueryError as error:
        raise InputError(f"the staged table cannot be read: {error}") from error
    return name.lower().replace("`", "") if "." in name else f"default.{name.lower()}"


def _refuse_half_a_join(gate: Gate, names: set[str]) -> None:
    published = published_tables(gate.ledger)
    others = {name for name, table in gate.medallion.items() if not table.is_built and name in published} - names
    for (dashboard, dataset), tables in (
        project_lineage(gate.project, load_dashboards(gate.project).readable).joins().items()
    ):
        if tables & names and tables & others:
            raise InputError(
                f"the dataset {dataset} of {dashboard} joins {min(tables & names)} to {min(tables & others)}, "
                "so publish them together: name both tables, each with a staged table"
            )
