from dashboard_monitor_tests.builders import board, data, tile

from .stand_in.objects import USER

SOUND = board(data(), tile("SUM(amount)"))


def examined(folder):
    finished = folder("doctor", "--json")
    return finished.code, {row["check"]: row for row in finished.json}


def outcomes(found):
    return {check: row["outcome"] for check, row in found.items()}


def test_a_sound_project_passes(workspace, remote, claims):
    workspace.lakeview.publish("d", SOUND, name="Claims")
    workspace.jobs.add(7)
    remote.configure({"refresh_job": 7}, dashboards=[{"name": "Claims"}])
    code, found = examined(remote)
    checks = ["credentials", "entitlements", "warehouse", "queries", "ledger", "dashboard Claims", "job 7", "grants"]
    assert (code, outcomes(found)) == (0, dict.fromkeys(checks, "passed"))


def test_what_depends_on_a_failure_is_not_evaluated(workspace, remote, monkeypatch):
    remote.configure({"warehouse_id": "other"})
    code, found = examined(remote)
    assert (code, found["warehouse"]["outcome"], found["grants"]["outcome"]) == (1, "failed", "not_evaluated")
    monkeypatch.setenv("DATABRICKS_TOKEN", "dummy-revoked")
    finished = remote("doctor")
    assert "DATABRICKS_TOKEN" in finished.out and "dummy-revoked" not in finished.out


def test_each_fault_is_named(workspace, remote, claims):
    workspace.lakeview.publish("broken", board(data("SELECT gone FROM gold.claims"), tile("SUM(gone)")))
    workspace.lakeview.publish("early", board(data("SELECT * FROM gold.totals"), tile("COUNT(*)")))
    workspace.lakeview.save("unpublished", SOUND)
    settings = {
        "dashboards": [{"folder": "/Shared"}, {"id": "absent"}],
        "tables": {"gold.totals": {"sql": "SELECT 1 n"}},
    }
    remote.configure({"upstream_job": 8}, **settings)
    code, found = examined(remote)
    assert code == 1
    assert {check: outcome for check, outcome in outcomes(found).items() if outcome != "passed"} == {
        "dashboard absent": "failed",
        "dashboard unpublished": "failed",
        "dashboard broken": "failed",
        "dashboard early": "not_evaluated",
        "job 8": "failed",
    }
    assert "UNRESOLVED_COLUMN" in found["dashboard broken"]["message"]
    remote.configure(timezone="Asia/Tokyo", **settings)
    assert "timezone: Etc/UTC" in examined(remote)[1]["queries"]["message"]


def test_the_grants_that_it_asks_for_are_enough(workspace, remote, claims):
    workspace.table("silver.claims", "SELECT 1 AS id")
    remote.dashboard(SOUND)
    remote.configure(tables={"gold.totals": {"sql": "SELECT * FROM silver.claims"}})
    workspace.access.grants = {"main": ["USE_CATALOG"], "main.gold": ["USE_SCHEMA", "SELECT"]}
    workspace.access.owners["main.silver"] = "data-team"
    assert examined(remote)[1]["grants"]["fix"].splitlines() == [
        f"GRANT SELECT ON TABLE `main`.`silver`.`claims` TO `{USER}`;",
        f"GRANT CREATE TABLE ON SCHEMA `main`.`gold` TO `{USER}`;",
        f"GRANT CREATE SCHEMA ON CATALOG `main` TO `{USER}`;",
    ]
    workspace.access.grants["main"] += ["CREATE_SCHEMA"]
    workspace.access.grants["main.gold"] += ["CREATE_TABLE"]
    workspace.access.grants["main.silver.claims"] = ["SELECT"]
    assert examined(remote)[0] == 0


def test_no_grant_is_asked_for_on_what_may_not_exist(workspace, remote, claims):
    remote.dashboard(SOUND)
    remote.configure(tables={"gold.totals": {"sql": "SELECT 1 AS n"}}, ledger="ledger.duckdb")

    def asked(**grants):
        workspace.access.grants = {name.replace("_", "."): held for name, held in grants.items()}
        *statements, last = examined(remote)[1]["grants"]["fix"].replace("`", "").splitlines()
        return [line.removesuffix(f" TO {USER};") for line in (*statements, "again" if "again" in last else last)]

    assert asked() == ["GRANT USE CATALOG ON CATALOG main", "again"]
    assert asked(main=["USE_CATALOG", "CREATE_SCHEMA"]) == [
        "GRANT USE SCHEMA ON SCHEMA main.gold",
        "GRANT CREATE TABLE ON SCHEMA main.gold",
        "again",
    ]
    assert asked(main=["USE_CATALOG", "CREATE_SCHEMA"], main_gold=["USE_SCHEMA", "CREATE_TABLE"]) == [
        "GRANT SELECT ON TABLE main.gold.claims"
    ]


def test_a_lacking_entitlement_is_named_and_one_from_a_group_is_no_failure(workspace, remote, claims):
    remote.dashboard(SOUND)
    workspace.access.own_entitlements.clear()
    code, found = examined(remote)
    assert (code, found["entitlements"]["outcome"]) == (0, "not_evaluated")
    workspace.server.entitlements.clear()
    code, found = examined(remote)
    assert (code, found["warehouse"]["outcome"]) == (1, "failed")
    assert "Databricks SQL access" in found["warehouse"]["fix"]
