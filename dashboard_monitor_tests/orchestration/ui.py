"""Dagster's UI without the browser: the GraphQL that its buttons send, to a real workspace and instance."""

from contextlib import contextmanager
from dataclasses import dataclass

import dagster as dg
from dagster._core.remote_origin import InProcessCodeLocationOrigin
from dagster._core.test_utils import InProcessTestWorkspaceLoadTarget
from dagster._core.types.loadable_target_origin import LoadableTargetOrigin
from dagster._core.workspace.context import WorkspaceProcessContext
from dagster_graphql.test.utils import execute_dagster_graphql

from dashboard_monitor import build_definitions

LOCATION = {"repositoryLocationName": "dashboard_monitor", "repositoryName": "__repository__"}
RESULT = "__typename ... on LaunchRunSuccess { run { id } } ... on PythonError { message }"
LAUNCH = f"mutation ($p: ExecutionParams!) {{ result: launchRun(executionParams: $p) {{ {RESULT} }} }}"
AGAIN = f"mutation ($p: ReexecutionParams!) {{ result: launchRunReexecution(reexecutionParams: $p) {{ {RESULT} }} }}"
CHECKS = """query ($key: AssetKeyInput!) { assetNodeOrError(assetKey: $key) { ... on AssetNode { assetChecksOrError {
  ... on AssetChecks { checks { name blocking executionForLatestMaterialization { status } } } } } } }"""
QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
SETTINGS = """
telemetry: {enabled: false}
run_coordinator: {module: dagster._core.run_coordinator, class: DefaultRunCoordinator}
run_launcher: {module: dagster._core.launcher.sync_in_memory_run_launcher, class: SyncInMemoryRunLauncher}
compute_logs: {module: dagster._core.storage.noop_compute_log_manager, class: NoOpComputeLogManager}
"""


def key(text):
    return dg.AssetKey(text.split("/"))


@dataclass
class Ui:
    instance: dg.DagsterInstance
    workspace: WorkspaceProcessContext
    definitions: dg.Definitions

    def ask(self, query, **variables):
        return execute_dagster_graphql(self.workspace.create_request_context(), query, variables).data

    def launch(self, job="__ASSET_JOB", night=None, assets=None, checks=None, tags=None):
        tags = (tags or {}) | ({"dagster/partition": str(night)} if night else {})
        selector = LOCATION | {"pipelineName": job}
        if assets is not None:
            selector["assetSelection"] = [{"path": each.split("/")} for each in assets]
        if checks is not None:
            selector["assetCheckSelection"] = [{"assetKey": {"path": a.split("/")}, "name": n} for a, n in checks]
        metadata = {"tags": [{"key": name, "value": value} for name, value in tags.items()]}
        return self._run(LAUNCH, {"selector": selector, "executionMetadata": metadata, "runConfigData": QUIET})

    def materialize_all(self, night=None, **more):
        keys = self.definitions.resolve_asset_graph().materializable_asset_keys
        return self.launch(night=night, assets=[each.to_user_string() for each in keys], **more)

    def reexecute(self, run):
        return self._run(AGAIN, {"parentRunId": run.run_id, "strategy": "ALL_STEPS"})

    def requests(self, sensor):
        context = dg.build_sensor_context(self.instance, definitions=self.definitions)
        return self.definitions.resolve_sensor_def(sensor).evaluate_tick(context).run_requests

    def tick(self, sensor):
        """Launches what the sensor asks for, once for each run key, as the daemon does."""
        spent = {run.tags.get("dagster/run_key") for run in self.instance.get_runs()}
        job = self.definitions.resolve_sensor_def(sensor).targets[0].job_name
        return [
            self.launch(each.job_name or job, tags=each.tags | {"dagster/run_key": each.run_key})
            for each in self.requests(sensor)
            if each.run_key not in spent
        ]

    def failure(self, run):
        logged = self.instance.all_logs(run.run_id, dg.DagsterEventType.STEP_FAILURE)
        return " ".join(each.dagster_event.step_failure_data.user_failure_data.description for each in logged)

    def partitions(self, asset):
        """The metadata that each partition's page shows."""
        records = self.instance.fetch_materializations(key(asset), 1000, ascending=True).records
        return {r.partition_key: {n: v.value for n, v in r.asset_materialization.metadata.items()} for r in records}

    def checks(self, asset):
        node = self.ask(CHECKS, key={"path": asset.split("/")})["assetNodeOrError"]
        found = node["assetChecksOrError"]["checks"]
        return {each["name"]: (each["executionForLatestMaterialization"] or {}).get("status") for each in found}

    def evidence(self, asset, check):
        history = self.instance.event_log_storage.get_asset_check_execution_history
        (record,) = history(dg.AssetCheckKey(key(asset), check), limit=1)
        return {name: value.value for name, value in record.evaluation.metadata.items()}

    def _run(self, mutation, parameters):
        result = self.ask(mutation, p=parameters)["result"]
        assert result["__typename"] == "LaunchRunSuccess", result
        return self.instance.get_run_by_id(result["run"]["id"])


@contextmanager
def opened(root, monkeypatch):
    """The commands use the same instance."""
    home = root / "dagster-home"
    home.mkdir(exist_ok=True)
    (home / "dagster.yaml").write_text(SETTINGS)
    monkeypatch.setenv("DAGSTER_HOME", str(home))
    file = home / f"location_{len(list(home.glob('*.py')))}_{root.name}.py"
    file.write_text(f"from dashboard_monitor import build_definitions\ndefs = build_definitions({str(root)!r})\n")
    origin = InProcessCodeLocationOrigin(LoadableTargetOrigin(python_file=str(file)), location_name="dashboard_monitor")
    with (
        dg.DagsterInstance.from_config(str(home)) as instance,
        WorkspaceProcessContext(instance, InProcessTestWorkspaceLoadTarget(origin)) as workspace,
    ):
        yield Ui(instance, workspace, build_definitions(root))
