"""The component, as docs/dagster.md prints it, in a scaffolded project beside dagster-dbt's."""

import json
import os
import re
import subprocess
from pathlib import Path

PAGE = (Path(__file__).parents[2] / "docs" / "dagster.md").read_text("utf-8")
OURS = re.findall(r"```yml\n(.*?)```", PAGE, re.DOTALL)[0]
DBT = "type: dagster_dbt.DbtProjectComponent\nattributes: {project: '{{ project_root }}/../analytics'}\n"
OWN = "import dagster as dg\n\n\n@dg.asset(key=['ingest', 'claims'])\ndef claims(): ...\n"


def run(*command, cwd):
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True)


def test_dg_checks_a_project_that_has_both_components(team, tmp_path, monkeypatch):
    (tmp_path / "dagster.yaml").write_text("telemetry: {enabled: false}")
    monkeypatch.setenv("DAGSTER_HOME", str(tmp_path))
    monkeypatch.setenv("DAGSTER_DG_UPDATE_CHECK_ENABLED", "0")
    made = run("create-dagster", "project", "platform_defs", "--no-uv-sync", cwd=tmp_path)
    assert made.returncode == 0, made.stderr
    project = tmp_path / "platform_defs"
    monkeypatch.setenv("PYTHONPATH", str(project / "src"), prepend=os.pathsep)
    defs = project / "src" / "platform_defs" / "defs"
    for name, text in {"monitor/defs.yaml": OURS.replace("../monitor", "../../monitor"), "dbt/defs.yaml": DBT}.items():
        (defs / name).parent.mkdir()
        (defs / name).write_text(text)
    (defs / "ingest.py").write_text(OWN)
    team.monitor.configure(dbt={"manifest": "../analytics/target/manifest.json"}, tables={"bronze.claims": {}})
    assert team.run("dbt parse").returncode == 0

    checked = run("dg", "check", "defs", cwd=project)
    assert checked.returncode == 0, checked.stdout + checked.stderr
    listed = json.loads(run("dg", "list", "defs", "--json", cwd=project).stdout)
    upstream = {each["asset_key"]: each["dependency_keys"] for each in listed["assets"]}
    assert upstream["claims/datasets/claims/d"] == ["report"]  # dagster-dbt's asset for the view
    assert {"raw/claims:source_unique_raw_claims_id", "ingest/claims:not_empty"} <= {
        each["key"] for each in listed["asset_checks"]
    }
