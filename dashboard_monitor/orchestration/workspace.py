"""A Databricks workspace as dagster-databricks' resource."""

from typing import Any

import dagster as dg
from dagster_databricks import DatabricksClientResource
from dagster_databricks.resources import OauthCredentials
from databricks.sdk import WorkspaceClient

from dashboard_monitor.engines.databricks.workspace import asking, host_of
from dashboard_monitor.project.connections import DatabricksSettings


def workspace_resource(settings: DatabricksSettings) -> Any:
    """Credentials are read when a run starts, so the location loads without them and never stores them."""

    class WorkspaceResource(DatabricksClientResource):  # type: ignore[misc, unused-ignore]
        """It checks the host before any credential is sent, and keeps them out of its errors."""

        def get_client(self) -> Any:
            with asking("signing in"):
                return DatabricksClientResource.get_client(self.model_copy(update={"host": host_of(settings)}))

    if settings.uses_service_principal:
        secrets = {
            "client_id": dg.EnvVar(settings.client_id_env),
            "client_secret": dg.EnvVar(settings.client_secret_env),
        }
        return WorkspaceResource(host=settings.host, oauth_credentials=OauthCredentials(**secrets))
    return WorkspaceResource(host=settings.host, token=dg.EnvVar(settings.token_env))


def signed_in(settings: DatabricksSettings, client: Any) -> DatabricksSettings:
    """The settings, with every call going through the resource's client."""
    config = client.workspace_client.config
    config.retry_timeout_seconds = settings.retry_seconds
    return settings.with_client(WorkspaceClient(config=config))
