"""What a project on Databricks adds to the code location: its client, and its refresh job."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Self

import dagster as dg
from dagster_databricks import DatabricksClientResource
from dagster_databricks.resources import OauthCredentials
from databricks.sdk import WorkspaceClient

from dashboard_monitor.engines.databricks.workspace import asking, host_of, lending
from dashboard_monitor.gate.refresh_job import start_refresh
from dashboard_monitor.ledger.holds import in_force
from dashboard_monitor.ledger.opening import project_ledger
from dashboard_monitor.model.gate import Publication
from dashboard_monitor.orchestration.runs import is_backfill, night_of
from dashboard_monitor.project.connections import DatabricksSettings
from dashboard_monitor.project.folder import Project

RESOURCE = "databricks"


def workspace_resource(settings: DatabricksSettings) -> Any:
    """Credentials are read when a run starts, so the location loads without them and never stores them."""

    class LendingResource(DatabricksClientResource):  # type: ignore[misc, unused-ignore]
        """For as long as a run lasts, the monitor's statements go through this resource's client."""

        @contextmanager
        def yield_for_execution(self, context: dg.InitResourceContext) -> Iterator[Self]:
            with asking("signing in"):
                config = self.model_copy(update={"host": host_of(settings)}).get_client().workspace_client.config
                config.retry_timeout_seconds = settings.retry_seconds
            with lending(settings, WorkspaceClient(config=config)):
                yield self

    if settings.uses_service_principal:
        secrets = {
            "client_id": dg.EnvVar(settings.client_id_env),
            "client_secret": dg.EnvVar(settings.client_secret_env),
        }
        return LendingResource(host=settings.host, oauth_credentials=OauthCredentials(**secrets))
    return LendingResource(host=settings.host, token=dg.EnvVar(settings.token_env))


@dg.success_hook(required_resource_keys={RESOURCE})
def with_workspace(context: dg.HookContext) -> None:
    """Dagster starts only the resources that something asks for. This asks on behalf of all of a job's steps."""


def refresh_asset(project: Project) -> dg.AssetsDefinition:
    """A step of the monitor job, as that follows every publish and replay, however much of it was held."""

    @dg.asset(key=["monitor", "refresh_job"], group_name="monitor", op_tags={"dagster/priority": 1})
    def refresh_job(context: dg.AssetExecutionContext) -> dg.MaterializeResult[None]:
        """Starts the job that refreshes the dashboards, if anything was published tonight."""
        night = night_of(project, context.run)
        published = [] if is_backfill(context.run) else project_ledger(project).select(Publication, night, night)
        return dg.MaterializeResult(metadata={"run": start_refresh(project, in_force(published).values())})

    return refresh_job
