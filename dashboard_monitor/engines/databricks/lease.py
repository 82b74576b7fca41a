"""Delta has no locks, so processes take turns through a table. Of two that ask for one turn, one MERGE wins."""

import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from dashboard_monitor.engines.databricks.statements import Statements
from dashboard_monitor.errors import MonitorError

TERM_SECONDS = 60.0
"""A holder that has not renewed its turn for this long is taken to be dead."""
POLL_SECONDS = 2.0

# Times are the warehouse's own, so the machines' clocks need not agree.
_NOW = "unix_millis(current_timestamp())"


@contextmanager
def leased(statements: Statements, table: str, properties: str) -> Iterator[None]:
    holder = secrets.token_hex(8)

    def claim(turn: int, until: str, unless: str) -> None:
        row = f"SELECT CAST({turn} AS BIGINT) AS turn, '{holder}' AS holder, CAST({until} AS BIGINT) AS until"
        statements.run(
            f"MERGE INTO {table} AS held USING ({row}) AS incoming ON {unless} WHEN NOT MATCHED THEN INSERT *"
        )

    def keep(turn: int, until: str) -> None:
        with suppress(MonitorError):  # at worst, the turn runs out by itself
            claim(turn, until, "held.turn = incoming.turn AND held.until = incoming.until")

    statements.run(
        f"CREATE TABLE IF NOT EXISTS {table} (turn BIGINT, holder STRING, until BIGINT) "
        f"USING DELTA TBLPROPERTIES ({properties})"
    )
    term = f"{_NOW} + {round(1000 * TERM_SECONDS)}"
    latest = f"SELECT turn, min(holder), min(until) = 0 OR max(until) < {_NOW} FROM {table} GROUP BY turn"
    while True:
        turn, owner, is_over = max(statements.run(latest), default=(0, None, True))
        if is_over:
            claim(turn + 1, term, "held.turn = incoming.turn")
        elif owner == holder:
            break
        else:
            time.sleep(POLL_SECONDS)

    done = threading.Event()

    def renew() -> None:
        while not done.wait(TERM_SECONDS / 4):
            keep(turn, term)

    renewing = threading.Thread(target=renew, daemon=True)
    renewing.start()
    try:
        yield
    finally:
        done.set()
        renewing.join()
        keep(turn, "0")
