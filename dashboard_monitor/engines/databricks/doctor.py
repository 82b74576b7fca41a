"""The checks of `doctor` that are about a Databricks workspace."""

from collections.abc import Collection, Iterator
from functools import partial

from dashboard_monitor.engines.databricks.grants import Grants
from dashboard_monitor.engines.databricks.policies import EXEMPTING, policies_on
from dashboard_monitor.engines.databricks.workspace import asking, host_of, workspace_client
from dashboard_monitor.engines.diagnosis import Diagnosis, Needs, attempt
from dashboard_monitor.errors import EngineError, MonitorError
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor.project.connections import DatabricksSettings

_WITHOUT_UNITY_CATALOG = ("hive_metastore.", "samples.")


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
        fix = "Copy warehouse_id from the SQL warehouse's connection details, and give the principal CAN USE on it."
        yield attempt("warehouse", lambda: _warehouse(settings), fix)


def rights(settings: DatabricksSettings, needs: Needs) -> Iterator[Diagnosis]:
    for job in settings.jobs:
        level = "CAN MANAGE RUN" if job == settings.refresh_job else "CAN VIEW"
        fix = f"Check the job's id, and give the principal {level} on it."
        yield attempt(f"job {job}", partial(_job, settings, job), fix)
    try:
        lacking = list(dict.fromkeys(_lacking(settings, needs)))
    except EngineError as error:
        yield Diagnosis("grants", Outcome.ERROR, str(error))
        return
    if lacking:
        yield Diagnosis("grants", Outcome.FAILED, "Unity Catalog privileges are lacking", "\n".join(lacking))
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
    return Diagnosis("policies", Outcome.PASSED, "the gate copies no rows through a row filter or a column mask")


def _warehouse(settings: DatabricksSettings) -> str:
    with asking(f"the warehouse {settings.warehouse_id}"):
        found = workspace_client(settings).warehouses.get(settings.warehouse_id)
    return f"{found.name} is {found.state.value.lower() if found.state else 'there'}"


def _job(settings: DatabricksSettings, job: int) -> str:
    with asking(f"the job {job}"):
        found = workspace_client(settings).jobs.get(job).settings
    return f"{found.name if found else job} is visible"


def _lacking(settings: DatabricksSettings, needs: Needs) -> Iterator[str]:
    grants, written = Grants(settings), {settings.full_name(name): loads for name, loads in needs.written.items()}
    for name in sorted({settings.full_name(name) for name in needs.read if "." in name} - written.keys()):
        if not name.startswith(_WITHOUT_UNITY_CATALOG):
            yield from grants.to_read(name)
    for name, is_from_files in written.items():
        yield from grants.to_write(name, *(["CREATE_VOLUME"] if is_from_files else []))
    for schema in needs.schemas:
        yield from grants.to_create_in(settings.full_name(f"{schema}.any").rpartition(".")[0])
