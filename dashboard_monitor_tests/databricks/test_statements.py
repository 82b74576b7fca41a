import math
import signal
import subprocess
import sys
import time
from datetime import date, datetime
from decimal import Decimal

import pytest

from dashboard_monitor.engines.databricks.values import decoder
from dashboard_monitor.engines.interface import Column, Session
from dashboard_monitor.engines.opening import reading
from dashboard_monitor.errors import EngineError, InputError, QueryError, UnsupportedError
from dashboard_monitor_tests.builders import board, data, tile

from .stand_in.server import CLIENT_ID, CLIENT_SECRET, ISSUED_TOKEN, TOKEN

IDS = "SELECT id FROM range(7) ORDER BY id"
SEVEN = [(number,) for number in range(7)]


def query(folder, sql="SELECT 1", *session):
    with reading(folder.project) as warehouse:
        return warehouse.query(sql, *session)


def test_values_get_their_types_back(warehouse):
    cases = {
        "1Y": 1,
        "9007199254740993": 9007199254740993,
        "12345678901234567890.10": Decimal("12345678901234567890.10"),
        "1e-20": 1e-20,
        "CAST('-Infinity' AS DOUBLE)": -math.inf,
        "false": False,
        "'null'": "null",
        "''": "",
        "NULL": None,
        "CAST(NULL AS INT)": None,
        "DATE '2026-03-15'": date(2026, 3, 15),
        "TIMESTAMP '2026-03-15 06:00:00.25'": datetime(2026, 3, 15, 6, 0, 0, 250000),
        "TIMESTAMP_NTZ '2026-03-15 06:00:00'": datetime(2026, 3, 15, 6),
        "X'00ff'": b"\x00\xff",
        "array(1.5D, NULL)": [1.5, None],
        "map(1, array(DATE '2026-03-15'))": {1: [date(2026, 3, 15)]},
        "named_struct('a', 1.10, 'b', '[1]')": {"a": Decimal("1.10"), "b": "[1]"},
    }
    ((*found, nan),) = warehouse.query(f"SELECT {', '.join(cases)}, CAST('NaN' AS FLOAT)")
    assert [(value, type(value)) for value in found] == [(value, type(value)) for value in cases.values()]
    assert math.isnan(nan)


def test_nested_numbers_need_no_quotes():
    assert decoder("ARRAY<DECIMAL(30,20)>")("[0.10000000000000000001, 2]") == [Decimal("0.10000000000000000001"), 2]


def test_describing_reads_no_rows(warehouse, claims):
    sql = "SELECT CAST(state AS VARCHAR(2)) AS `the state`, amount / 0 AS `#`, array(id) AS ids FROM gold.claims"
    assert warehouse.describe(sql) == [
        Column("the state", "string"),
        Column("#", "decimal(14,6)"),
        Column("ids", "array<int>"),
    ]
    assert warehouse.describe("SELECT * FROM `gold`.`claims`") == warehouse.describe("SELECT * FROM gold.claims")


def test_a_wide_struct_is_described_whole_and_as_describe_spells_it(workspace, warehouse):
    wide = ", ".join(f"'f{n}', {n}" for n in range(30))
    workspace.table(
        "gold.wide", f"SELECT named_struct({wide}) AS wide, map('k', named_struct('a', array(1.5))) AS deep"
    )
    cut_short, deep = (row[1] for row in workspace.sql("DESCRIBE TABLE gold.wide"))
    whole = [Column("wide", f"struct<{','.join(f'f{n}:int' for n in range(30))}>"), Column("deep", deep)]
    assert "more fields" in cut_short
    assert warehouse.describe("SELECT * FROM `gold`.`wide`") == whole
    assert warehouse.describe_each(["SELECT 1 AS deep", "SELECT * FROM gold.wide"]) == [[Column("deep", "int")], whole]


def test_a_short_statement_is_answered_in_its_own_request(workspace, warehouse):
    warehouse.query(IDS)  # Spark's own first query is slow
    earlier = len(workspace.server.requests)
    assert warehouse.query(IDS) == SEVEN
    assert len(workspace.server.requests) == earlier + 1


def test_a_cold_warehouse_chunks_throttling_and_lost_replies(workspace, warehouse):
    workspace.warehouse.polls_until_started, workspace.warehouse.chunk_rows = 5, 2
    workspace.server.fault("throttle", "POST .*range")
    workspace.server.fault("drop", "chunks/2")
    assert warehouse.query(IDS) == SEVEN
    assert not workspace.server.faults
    assert [request.path[-1] for request in workspace.server.requests if "chunks" in request.path] == list("1223")


def test_a_result_too_large_to_come_inline_comes_from_storage(workspace, warehouse):
    warehouse.query("SELECT 1")
    workspace.warehouse.chunk_rows, workspace.warehouse.most_bytes["INLINE"] = 3, 20
    assert warehouse.query(IDS) == SEVEN
    assert sum(request.path.startswith("/storage") for request in workspace.server.requests) == 3
    workspace.warehouse.most_bytes["EXTERNAL_LINKS"] = 20
    with pytest.raises(QueryError, match="truncated"):
        warehouse.query(IDS)


def test_a_failed_statement_raises_the_warehouses_reason(warehouse):
    with pytest.raises(QueryError, match=r"DIVIDE_BY_ZERO\] Division by zero") as raised:
        warehouse.query("SELECT 1 / id FROM range(1)")
    assert "== SQL" not in str(raised.value)


