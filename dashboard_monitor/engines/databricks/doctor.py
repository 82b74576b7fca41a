"""The checks of `doctor` that are about a Databricks workspace."""

from collections.abc import Iterator
from functools import partial

from dashboard_monitor.engines.databricks.grants import Grants
from dashboard_monitor.engines.databricks.workspace import asking, host_of, workspace_client
from dashboard_monitor.engines.diagnosis import Finding, attempt
from dashboard_monitor.errors import EngineError
from dashboard_monitor.gate.medallion import Medallion
from dashboard_monitor.ledger.records.base import Outcome
from dashboard_monitor.ledger.schema import TABLES
from dashboard_monitor.project.connections import DatabricksSettings
from dashboard_monitor.project.folder import Project

_WITHOUT_UNITY_CATALOG = ("hive_metastore.", "samples.")


def access(settings: DatabricksSettings) -> Iterator[Finding]:
    """Stops at the first that fails."""
    credentials = attempt(
        "credentials",
        lambda: f"signed in to {host_of(settings)} as {Grants(settings).principal}",
        f"Check the host, and put a service principal's OAuth secret in {settings.client_id_env} and "
        f"{settings.client_secret_env}, or a token in {settings.token_env}.",
    )
    yield credentials
    if credentials.outcome is Outcome.PASSED:
        fix = "Copy warehouse_id from the SQL warehouse's connection details, and give the principal CAN USE on it."
        yield attempt("warehouse", lambda: _warehouse(settings), fix)


def rights(project: Project, settings: DatabricksSettings, medallion: Medallion, read: set[str]) -> Iterator[Finding]:
    """`read` is the tables that the dashboards read."""
    for job in settings.jobs:
        level = "CAN MANAGE RUN" if job == settings.refresh_job else "CAN VIEW"
        fix = f"Check the job's id, and give the principal {level} on it."
        yield attempt(f"job {job}", partial(_job, settings, job), fix)
    try:
        lacking = list(dict.fromkeys(_lacking(project, settings, medallion, read)))
    except EngineError as error:
        yield Finding("grants", Outcome.ERROR, str(error))
        return
    if lacking:
        yield Finding("grants", Outcome.FAILED, "Unity Catalog privileges are lacking", "\n".join(lacking))
    else:
        yield Finding("grants", Outcome.PASSED, "no Unity Catalog privilege is lacking")


def _warehouse(settings: DatabricksSettings) -> str:
    with asking(f"the warehouse {settings.warehouse_id}"):
        found = workspace_client(settings).warehouses.get(settings.warehouse_id)
    return f"{found.name} is {found.state.value.lower() if found.state else 'there'}"


def _job(settings: DatabricksSettings, job: int) -> str:
    with asking(f"the job {job}"):
        found = workspace_client(settings).jobs.get(job).settings
    return f"{found.name if found else job} is visible"


def _lacking(project: Project, settings: DatabricksSettings, medallion: Medallion, read: set[str]) -> Iterator[str]:
    grants = Grants(settings)
    built = {settings.full_name(name): table for name, table in medallion.items() if table.is_built}
    sources = {*read, *medallion, *(name for table in medallion.values() for name in table.upstream)}
    for name in sorted({settings.full_name(name) for name in sources if "." in name} - built.keys()):
        if not name.startswith(_WITHOUT_UNITY_CATALOG):
            yield from grants.to_read(name)
    for name, table in built.items():
        yield from grants.to_write(name, *(["CREATE_VOLUME"] if table.spec.files else []))
    if any(table.is_staged for table in medallion.values()):
        yield from grants.to_create_in(settings.full_name(f"{project.settings.staging_schema}.any").rpartition(".")[0])
    if isinstance(ledger := project.settings.ledger_place, str):
        for record in TABLES:
            yield from grants.to_write(f"{ledger}.{record.TABLE}")
