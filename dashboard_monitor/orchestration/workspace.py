"""A Databricks workspace as dagster-databricks' resource."""

from typing import Any

import dagster as dg
from dagster_databricks import DatabricksClient, DatabricksClientResource
from dagster_databricks.resources import OauthCredentials
from dagster_databricks.version import __version__
from databricks.sdk import WorkspaceClient

from dashboard_monitor.engines.databricks.workspace import client_with
from dashboard_monitor.project.connections import DatabricksSettings


class _SignedInClient(DatabricksClient):  # type: ignore[misc, unused-ignore]
    """The library's own sign-in takes no scopes, and fails when a variable such as ARM_CLIENT_ID is set."""

    def __init__(self, client: WorkspaceClient) -> None:
        self.host, self.workspace_id, self._workspace_client = client.config.host, None, client


def workspace_resource(settings: DatabricksSettings) -> Any:
    """Credentials are read when a run starts, so the location loads without them and never stores them."""

    class WorkspaceResource(DatabricksClientResource):  # type: ignore[misc, unused-ignore]
        """It checks the host before any credential is sent, and keeps them out of its errors."""

        def get_client(self) -> Any:
            credentials = dict(self.oauth_credentials or {"token": str(self.token)})
            return _SignedInClient(client_with(settings, "dagster-databricks", __version__, **credentials))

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
