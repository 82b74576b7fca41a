"""A store that a release wrote must open whole in every later one."""

import json
import subprocess
import sys
from contextlib import suppress
from datetime import date
from itertools import count

import duckdb
import httpx
import pytest
from ruamel.yaml import YAML

from dashboard_monitor.app.access import Access
from dashboard_monitor.app.server import serving
from dashboard_monitor.engines.duckdb.store import _Connection
from dashboard_monitor.ledger import migrations
from dashboard_monitor.ledger.nights import gate_results
from dashboard_monitor.ledger.rules import current_rules
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Stage
from dashboard_monitor_tests.alerts.servers import Endpoint
from dashboard_monitor_tests.stores import ARCHIVES, assert_nothing_lost, every_table, unpack

NEXT_NIGHT = date(2026, 3, 15)
MEND_THE_DUPLICATE = "DELETE FROM silver.claims WHERE amount = 500"
OPEN_AND_COUNT = """
import sys
from dashboard_monitor.ledger import migrations
from dashboard_monitor.ledger.opening import project_ledger
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.project.folder import load_project

migration = migrations.MIGRATIONS[1]
migrations.MIGRATIONS[1] = migration._replace(copy=lambda connection: (print("migrating"), migration.copy(connection)))
ledger = project_ledger(load_project(sys.argv[1]))
print("ready", flush=True)
input()
print(len(ledger.select(Observation)))
"""


@pytest.fixture
def in_use(empty_folder, monkeypatch):
    """With `heard`, which gives each incident that its channel has since been told of, by how its title starts."""
    unpack("format-1-in-use", empty_folder.root)
    with Endpoint() as team:
        monkeypatch.setenv("TEAM_URL", team.url)
        empty_folder.heard = lambda: sorted(
            (each["title"].removeprefix("claims: ").split()[0], each["event"])
            for request in team.accepted
            for each in request.json["incidents"]
        )
        yield empty_folder


def open_incidents(folder):
    found = folder("incidents", "--json").json
    return {
        each["message"].split()[0]: each for each in found if each["severity"] != "info" and each["state"] != "resolved"
    }


@pytest.mark.parametrize("archive", ARCHIVES)
def test_format_1_opens_whole_with_no_command(empty_folder, archive):
    before = every_table(unpack(archive, empty_folder.root))
    assert empty_folder.kpis()
    assert_nothing_lost(before, empty_folder.ledger)
    assert empty_folder.query_ledger("FROM ledger_format") == [(migrations.FORMAT,)]


def test_what_format_1_told_only_in_words_becomes_data(empty_folder):
    rows = [
        {"dashboard": "claims", "tile": "Billed", "why": "there is no column amount"},
        {"dashboard": "claims", "tile": "Billed", "why": "it breaks the rule cap.v2. Billed is 9."},
        {"dashboard": "claims", "tile": "The dataset d", "why": "the blocking rule rows cannot be evaluated: no"},
    ]
    with duckdb.connect(unpack("format-1-in-use", empty_folder.root)) as old:
        change = "UPDATE gate_verdicts SET outcome = 'failed', sample = ? WHERE \"check\" = 'tile_gate'"
        old.execute(change, [json.dumps(rows)])
    results = empty_folder.ledger.select(Result, stage=Stage.GATE)
    assert {each.learning for each in results} == {True, False}
    assert all(each.learning == each.message.startswith("still learning") for each in results)
    held = next(each for each in results if each.rule == "tile_gate")
    found = [(e.rule, e.night, e.row, e.was_evaluated, e.subject.title, e.subject.dataset) for e in held.breaches]
    assert found == [("cap.v2", held.date, 1, True, "Billed", None), ("rows", held.date, 2, False, None, "d")]


def test_a_definition_is_kept_once(in_use):
    assert len(in_use.kpis()) == 19 * 6
    assert in_use.query_ledger("SELECT count(*) FROM definitions WHERE widget = 'billed'") == [(2,)]
    (billed,) = (kpi for kpi in in_use.kpis(date(2026, 3, 14)) if kpi.name == "Billed")
    assert billed.show(1234.5) == "$1,234 billed" and "DATE '2026-03-15' - 1" in billed.sql


