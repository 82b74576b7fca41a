"""A project's tables, each with its layer, its SQL and the tables that it is built from."""

from dataclasses import dataclass
from datetime import date
from graphlib import CycleError, TopologicalSorter

from dashboard_monitor.compiler.names import Namespace, same_table
from dashboard_monitor.compiler.parameters import bind, choose, selections
from dashboard_monitor.compiler.sources import Source, compile_source
from dashboard_monitor.errors import InputError, QueryError
from dashboard_monitor.lakeview.model import Parameter
from dashboard_monitor.lakeview.placeholders import fill
from dashboard_monitor.project.folder import SETTINGS_FILE, Project
from dashboard_monitor.project.tables import Layer, Table, layer_in_name

STAGING_SCHEMA = "dashboard_monitor_staging"

_NIGHT = Parameter(keyword="date", data_type="DATE")


@dataclass(frozen=True)
class MedallionTable:
    name: str
    layer: Layer
    spec: Table
    sql: str | None
    upstream: tuple[str, ...]
    """As declared, where the project declares them."""

    @property
    def is_built(self) -> bool:
        return self.sql is not None or self.spec.files is not None

    @property
    def is_staged(self) -> bool:
        return self.is_built and self.layer is Layer.GOLD

    @property
    def audited_name(self) -> str:
        """Where a build writes, and where the checks look."""
        return f"{STAGING_SCHEMA}.{self.name.replace('.', '__')}" if self.is_staged else self.name


Medallion = dict[str, MedallionTable]


def night_sql(sql: str, night: date) -> Source:
    """A project's own SQL, in which `:date` is the night being closed."""
    return compile_source(bind(sql, choose([_NIGHT], selections({"date": night}))), Namespace())


def declared_name(project: Project, name: str) -> str:
    tables = project.settings.tables
    return name if name in tables else next((known for known in tables if same_table(known, name)), name)


def load_medallion(project: Project) -> Medallion:
    """Every table comes after those that it is built from."""
    tables = {}
    for name, spec in project.settings.tables.items():
        try:
            tables[name] = _table(project, name, spec)
        except (QueryError, InputError) as error:
            raise InputError(f"{project.root / SETTINGS_FILE}: tables.{name}: {error}") from error
    try:
        order = list(TopologicalSorter({name: table.upstream for name, table in tables.items()}).static_order())
    except CycleError as error:
        raise InputError(f"tables are built from each other in a cycle: {' -> '.join(error.args[1])}") from error
    return {name: tables[name] for name in order if name in tables}


def _table(project: Project, name: str, spec: Table) -> MedallionTable:
    layer = spec.layer or layer_in_name(name)
    if layer is None:
        raise InputError("its schema's name gives no layer; add `layer: bronze`, `silver` or `gold`")
    try:
        sql = project.path(spec.sql_file).read_text("utf-8-sig") if spec.sql_file else spec.sql
    except (OSError, UnicodeError) as error:
        raise InputError(f"cannot read {spec.sql_file} as UTF-8 text: {error}") from error
    if sql is None:
        return MedallionTable(name, layer, spec, None, ())
    sql = fill(sql, project.settings.variables)
    read = night_sql(sql, date.max).tables
    return MedallionTable(name, layer, spec, sql, tuple(sorted({declared_name(project, table) for table in read})))
