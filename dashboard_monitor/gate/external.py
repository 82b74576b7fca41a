"""The gate for tables that another tool builds."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import date

from dashboard_monitor.dashboards.loading import load_dashboards
from dashboard_monitor.errors import HeldError, InputError, QueryError
from dashboard_monitor.gate.auditing import audit, check_sources, inspect
from dashboard_monitor.gate.building import build
from dashboard_monitor.gate.checks import TILE_GATE, TableUnderCheck, checks_of
from dashboard_monitor.gate.evaluation import judge
from dashboard_monitor.gate.gate import Gate
from dashboard_monitor.gate.holds import hold, objection
from dashboard_monitor.gate.leftovers import leftovers
from dashboard_monitor.gate.opening import open_gate, refresh_views
from dashboard_monitor.gate.order import checked_against
from dashboard_monitor.gate.publishing import RefusedError, publish
from dashboard_monitor.gate.refresh_job import start_refresh
from dashboard_monitor.ledger.holds import published_tables
from dashboard_monitor.lineage.gaps import bypasses
from dashboard_monitor.lineage.graph import Lineage, project_lineage
from dashboard_monitor.lineage.paths import reachable
from dashboard_monitor.lineage.tables import find_table, seen_through
from dashboard_monitor.model.gate import Publication
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome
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
    with open_gate(project, night, staged=map(_plain, staged.values())) as gate:
        sources = {find_table(gate.medallion, name).name: _existing(gate, rows) for name, rows in staged.items()}
        for name, source in sources.items():
            if gate.medallion[name].layer is Layer.BRONZE:
                raise InputError(f"{name} is bronze, which is watched and never gated")
            if same_table(name, source):
                raise InputError(f"{source} is the published table itself: stage the new rows under another name")
            if missing := sorted(project.dbt.staged.keys() & set(gate.medallion[name].upstream) - sources.keys()):
                raise InputError(f"dbt builds {name} from the staged {missing[0]}, so publish them together")
        lineage = project_lineage(project, load_dashboards(project).readable)
        _refuse_half_a_join(gate, lineage, set(sources))
        published = _publish_from(gate, lineage, sources)
    start_refresh(project, published)
    return published


def publish_models(project: Project, names: Collection[str], night: date) -> tuple[list[Publication], list[HeldError]]:
    """Publish what dbt staged for these tables, or for all if none is named. One group's hold stops no other."""
    published, held = [], []
    for group in _model_groups(project, names):
        try:
            published += publish_tables(project, {name: project.dbt.staged[name] for name in group}, night)
        except HeldError as error:
            held.append(error)
    return published, held


def _model_groups(project: Project, names: Collection[str]) -> list[list[str]]:
    """Models go together if one is built from or checked against another, or if a dataset joins them."""
    gated, dashboards = project.dbt.staged.keys(), load_dashboards(project).readable
    if not gated:
        raise InputError("no dbt model has publish_to in its meta, so name each table and where its staged rows are")
    refresh_views(project, dashboards)
    lineage = project_lineage(project, dashboards)
    wanted = {find_table(lineage.tables, name).name for name in names} or gated
    if others := sorted(wanted - gated):
        raise InputError(f"{others[0]} is no dbt model with publish_to, so say where its staged rows are")
    against = checked_against(project, lineage.tables)
    ties = [*lineage.joins().values(), *({name, *lineage.tables[name].upstream, *against[name]} for name in gated)]
    links = {name: gated & set().union(*(tie for tie in ties if name in tie)) for name in gated}
    groups = {frozenset(reachable(links, name)) for name in lineage.tables if name in wanted}
    return sorted(map(sorted, groups))


def _publish_from(gate: Gate, lineage: Lineage, staged: Mapping[str, str]) -> list[Publication]:
    """Audit and publish together the tables that another tool staged, given by the names that they will have."""
    wanted = {each for name in staged for each in gate.medallion[name].together}
    names = tuple(name for name in gate.medallion if name in wanted)
    gate = _built_from(gate, staged).as_one_group(names)
    check_sources(gate, names)
    builds = {name: build(gate, gate.medallion[name], staged.get(name)) for name in names}
    results = [each for name in names for each in audit(gate, gate.medallion[name], build=builds[name])]
    found = list(bypasses(gate.project, lineage, staged.values()))
    errors = [
        objection(gate, name, " ".join(ways), rule=TILE_GATE, outcome=Outcome.ERROR, version=builds[name].version)
        for name, source in staged.items()
        if (ways := [str(each) for each in found if same_table(each.path[-1], source)])
    ]
    stale = list(leftovers(gate, staged, builds))
    if errors or stale:
        # A bypass is said first even when a check has failed, as "held" alone would tell people that viewers are safe.
        gate.ledger.append(errors)
        objections = [*errors, *stale, *(each for each in results if each.shuts_gate)]
        hold(gate, names, objections)
        raise RefusedError(names, objections, errors)
    return publish(gate, names)[0]


def _built_from(gate: Gate, staged: Mapping[str, str]) -> Gate:
    """Staged rows answer to the checks of the table that they are in, or of the tables under their view."""
    tables = dict(gate.medallion)
    for name, source in staged.items():
        read = {each for each in gate.lineage.read_by([source]) if name not in gate.lineage.behind([each])}
        tables[name] = replace(tables[name], upstream=(*tables[name].upstream, *read))
    return replace(gate, medallion=seen_through(tables, gate.views.known))


def _existing(gate: Gate, name: str) -> str:
    try:
        gate.warehouse.describe(f"SELECT * FROM {quote_dotted(name)}")
    except QueryError as error:
        raise InputError(f"the staged table cannot be read: {error}") from error
    return _plain(name)


def _plain(name: str) -> str:
    return name.lower().replace("`", "") if "." in name else f"default.{name.lower()}"


def _refuse_half_a_join(gate: Gate, lineage: Lineage, names: set[str]) -> None:
    unnamed = {name for name, table in gate.medallion.items() if not table.is_built} - names
    joins = {place: tables for place, tables in lineage.joins().items() if tables & names and tables & unnamed}
    others = unnamed.intersection(published_tables(gate.ledger)) if joins else set()
    for (dashboard, dataset), tables in joins.items():
        if tables & others:
            raise InputError(
                f"the dataset {dataset} of {dashboard} joins {min(tables & names)} to {min(tables & others)}, "
                "so publish them together: name both tables, each with a staged table"
            )
