"""The manual's examples are real."""

import json
import re
import shlex
from pathlib import Path

import jsonschema
import pytest
import typer
from ruamel.yaml import YAML

from dashboard_monitor.cli.commands import command_line
from dashboard_monitor.gate.checks import read_checks
from dashboard_monitor.gate.checks.kinds import declarable_kinds
from dashboard_monitor.lineage.tables import MedallionTable
from dashboard_monitor.operations.schemas import MODELS, write_schemas
from dashboard_monitor.project.folder import Project
from dashboard_monitor.project.tables import Layer
from dashboard_monitor_tests.builders import board, data, tile

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
LEAST_SETTINGS = {"warehouse": {"databricks": {"warehouse_id": "w", "catalog": "c"}}, "dashboards": ["*"]}


def blocks(page, *languages):
    return re.findall(
        rf"^ *```(?:{'|'.join(languages)})\n(.*?)^ *```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE
    )


def commands(page):
    lines = "".join(blocks(page, "sh", "console")).replace("\\\n", " ").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.strip().startswith("dashboard-monitor ")]


@pytest.mark.parametrize(
    "text", [b for page in PAGES for b in blocks(page, "yaml") if "app.yaml" not in b.split("\n")[0]]
)
def test_yaml_examples_are_valid(text):
    content = YAML(typ="safe").load(text)
    name, model = next((name, model) for name, model in MODELS.items() if content.keys() <= model.model_fields.keys())
    valid = model.model_validate(LEAST_SETTINGS | content if name == "monitor" else content)
    if name == "monitor" and not valid.extensions:  # test_extending.py runs those that have some
        tables = [MedallionTable(each, Layer.SILVER, spec, None, (), ()) for each, spec in valid.tables.items()]
        assert read_checks(Project(ROOT, valid, (), {}), tables).keys() == valid.tables.keys()


@pytest.mark.parametrize("key", declarable_kinds())
def test_every_kind_of_check_is_in_the_manual(key):
    assert f"| `{key}: " in (ROOT / "docs" / "checks.md").read_text("utf-8")


@pytest.mark.parametrize(
    ("check", "is_valid"),
    [
        ({"range": {"column": "a", "min": 1}, "where": "b"}, True),
        ({"unique": ["a"]}, True),
        ({"uniqe": ["a"]}, False),
        ({"range": {"column": "a", "least": 1}}, False),
        ({"balance": {"against": "silver.a"}}, False),
    ],
)
def test_the_published_schema_knows_each_kinds_settings(check, is_valid):
    schema = json.loads((ROOT / "docs" / "schemas" / "monitor.schema.json").read_text())
    validator = jsonschema.Draft202012Validator(schema | {"required": []})
    assert validator.is_valid({"tables": {"gold.a": {"checks": [check]}}}) is is_valid


@pytest.mark.parametrize("words", [words for page in PAGES for words in commands(page)], ids=" ".join)
def test_commands_parse(words):
    name, *arguments = words
    assert typer.main.get_command(command_line()).commands[name].make_context(name, arguments).params


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists()
        if heading:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert heading in [re.sub(r"[^\w-]", "", each.lower().replace(" ", "-")) for each in headings]


def test_the_readmes_walk(folder, command, monkeypatch):
    monkeypatch.chdir(folder.root)
    Path("warehouse.duckdb").rename("claims.duckdb")
    folder.dashboard(board(data("SELECT * FROM gold.claims WHERE filed < current_date()"), tile("MIN(amount)")))
    finished = [command(*words) for words in commands(ROOT / "README.md")]
    assert [done.code for done in finished] == [0] * 5
    assert "1 of 1 widget computed for 2026-03-14" in finished[3].err


def test_the_published_schemas_are_current(tmp_path):
    write_schemas(tmp_path)
    for fresh in tmp_path.iterdir():
        assert (ROOT / "docs" / "schemas" / fresh.name).read_text() == fresh.read_text(), "run `make schemas`"
