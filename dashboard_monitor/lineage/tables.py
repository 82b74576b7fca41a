"""A project's tables, each with its layer, its SQL and the tables that it is built from."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import date
from graphlib import CycleError, TopologicalSorter

from dashboard_monitor.engines.interface import View
from dashboard_monitor.errors import InputError, QueryError
from dashboard_monitor.lineage.paths import reachable
from dashboard_monitor.lineage.views import known_views
from dashboard_monitor.project.folder import SETTINGS_FILE, Project
from dashboard_monitor.project.tables import Layer, Table, layer_in_name
from dashboard_monitor.project.yaml_files import suggest
from dashboard_monitor.queries.sources import Source, compile_source
from dashboard_monitor.sql.markers import bind_markers
from dashboard_monitor.sql.names import Namespace, same_table
from dashboard_monitor.sql.placeholders import fill


@dataclass(frozen=True)
class MedallionTable:
    name: str
    layer: Layer
    spec: Table
    sql: str | None
    upstream: tuple[str, ...]
    """As declared, where the project declares them. It includes what `seen_through` adds."""
    together: tuple[str, ...]
    """The tables that it is published with, itself included."""
    checked_after: tuple[str, ...] = ()
    """The tables that its checks read and wait for."""

    @property
    def is_built(self) -> bool:
        return self.sql is not None or self.spec.files is not None

    @property
    def is_staged(self) -> bool:
        """Quarantine needs the last good rows, so it stages silver too."""
        return self.is_built and (self.layer is Layer.GOLD or bool(self.spec.quarantine_by))


Medallion = dict[str, MedallionTable]


def night_sql(sql: str, night: date, since: date | None = None) -> Source:
    """A project's own SQL, in which `:date` is the night being closed and `:since` the first day being loaded."""
    days = {"date": night, "since": since or night}
    return compile_source(bind_markers(sql, days, lambda name, _: f"DATE '{days[name]}'"), Namespace())


def declared_name(tables: Collection[str], name: str) -> str:
    """The one of `tables` that a name means, or else the name itself."""
    return name if name in tables else next((known for known in tables if same_table(known, name)), name)


def find_table(medallion: Medallion, name: str) -> MedallionTable:
    """The table that a person means."""
    found = medallion.get(declared_name(medallion, name.lower()))
    if found is None:
        raise InputError(f"{SETTINGS_FILE} declares no table {name}; {suggest(name, list(medallion))}")
    return found


def load_medallion(project: Project) -> Medallion:
    """Every table comes after those that it is built from."""
    return seen_through(declared_tables(project), known_views(project))


def declared_tables(project: Project) -> Medallion:
    """Each with only the sources that its entry names."""
    tables = {}
    for name, spec in project.settings.tables.items():
        try:
            tables[name] = _table(project, name, spec)
        except (QueryError, InputError) as error:
            raise InputError(f"{project.root / SETTINGS_FILE}: tables.{name}: {error}") from error
    return tables


def seen_through(medallion: Medallion, views: Mapping[str, View]) -> Medallion:
    """Add to each table's sources whatever lies behind a view, or behind another tool's table that is not gold.

    Bad rows pass through those with no step of the gate's to stop them.
    """
    passes = {
        name: set(table.upstream)
        for name, table in medallion.items()
        if not table.is_built and table.layer is not Layer.GOLD
    }
    for name, view in views.items():
        passes.setdefault(declared_name(medallion, name), set()).update(
            declared_name(medallion, each) for each in view.reads
        )
    tables = {}
    for name, table in medallion.items():
        behind = reachable(passes, name, *table.upstream) - {name}
        tables[name] = replace(table, upstream=tuple(sorted({*table.upstream, *behind})))
    try:
        order = list(TopologicalSorter({name: table.upstream for name, table in tables.items()}).static_order())
    except CycleError as error:
        raise InputError(f"tables are built from each other in a cycle: {' -> '.join(error.args[1])}") from error
    return {name: tables[name] for name in order if name in tables}


def _table(project: Project, name: str, spec: Table) -> MedallionTable:
    layer = spec.layer or layer_in_name(name)
    if layer is None:
        raise InputError("its schema's name gives no layer; add `layer: bronze`, `silver` or `gold`")
    if layer is Layer.BRONZE and (spec.quarantine_by or any(check.blocking for check in spec.checks)):
        raise InputError("bronze is watched and never gated: put blocking checks and quarantine_by on silver")
    try:
        sql = project.path(spec.sql_file).read_text("utf-8-sig") if spec.sql_file else spec.sql
    except (OSError, UnicodeError) as error:
        raise InputError(f"cannot read {spec.sql_file} as UTF-8 text: {error}") from error

    def declared(names: Iterable[str]) -> tuple[str, ...]:
        return tuple(sorted({declared_name(project.settings.tables, each) for each in names}))

    if sql is None:
        # Another tool builds it, and what it must add up to is the best sign of what from.
        totals = [check.against for check in spec.checks if check.against]
        read = [] if spec.files or spec.upstream else [each for each in declared(totals) if each != name]
    else:
        sql = fill(sql, project.settings.variables)
        read = list(night_sql(sql, date.max).tables)
    return MedallionTable(name, layer, spec, sql, declared([*read, *spec.upstream]), (name,))
