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
    host = settings.host or dg.EnvVar("DATABRICKS_HOST")
    if settings.uses_service_principal:
        secrets = {
            "client_id": dg.EnvVar(settings.client_id_env),
            "client_secret": dg.EnvVar(settings.client_secret_env),
        }
        return DatabricksClientResource(host=host, oauth_credentials=OauthCredentials(**secrets))
    return DatabricksClientResource(host=host, token=dg.EnvVar(settings.token_env))


def signed_in(settings: DatabricksSettings, resource: Any) -> DatabricksSettings:
    """The settings, with every call going through the resource's client."""
    settings = settings.model_copy(update={"host": resource.host or settings.host})
    with asking("signing in"):
        config = resource.model_copy(update={"host": host_of(settings)}).get_client().workspace_client.config
        config.retry_timeout_seconds = settings.retry_seconds
    return settings.with_client(WorkspaceClient(config=config))