def test_a_project_in_use_carries_on_and_tells_nobody_twice(in_use):
    before = open_incidents(in_use)
    states = {name: each["state"] for name, each in before.items()}
    assert states == {
        "unique_id": "acknowledged",
        "Billed": "acknowledged",
        "range_amount": "continuing",
        "Visits": "opened",
    }
    assert next(rule for rule in current_rules(in_use.ledger) if rule.name == "tile-band").band.width == 5

    assert in_use("run", "--date", NEXT_NIGHT).code == 1
    assert in_use.heard() == [("Visits", "opened")]
    assert {name: each["id"] for name, each in open_incidents(in_use).items()} == {
        n: e["id"] for n, e in before.items()
    }
    assert not any(flag.learning for flag in in_use.flags(NEXT_NIGHT))
    learned = {each.rule: each.message for each in gate_results(in_use.ledger, NEXT_NIGHT)}
    assert (learned["volume"], learned["schema"]) == ("as usual", "no change")
    events = (in_use.root / ".monitor/telemetry.jsonl").read_text().splitlines()
    assert {json.loads(event)["night"] for event in events} == {str(NEXT_NIGHT)}

    in_use.sql(f"{MEND_THE_DUPLICATE}; UPDATE ops.daily SET amount = 10; UPDATE ops.visits SET n = 500")
    assert in_use("run", "--date", "2026-03-16").code == 1  # as one tile is not supported
    assert in_use.heard() == sorted([("Visits", "opened"), *((name, "resolved") for name in before)])


def test_a_night_that_runs_first_keeps_the_holds_id_and_acknowledgement(in_use):
    in_use("run", "--date", NEXT_NIGHT)
    assert in_use.heard() == [("Visits", "opened")]
    assert open_incidents(in_use)["unique_id"]["state"] == "acknowledged"


def test_an_old_hold_has_a_page_and_can_be_released(in_use):
    with serving(in_use.root, Access(port=0)) as app, httpx.Client(base_url=app.url, trust_env=False) as web:
        (name,) = (
            row[0]
            for row in every_table(in_use.root / ".monitor/ledger.duckdb")["incident_acknowledgements"][1]
            if row[1] == "critical"
        )
        assert "unique_id on silver.claims failed" in web.get(f"/incidents/{name}").text
    assert in_use("release", "gold.claims", "--reason", "A known twin").code == 0
    assert in_use.sql("SELECT count(*) FROM gold.claims") == [(21,)]
    assert ("unique_id", "resolved") in in_use.heard()


class Killed(BaseException):
    pass


def test_a_migration_that_is_killed_at_any_step_runs_again(empty_folder, monkeypatch):
    before, steps_left = every_table(unpack("format-1", empty_folder.root)), 0

    def fatal(write):
        def counted(*arguments):
            nonlocal steps_left
            write(*arguments)
            if not (steps_left := steps_left - 1):
                raise Killed

        return counted

    for step in ("insert", "insert_from", "replace", "create_table", "create_view", "drop_table"):
        monkeypatch.setattr(_Connection, step, fatal(getattr(_Connection, step)))
    for steps in count(1):
        steps_left = steps
        with suppress(Killed):
            empty_folder.kpis()
            break
        assert every_table(empty_folder.ledger.store.path) == before
    assert steps > 30
    assert_nothing_lost(before, empty_folder.ledger)


def test_two_processes_that_start_together_migrate_once(empty_folder):
    unpack("format-1-in-use", empty_folder.root)
    command = [sys.executable, "-c", OPEN_AND_COUNT, empty_folder.root]
    rivals = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    assert [rival.stdout.readline() for rival in rivals] == ["ready\n"] * 2
    for rival in rivals:
        print(file=rival.stdin, flush=True)
    said = sorted(word for rival in rivals for word in rival.communicate()[0].split())
    assert said == [str(len(empty_folder.ledger.select(Observation)))] * 2 + ["migrating"]


def test_an_old_incident_goes_to_its_owner_and_shows_as_acknowledged(in_use):
    settings = YAML(typ="safe").load(in_use.root / "monitor.yaml")
    in_use.configure(**settings | {"service_levels": {"claims": {"owner": "billing"}}})
    billed = open_incidents(in_use)["Billed"]["id"]
    assert [row["owner"] for row in in_use("status", "--json").json if row["subject"] == billed] == ["billing"]
    in_use("run", "--date", NEXT_NIGHT)
    states = in_use.query_ledger(f"SELECT state FROM incidents WHERE id = '{billed}' AND date = '{NEXT_NIGHT}'")
    assert states == [("acknowledged",)]
