import re

from .stand_in.server import TOKEN, VIEWER_ID, VIEWER_SECRET
from .test_doctor import SOUND


def unpassed(finished):
    return {row["check"]: (row["outcome"], row["message"]) for row in finished.json if row["outcome"] != "passed"}


def test_every_call_is_made_in_a_schema_that_is_then_removed(workspace, remote, claims, monkeypatch):
    monkeypatch.setenv("VIEWER_ID", VIEWER_ID)
    monkeypatch.setenv("VIEWER_SECRET", VIEWER_SECRET)
    workspace.jobs.add(7)
    workspace.lakeview.publish("d", SOUND)
    viewers = {"texas": {"client_id_env": "VIEWER_ID", "client_secret_env": "VIEWER_SECRET"}}
    remote.configure({"refresh_job": 7}, dashboards=[{"id": "d"}], viewers=viewers)
    remote("doctor")  # which keeps the dashboard's definition in the project's own ledger
    workspace.warehouse.statements.clear()
    finished = remote("doctor", "--full", "--json")
    assert unpassed(finished) == {"start a job": ("not_evaluated", "not tried: it would run your job")}
    assert finished.code == 0 and not (workspace.jobs.started or workspace.alerts.alerts)
    (scratch,) = set(re.findall(r"dashboard_monitor_doctor_\w+", finished.out))
    writes = workspace.warehouse.sent(r"\*/\s*(CREATE|INSERT|MERGE|DROP|DELETE|ALTER|RESTORE)")
    assert writes and all(scratch in each.sql for each in writes)
    assert str(workspace.server.requests[-1]).startswith(f"DELETE /api/2.1/unity-catalog/schemas/main.{scratch}")
    assert scratch not in [schema for schema, *_ in workspace.sql(f"SHOW TABLES IN {scratch}")]
    assert any(each.path.startswith("/storage/") for each in workspace.server.requests)


def test_without_the_right_to_make_a_schema_no_write_is_said_to_pass(workspace, remote, claims):
    remote.dashboard(SOUND)
    workspace.warehouse.script("CREATE SCHEMA", "FAILED", f"[PERMISSION_DENIED] for the holder of {TOKEN}")
    workspace.warehouse.script("repeat", "FAILED", "too large")
    workspace.server.token_scopes[TOKEN] = {"sql", "unity-catalog"}
    finished = remote("doctor", "--full", "--json")
    found = unpassed(finished)
    assert (finished.code, found["scratch schema"]) == (1, ("failed", "[PERMISSION_DENIED] for the holder of ***"))
    for check in ("create a table", "publish a window", "create a ledger", "migrate it", "SQL alert", "job runs"):
        assert found[check][0] == "not_evaluated" and found[check][1].startswith("not tried: ")
    assert "values" not in found and "clean up" not in found
