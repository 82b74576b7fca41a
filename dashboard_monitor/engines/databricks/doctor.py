"""The checks of `doctor` that are about a Databricks workspace."""

from collections.abc import Collection, Iterator
from functools import partial

from dashboard_monitor.engines.databricks.catalog import dependencies
from dashboard_monitor.engines.databricks.functions import reached, view_entry
from dashboard_monitor.engines.databricks.grants import Grants
from dashboard_monitor.engines.databricks.policies import EXEMPTING, policies_on
from dashboard_monitor.engines.databricks.workspace import (
    ENTITLING,
    SCOPING,
    ForbiddenError,
    asking,
    host_of,
    workspace_client,
)
from dashboard_monitor.engines.diagnosis import Diagnosis, Needs, attempt, fix_for
from dashboard_monitor.errors import EngineError, MonitorError
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor.project.connections import EVERY_API, DatabricksSettings
from dashboard_monitor.project.settings import Settings

_WITHOUT_UNITY_CATALOG = ("hive_metastore.", "samples.")
_ENTITLEMENTS = ("workspace-access", "databricks-sql-access")
_LOOK_AGAIN = "-- Some objects cannot be seen until these are granted. Then run doctor again, as more may be lacking."


def access(settings: DatabricksSettings) -> Iterator[Diagnosis]:
    """Stops at the first that fails."""
    credentials = attempt(
        "credentials",
        lambda: f"signed in to {host_of(settings)} as {Grants(settings).principal}",
        f"Check the host, and put a service principal's OAuth secret in {settings.client_id_env} and "
        f"{settings.client_secret_env}, or a token in {settings.token_env}.",
    )
    yield credentials
    if credentials.outcome is Outcome.PASSED:
        yield _entitlements(settings)
        fix = "Copy warehouse_id from the SQL warehouse's connection details, and give the principal CAN USE on it."
        yield attempt("warehouse", lambda: _warehouse(settings), fix)


def scopes(project: Settings, settings: DatabricksSettings) -> Iterator[Diagnosis]:
    """A night would not tell of each of these: without query history, it only leaves a check unevaluated."""
    if EVERY_API in settings.scopes or not settings.uses_service_principal:
        return
    live = project.live_dashboards
    is_needed = {
        "sql": True,
        "unity-catalog": True,
        "dashboards": live,
        "workspace": any(source.folder for source in live),
        "query-history": live and not project.refreshes,
        "jobs": settings.jobs,
        "files": any(table.files for table in project.tables.values()),
    }
    named = {scope.partition(":")[0] for scope in settings.scopes}
    if lacking := [scope for scope, needed in is_needed.items() if needed and scope not in named]:
        yield Diagnosis("scopes", Outcome.FAILED, f"this project also needs {', '.join(lacking)}", SCOPING)
    else:
        yield Diagnosis("scopes", Outcome.PASSED, ", ".join(settings.scopes))


def rights(settings: DatabricksSettings, needs: Needs) -> Iterator[Diagnosis]:
    for job in settings.jobs:
        level = "CAN MANAGE RUN" if job == settings.refresh_job else "CAN VIEW"
        fix = f"Check the job's id, and give the principal {level} on it."
        yield attempt(f"job {job}", partial(_job, settings, job), fix)
    try:
        grants = Grants(settings)
        lacking = list(dict.fromkeys(_lacking(grants, settings, needs)))
    except EngineError as error:
        yield Diagnosis("grants", Outcome.ERROR, str(error), fix_for(error))
        return
    if lacking:
        fix = "\n".join([*lacking, _LOOK_AGAIN] if grants.met_hidden else lacking)
        yield Diagnosis("grants", Outcome.FAILED, "Unity Catalog privileges are lacking", fix)
    else:
        yield Diagnosis("grants", Outcome.PASSED, "no Unity Catalog privilege is lacking")


def policies(settings: DatabricksSettings, copied: Collection[str]) -> Diagnosis:
    """`copied` are the tables whose rows the gate reads in order to store them."""
    try:
        found = policies_on(settings, copied)
    except MonitorError as error:
        return Diagnosis("policies", Outcome.ERROR, str(error))
    if found:
        effect = "the gate holds any build, quarantine or publish that would store rows read from there"
        return Diagnosis("policies", Outcome.FAILED, f"{'; '.join(found)}: {effect}", EXEMPTING)
    return Diagnosis(
        "policies",
        Outcome.PASSED,
        "the gate copies no rows through a row filter, a column mask or a view that acts as one",
    )


def _entitlements(settings: DatabricksSettings) -> Diagnosis:
    try:
        held = Grants(settings).entitlements
    except EngineError as error:
        return Diagnosis("entitlements", Outcome.ERROR, str(error))
    if unlisted := [each for each in _ENTITLEMENTS if each not in held]:
        message = f"it has no {' or '.join(unlisted)} of its own, and what its groups give it cannot be seen"
        return Diagnosis("entitlements", Outcome.NOT_EVALUATED, message, f"Unless a group gives them: {ENTITLING}")
    return Diagnosis("entitlements", Outcome.PASSED, ", ".join(_ENTITLEMENTS))


def _warehouse(settings: DatabricksSettings) -> str:
    with asking(f"the warehouse {settings.warehouse_id}"):
        found = workspace_client(settings).warehouses.get(settings.warehouse_id)
    return f"{found.name} is {found.state.value.lower() if found.state else 'there'}"


def _job(settings: DatabricksSettings, job: int) -> str:
    with asking(f"the job {job}"):
        found = workspace_client(settings).jobs.get(job).settings
    return f"{found.name if found else job} is visible"


def _lacking(grants: Grants, settings: DatabricksSettings, needs: Needs) -> Iterator[str]:
    written = {settings.full_name(name): loads for name, loads in needs.written.items()}
    for name in sorted({settings.full_name(name) for name in needs.read if "." in name} - written.keys()):
        if not name.startswith(_WITHOUT_UNITY_CATALOG):
            yield from grants.to_read(name)
    entries = (view_entry(settings, name) for name in needs.read if "." in name)
    in_views = [each for entry in entries for each in dependencies(entry, "function")]
    for name, answer in reached(settings, [*needs.called, *in_views]):
        if isinstance(answer, ForbiddenError):
            yield from grants.to_call(name)
    for name, is_from_files in written.items():
        yield from grants.to_write(name, *(["CREATE_VOLUME"] if is_from_files else []))
    for schema in needs.schemas:
        yield from grants.to_create_in(settings.full_name(f"{schema}.any").rpartition(".")[0])
