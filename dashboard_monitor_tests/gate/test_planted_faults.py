"""Seeded loads through the job `publish`, of which half carry one hard fault."""

import os
import random
from collections import Counter
from datetime import date, timedelta
from itertools import cycle, islice

import dagster as dg
import pytest

from dashboard_monitor.engines.duckdb.files import connect
from dashboard_monitor.ledger.holds import held_tables
from dashboard_monitor.orchestration.failures import machinery_failure
from dashboard_monitor.orchestration.launch import Launcher
from dashboard_monitor.orchestration.location import project_definitions
from dashboard_monitor_tests.builders import board, data, tile

LOADS, PROJECTS = int(os.environ.get("PLANTED_FAULTS", 28)), 4
"""So many faulty loads and as many clean ones, shared among a few projects so that they can run side by side."""
STATES = ["TX", "CA", "NY", None]
TABLES = {
    "silver.claims": {
        "sql": "SELECT * FROM bronze.claims WHERE batch IS NOT NULL",
        "checks": [
            {"row_count": {"against": "bronze.claims"}},
            {"unique": "id"},
            {"not_null": ["id", "amount"]},
            {"accepted_values": {"column": "status", "values": ["paid", "denied"]}},
            {"range": {"column": "amount", "min": -500, "max": 5000}},
            {"references": {"columns": "state", "table": "bronze.states"}},
        ],
    },
    "gold.totals": {
        "sql": """SELECT s.label AS state, SUM(amount) AS amount, SUM(units) AS units
                  FROM silver.claims c JOIN bronze.states s ON c.state <=> s.state GROUP BY s.label""",
        "checks": [{"balance": {"against": "silver.claims", "by": "state", "sum": "amount"}}],
    },
}


def spoil(column, value):
    return lambda claims, states, victim: victim.update({column: value})


def relabel(claims, states, victim):
    states[STATES.index(victim["state"])]["label"] = "CA" if victim["state"] == "TX" else "TX"


FAULTS = {
    "repeated key": lambda claims, states, victim: claims.append(victim),
    "null key": spoil("id", None),
    "null amount": spoil("amount", None),
    "not a number": spoil("amount", float("nan")),
    "out of range": spoil("amount", 5000.01),
    "unknown status": spoil("status", "PAID"),
    "orphan": spoil("state", "ZZ"),
    "row lost on the way": spoil("batch", None),
    "empty load": lambda claims, states, victim: claims.clear(),
    "column gone": lambda claims, states, victim: [claim.pop("status") for claim in claims],
    "join fans out": lambda claims, states, victim: states.append(states[STATES.index(victim["state"])]),
    "join drops a group": lambda claims, states, victim: states.pop(STATES.index(victim["state"])),
    "category remapped": relabel,
    "tile breaks": lambda claims, states, victim: [claim.update(units=0) for claim in claims],
}


def land(cursor, table, rows, types):
    names = list(rows[0] if rows else types)
    columns = ", ".join(f"unnest(?::{types[name]}[]) AS {name}" for name in names)
    # As text, since a list that holds NaN is read as if it held NULL.
    values = [[None if row[name] is None else str(row[name]) for row in rows] for name in names]
    cursor.execute(f"CREATE OR REPLACE TABLE {table} AS SELECT {columns}", values)


@pytest.fixture
def instance():
    with dg.DagsterInstance.ephemeral(settings={"telemetry": {"enabled": False}}) as made:
        yield made


@pytest.mark.parametrize("project", range(PROJECTS))
def test_no_hard_fault_reaches_gold_and_no_clean_load_is_held(lake, instance, project):
    chance, each = random.Random(project), LOADS // PROJECTS
    kinds = [*islice(cycle(FAULTS), project * each, (project + 1) * each), *[None] * (each - 1)]
    chance.shuffle(kinds)
    lake.declare(TABLES)
    lake.folder.rules("alert_rules", {"rules": []})
    lake.folder.sql("CREATE SCHEMA bronze")
    lake.folder.dashboard(board(data("SELECT * FROM gold.totals"), tile("SUM(amount) / SUM(units)")))
    types = {"id": "INT", "state": "TEXT", "status": "TEXT", "amount": "DOUBLE", "units": "INT", "batch": "INT"}
    # As under the daemon, the code location is loaded once and serves every night.
    loaded, ledger, last_good = lake.folder.project, lake.folder.ledger, {}
    jobs = Launcher(loaded, project_definitions(loaded), instance, False)
    for offset, kind in enumerate([None, *kinds]):
        claims = [
            {
                "id": key,
                "state": chance.choice(STATES),
                "status": chance.choice(["paid", "denied"]),
                "amount": chance.uniform(-500, 5000),
                "units": 1,
                "batch": offset,
            }
            for key in range(chance.randint(1, 60))
        ]
        states = [{"state": state, "label": state} for state in STATES]
        if kind:
            FAULTS[kind](claims, states, chance.choice(claims))
        else:
            last_good = Counter()
            for claim in claims:
                last_good[claim["state"]] += claim["amount"]
        with connect(lake.folder.root / "warehouse.duckdb", write=True) as cursor:
            land(cursor, "bronze.claims", claims, types)
            land(cursor, "bronze.states", states, {"state": "TEXT", "label": "TEXT"})
        night = date(2024, 1, 1) + timedelta(offset)
        assert not machinery_failure(jobs.publish(night).get_step_failure_events())
        assert bool(held_tables(["gold.totals"], ledger, night)) == bool(kind), (offset, kind)
        assert dict(lake.folder.sql("SELECT state, amount FROM gold.totals")) == pytest.approx(last_good)
