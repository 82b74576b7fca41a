import json

import pytest

from dashboard_monitor.dashboards.loading import load_dashboards
from dashboard_monitor_tests.builders import board, data, tile

BUNDLE = """
bundle: {name: claims}
include: [resources/*.yml]
variables:
  stage: {default: dev}
  schema: {default: "${var.stage}_gold"}
  warehouse: {lookup: {warehouse: Nightly}}
  place: {type: complex, default: {schema: nested}}
resources:
  schemas:
    gold: {catalog_name: main, name: "${var.schema}"}
targets:
  dev: {default: true}
  prod:
    variables: {stage: prod}
  audit:
    resources: {dashboards: {overview: {dataset_schema: "${bundle.target}"}}}
  unknown:
    resources: {dashboards: {overview: {dataset_catalog: "${var.warehouse}"}}}
  personal: {mode: development}
  prefixed: {presets: {name_prefix: "[QA ${bundle.name}] "}}
  renamed:
    resources: {schemas: {gold: {name: "${bundle.environment}_${var.place.schema}"}}}
  looked_up:
    variables: {stage: {lookup: {warehouse: Nightly}}}
  circular:
    variables: {stage: "${var.schema}"}
"""
RESOURCE = """
resources:
  dashboards:
    overview:
      display_name: Overview
      file_path: ../src/overview.lvdash.json
      dataset_catalog: ${resources.schemas.gold.catalog_name}
      dataset_schema: ${resources.schemas.gold.name}
"""


@pytest.fixture
def in_target(empty_folder):
    files = {
        "databricks.yml": BUNDLE,
        "resources/overview.yml": RESOURCE,
        "src/overview.lvdash.json": json.dumps(board(data("SELECT * FROM claims"), tile("COUNT(*)"))),
    }
    for name, text in files.items():
        path = empty_folder.root / "repo" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def load(target, **settings):
        empty_folder.configure(dashboards=[{"bundle": "repo", "target": target}], **settings)
        return load_dashboards(empty_folder.project)

    return load


@pytest.mark.parametrize(
    ("target", "variables", "schema"),
    [
        ("dev", {}, "dev_gold"),
        ("prod", {}, "prod_gold"),
        ("audit", {}, "audit"),
        ("prod", {"schema": "mine"}, "mine"),
        ("prod", {"stage": "mine"}, "mine_gold"),
        ("prefixed", {}, "qa_claims_dev_gold"),
        ("renamed", {}, "renamed_nested"),
        ("personal", {"resources.schemas.gold.name": "mine"}, "mine"),
    ],
)
def test_names_resolve_as_they_do_in_the_target(in_target, target, variables, schema):
    (dashboard,) = in_target(target, variables=variables).readable
    dataset = dashboard.document.datasets["d"]
    assert (dashboard.name, dataset.default_catalog, dataset.default_schema) == ("overview", "main", schema)


@pytest.mark.parametrize(
    ("target", "complaint"),
    [
        (None, "several targets"),
        ("prd", "did you mean 'prod'"),
        ("unknown", "needs ${var.warehouse}"),
        ("looked_up", "needs ${var.stage}"),
        ("circular", "needs ${var.schema}"),
    ],
)
def test_nothing_is_guessed(in_target, target, complaint):
    found = in_target(target)
    (problem,) = found.problems.values()
    assert complaint in problem and not found.readable


def test_a_developers_schema_is_found_once_the_developer_is_named(in_target):
    (problem,) = in_target("personal").problems.values()
    assert "needs ${workspace.current_user.short_name}" in problem
    (dashboard,) = in_target("personal", variables={"workspace.current_user.short_name": "ana"}).readable
    assert dashboard.document.datasets["d"].default_schema == "dev_ana_dev_gold"