@pytest.mark.parametrize(
    ("state", "code", "complaint"),
    [
        ("CANCELED", "CANCELLED", "was canceled in the workspace"),
        ("CLOSED", "UNKNOWN", "was closed"),
        ("NEWLY_INVENTED", "UNKNOWN", "unknown state"),
        ("FAILED", "TEMPORARILY_UNAVAILABLE", "the warehouse failed"),
    ],
)
def test_the_warehouses_trouble_is_not_blamed_on_the_data(workspace, warehouse, state, code, complaint):
    workspace.warehouse.script("range", state, code=code)
    with pytest.raises(EngineError, match=complaint):
        warehouse.query(IDS)


def test_a_slow_statement_is_cancelled_and_not_tried_again_in_halves(workspace, remote):
    query(remote)  # Spark's own first query is slow
    remote.configure({"timeout_seconds": 1})
    workspace.warehouse.script("range", "RUNNING")
    found = remote.tiles(board(data(IDS), tile("SUM(id)", "a"), tile("MAX(id)", "b")))
    assert ["cancelled after 1 s" in row["message"] for row in found.values()] == [True, True]
    workspace.warehouse.polls_until_started = 10**6
    with pytest.raises(EngineError, match="did not start"):
        query(remote)
    assert [statement.state for statement in workspace.warehouse.sent("")][2:] == ["SUCCEEDED", "CANCELED", "CANCELED"]


@pytest.mark.parametrize("interruption", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_command_cancels_its_statements_and_never_loaded_dagster(workspace, remote, interruption):
    datasets = [data(f"SELECT {number} AS hangs", name=f"d{number}") for number in range(2)]
    file = remote.dashboard(board(datasets, *(tile("SUM(hangs)", d["name"], on=d["name"]) for d in datasets)))
    workspace.warehouse.script("hangs", "RUNNING", times=2)
    script = (
        "import signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler); sys.modules['dagster'] = None;"
        "from dashboard_monitor.cli import main; main()"
    )
    with subprocess.Popen([sys.executable, "-c", script, "tiles", file, "--project", remote.root]) as process:
        while process.poll() is None and sum("GET" in str(r) for r in workspace.server.requests) < 12:
            time.sleep(0.05)
        process.send_signal(interruption)
    assert process.returncode == 128 + interruption
    assert [statement.state for statement in workspace.warehouse.sent("hangs")] == ["CANCELED"] * 2


def test_every_statement_is_tagged(workspace, remote):
    remote.configure({"tags": {"team": "claims"}})
    query(remote)
    tags = {statement.sql.partition("\n")[0] for statement in workspace.warehouse.sent("")}
    assert tags == {'/* {"team": "claims", "app": "dashboard-monitor", "purpose": "monitor"} */'}


def test_a_warehouse_in_another_time_zone_is_refused(workspace, remote):
    remote.configure(timezone="Europe/London")
    with pytest.raises(InputError, match="set `timezone: Etc/UTC`"):
        query(remote)
    workspace.engines.configure(timezone="GB")
    assert query(remote, "SELECT TIMESTAMP '2026-07-01 00:30:00Z'") == [(datetime(2026, 7, 1, 1, 30),)]
    workspace.engines.configure(timezone="-05:00")
    remote.configure(timezone="Etc/GMT+5")
    assert query(remote) == [(1,)]


@pytest.mark.parametrize("ansi_mode", [True, False])
def test_a_setting_is_honoured_only_if_it_is_the_warehouses_own(workspace, warehouse, ansi_mode):
    workspace.engines.configure(ansi_mode=ansi_mode)
    assert warehouse.query("SELECT 1", Session(ansi_mode, "UTC")) == [(1,)]
    with pytest.raises(UnsupportedError, match=f"ansi_mode to {str(not ansi_mode).lower()}"):
        warehouse.query("SELECT 1", Session(ansi_mode=not ansi_mode))
    with pytest.raises(UnsupportedError, match="Asia/Tokyo"):
        warehouse.describe("SELECT 1", Session(timezone="Asia/Tokyo"))


def test_a_service_principal_signs_in(workspace, remote, monkeypatch):
    monkeypatch.setenv("DATABRICKS_CLIENT_ID", CLIENT_ID)
    monkeypatch.setenv("DATABRICKS_CLIENT_SECRET", CLIENT_SECRET)
    with pytest.raises(InputError, match="unset one"):
        query(remote)
    monkeypatch.delenv("DATABRICKS_TOKEN")
    assert query(remote) == [(1,)]
    assert workspace.server.requests[-1].headers["Authorization"] == f"Bearer {ISSUED_TOKEN}"
    monkeypatch.setenv("DATABRICKS_CLIENT_SECRET", "dummy-expired")
    with pytest.raises(EngineError) as raised:
        query(remote)
    assert "dummy-expired" not in str(raised.value)


def test_without_credentials_nothing_is_asked(workspace, remote, monkeypatch):
    monkeypatch.delenv("DATABRICKS_TOKEN")
    with pytest.raises(InputError, match="DATABRICKS_TOKEN is not set"):
        query(remote)
    assert not workspace.server.requests


def test_a_garbled_reply_does_not_spill_the_token(workspace, remote):
    workspace.server.fault("garble", "statements")
    finished = remote("tiles", remote.dashboard(board(data("SELECT 1 AS n"), tile("SUM(n)"))), "--verbose")
    assert finished.code == 3
    assert "was not Databricks' own" in finished.err
    assert TOKEN not in finished.err
