"""The gate for tables that another tool builds."""

from collections.abc import Mapping
from datetime import date

from dashboard_monitor.dashboards.loading import load_dashboards
from dashboard_monitor.errors import InputError, QueryError
from dashboard_monitor.gate.auditing import inspect
from dashboard_monitor.gate.checks import TableUnderCheck, checks_of
from dashboard_monitor.gate.evaluation import judge
from dashboard_monitor.gate.medallion import find_table
from dashboard_monitor.gate.opening import dataset_tables, open_gate
from dashboard_monitor.gate.refresh_job import start_refresh
from dashboard_monitor.gate.release import publish_from
from dashboard_monitor.gate.state import Gate, in_force
from dashboard_monitor.ledger.records.gating import Publication, Verdict
from dashboard_monitor.project.folder import Project
from dashboard_monitor.project.tables import Layer
from dashboard_monitor.sql.names import quote_dotted, same_table


def check_table(
    project: Project, name: str, night: date, *, staged: str | None = None, daily: bool = False
) -> list[Verdict]:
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
        published = publish_from(gate, sources)
    start_refresh(project, published)
    return published


def _existing(gate: Gate, name: str) -> str:
    try:
        gate.warehouse.describe(f"SELECT * FROM {quote_dotted(name)}")
    except QueryError as error:
        raise InputError(f"the staged table cannot be read: {error}") from error
    return name.lower().replace("`", "") if "." in name else f"default.{name.lower()}"


def _refuse_half_a_join(gate: Gate, names: set[str]) -> None:
    published = in_force(gate.ledger.select(Publication))
    others = {name for name, table in gate.medallion.items() if not table.is_built and name in published} - names
    for (dashboard, dataset), tables in dataset_tables(gate.project, load_dashboards(gate.project).readable).items():
        if tables & names and tables & others:
            raise InputError(
                f"the dataset {dataset} of {dashboard} joins {min(tables & names)} to {min(tables & others)}, "
                "so publish them together: name both tables, each with a staged table"
            )
