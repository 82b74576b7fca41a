import dagster as dg
import pytest

from dashboard_monitor.engines.databricks.workspace import SCOPING, workspace_client
from dashboard_monitor.orchestration.workspace import workspace_resource

from .stand_in.objects import USER
from .stand_in.server import CLIENT_ID, CLIENT_SECRET, ISSUED_TOKEN
from .test_doctor import SOUND, examined

LEAST = ["sql", "unity-catalog", "dashboards", "query-history"]


@pytest.fixture
def principal(workspace, monkeypatch):
    monkeypatch.delenv("DATABRICKS_TOKEN")
    monkeypatch.setenv("DATABRICKS_CLIENT_ID", CLIENT_ID)
    monkeypatch.setenv("DATABRICKS_CLIENT_SECRET", CLIENT_SECRET)
    workspace.server.secret_scopes = set(LEAST)


def test_a_scoped_secret_works_once_its_scopes_are_named(workspace, remote, principal, claims):
    workspace.lakeview.publish("d", SOUND)

    def with_scopes(**scopes):
        remote.configure(scopes, dashboards=[{"id": "d"}], ledger="ledger.duckdb")
        return examined(remote)

    refused = with_scopes()[1]["credentials"]
    assert ("'all-apis' are not assigned" in refused["message"], refused["fix"]) == (True, SCOPING)
    code, found = with_scopes(scopes=["sql", "dashboards"])
    assert (code, found["scopes"]["message"]) == (1, "this project also needs unity-catalog, query-history")
    assert (found["grants"]["outcome"], found["grants"]["fix"]) == ("error", SCOPING)
    assert with_scopes(scopes=LEAST)[0] == 0


def test_azures_variables_change_nothing_for_the_command_or_for_dagster(workspace, remote, principal, monkeypatch):
    monkeypatch.setenv("ARM_CLIENT_ID", "dummy-terraform")
    monkeypatch.setenv("DATABRICKS_AZURE_RESOURCE_ID", "dummy-resource")  # so that the SDK takes this host for Azure's
    remote.configure({"scopes": ["sql"]})
    settings = remote.project.settings.warehouse.databricks
    with dg.build_resources({"databricks": workspace_resource(settings)}) as resources:
        clients = workspace_client(settings), resources.databricks.workspace_client
        assert [client.current_user.me().user_name for client in clients] == [USER, USER]
    assert [each.path for each in workspace.server.requests if "oidc" in each.path] == ["/oidc/v1/token"] * 2
    assert workspace.server.token_scopes[ISSUED_TOKEN] == {"sql"}


def test_a_viewer_asks_only_for_sql(remote, monkeypatch):
    monkeypatch.setenv("VIEWER_SECRET", "dummy")
    remote.configure({"scopes": LEAST})
    assert remote.project.settings.warehouse.databricks.signed_in_as("VIEWER_ID", "VIEWER_SECRET").scopes == ("sql",)
