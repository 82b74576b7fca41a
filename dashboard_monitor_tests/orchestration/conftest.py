from contextlib import ExitStack

import pytest

from dashboard_monitor_tests.builders import board, data, tile
from dashboard_monitor_tests.gate.conftest import GOOD, MONDAY, Lake
from dashboard_monitor_tests.orchestration.ui import opened

MEDALLION = {
    "silver.claims": {"sql": "SELECT * FROM bronze.claims", "checks": [{"unique": ["id"]}]},
    "gold.claims": {"sql": "SELECT *, :date AS day FROM silver.claims", "owner": "claims-team"},
}
YESTERDAY = data("SELECT * FROM gold.claims WHERE day = current_date() - 1")


@pytest.fixture
def medallion(empty_folder):
    """Its tile shows yesterday's rows, so it is blank for a night that has not been published."""
    lake = Lake(empty_folder)
    lake.declare(MEDALLION, start_date="2026-03-01")
    lake.load("bronze.claims", GOOD)
    empty_folder.dashboard(board(YESTERDAY, tile("SUM(amount)", title="Amount Billed")))
    return lake


@pytest.fixture
def open_ui(monkeypatch):
    with ExitStack() as stack:
        yield lambda lake: stack.enter_context(opened(lake.folder.root, monkeypatch))


@pytest.fixture
def ui(medallion, open_ui):
    """Monday has been published and monitored."""
    ui = open_ui(medallion)
    assert ui.materialize_all(MONDAY).is_success
    return ui
