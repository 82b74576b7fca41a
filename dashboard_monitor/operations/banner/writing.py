"""Keeping the status table up to date. A failure here is told to the team, and stops nothing."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime

from filelock import FileLock

from dashboard_monitor.alerts.links import Linker
from dashboard_monitor.alerts.outbox.store import has_outbox, open_outbox
from dashboard_monitor.alerts.own_troubles import Trouble, open_troubles, record_troubles, report_troubles, trouble
from dashboard_monitor.alerts.reporting import without_secrets
from dashboard_monitor.alerts.tracking import catch_up
from dashboard_monitor.engines.interface import WritableWarehouse
from dashboard_monitor.engines.opening import writing
from dashboard_monitor.errors import InputError, MonitorError, QueryError
from dashboard_monitor.ledger.opening import project_ledger
from dashboard_monitor.operations.banner.rows import StatusRows
from dashboard_monitor.project.folder import Project
from dashboard_monitor.project.rules import Severity
from dashboard_monitor.queries.banner import StatusRow, rows_query
from dashboard_monitor.sql.names import quote_dotted

_UNWRITTEN = "The status table could not be brought up to date."
_WAIT_SECONDS = 300


def tell_viewers(project: Project, *, is_changing: bool = False) -> str | None:
    """Write the table, if the project has one. It never raises, and returns what went wrong."""
    if not (table := project.settings.status_table):
        return None
    project, cause = project.for_one_run(), None
    try:
        # Or a writer that read the ledger earlier could write later.
        with FileLock(project.cached("status.lock"), timeout=_WAIT_SECONDS):
            _write(project, table, is_changing)
    except Exception as error:  # whatever it is, the publish that came before it stands
        cause = without_secrets(project, str(error) if isinstance(error, MonitorError) else repr(error))
    if not is_changing:  # the write that follows the change has the last word
        with suppress(MonitorError):  # the caller says it too, and the next report tries again
            _tell_the_team(project, cause)
    return None if cause is None else f"{_UNWRITTEN} {cause}"


@contextmanager
def changing_tables(project: Project, warn: Callable[[str], object] | None = None) -> Iterator[None]:
    """Around a publish or a rollback, so that one which is killed leaves no banner saying that all is well."""
    tell_viewers(project, is_changing=True)
    try:
        yield
    finally:
        if (problem := tell_viewers(project)) and warn:
            warn(problem)


def _write(project: Project, table: str, is_changing: bool) -> None:
    rows: list[StatusRow] = []
    try:
        catch_up(project, ledger := project_ledger(project))
        rows = list(StatusRows(project, ledger, datetime.now(project.settings.timezone), is_changing))
    finally:  # if the state is unknown the table is emptied, and every banner says that nothing was checked
        _replace(project, table, rows)


def _replace(project: Project, table: str, rows: Iterable[StatusRow]) -> None:
    if (file := project.settings.warehouse.duckdb) and not project.path(file).exists():
        raise InputError(f"{project.path(file)} does not exist")  # making it would hide that from the next night
    with writing(project) as warehouse:
        if _columns(warehouse, table) not in (None, StatusRow._fields):
            raise InputError(f"{table} has other columns, so it was left alone: give status_table a name of its own")
        warehouse.replace_table(table, rows_query(rows))


def _columns(warehouse: WritableWarehouse, table: str) -> tuple[str, ...] | None:
    """None only if there is no such table."""
    try:
        return tuple(column.name.lower() for column in warehouse.describe(f"SELECT * FROM {quote_dotted(table)}"))
    except QueryError:
        schema, _, name = table.rpartition(".")
        if name in warehouse.list_tables(schema):
            raise
        return None


def _tell_the_team(project: Project, cause: str | None) -> None:
    """An incident opens on a failure, and ends on the next write."""
    if not has_outbox(project):
        return
    night, now = project.settings.last_closed_night(), datetime.now(project.settings.timezone)
    found = [] if cause is None else [trouble("status table", night, _UNWRITTEN, cause, Severity.HIGH)]
    with open_outbox(project) as outbox:
        if found or open_troubles(outbox, Trouble.STATUS_TABLE):
            report_troubles(project, outbox, Trouble.STATUS_TABLE, found, night, now, Linker(project, None))
            record_troubles(project, outbox)
