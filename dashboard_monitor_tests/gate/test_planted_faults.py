"""Hundreds of seeded loads through the whole gate, of which half carry one hard fault."""

import random
from collections import Counter, defaultdict
from dataclasses import replace
from datetime import date, timedelta

import pytest

from dashboard_monitor.gate.holds import held_tables
from dashboard_monitor.gate.release import run_steps
from dashboard_monitor_tests.builders import board, data, tile

LOADS = 200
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


class MemoryLedger:
    """Spares four hundred nights the opening of a file for every read."""

    def __init__(self):
        self.rows = defaultdict(list)

    def append(self, rows):
        for row in rows:
            self.rows[type(row)].append(row)

    def select(self, table, since=None, until=None, /, **where):
        rows = self.rows[table]
        if since or until:
            rows = [row for row in rows if (since or date.min) <= row.date <= (until or date.max)]
        for name, given in where.items():
            rows = [row for row in rows if getattr(row, name) in ([given] if isinstance(given, str) else given)]
        return list(rows)


def land(cursor, table, rows, types):
    names = list(rows[0] if rows else types)
    columns = ", ".join(f"unnest(?::{types[name]}[]) AS {name}" for name in names)
    # As text, since a list that holds NaN is read as if it held NULL.
    values = [[None if row[name] is None else str(row[name]) for row in rows] for name in names]
    cursor.execute(f"CREATE OR REPLACE TABLE {table} AS SELECT {columns}", values)


def test_no_hard_fault_reaches_gold_and_no_clean_load_is_held(lake):
    chance = random.Random(4)
    kinds = [*chance.choices(list(FAULTS), k=LOADS), *[None] * (LOADS - 1)]
    chance.shuffle(kinds)
    assert min(Counter(kinds).values()) >= 5
    lake.declare(TABLES)
    lake.folder.rules("alert_rules", {"rules": []})
    lake.folder.sql("CREATE SCHEMA bronze")
    lake.folder.dashboard(board(data("SELECT * FROM gold.totals"), tile("SUM(amount) / SUM(units)")))
    types = {"id": "INT", "state": "TEXT", "status": "TEXT", "amount": "DOUBLE", "units": "INT", "batch": "INT"}
    last_good = {}
    with lake.gate(date(2024, 1, 1)) as first:
        ledger = MemoryLedger()
        for offset, kind in enumerate([None, *kinds]):
            gate = replace(first, ledger=ledger, night=first.night + timedelta(offset))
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
            with gate.warehouse.cursor() as cursor:
                land(cursor, "bronze.claims", claims, types)
                land(cursor, "bronze.states", states, {"state": "TEXT", "label": "TEXT"})
            gate.warehouse.tables_changed()
            run_steps(gate)
            assert ("gold.totals" in held_tables(gate.medallion, ledger, gate.night)) == bool(kind), (offset, kind)
            assert dict(gate.warehouse.query("SELECT state, amount FROM gold.totals")) == pytest.approx(last_good)
