"""Knowing a Delta table by its own history, which reads none of its rows."""

import hashlib
from collections.abc import Sequence

from dashboard_monitor.engines.databricks.quoting import dotted, literal
from dashboard_monitor.engines.databricks.statements import Statements
from dashboard_monitor.engines.interface import State

_UPKEEP = (
    *("OPTIMIZE", "VACUUM START", "VACUUM END", "COMPUTE STATS", "CLUSTER BY", "UPGRADE PROTOCOL"),
    *("SET TBLPROPERTIES", "UNSET TBLPROPERTIES", "ADD CONSTRAINT", "DROP CONSTRAINT"),
)
"""Commits that change no row and no column. Databricks makes some of them unasked."""
_COMMITS_READ = 50


def states_in_history(statements: Statements, tables: Sequence[str]) -> dict[str, State]:
    """It fails if any is missing or is not a Delta table. Delta counts a table's rows from its log."""
    parts = (
        f"SELECT {place} AS place, version, unix_millis(timestamp) AS made_at, "
        f"operation IN ({', '.join(map(literal, _UPKEEP))}) AS is_upkeep, (SELECT COUNT(*) FROM {dotted(table)}) AS n "
        f"FROM (DESCRIBE HISTORY {dotted(table)} LIMIT {_COMMITS_READ})"
        for place, table in enumerate(tables)
    )
    commits, states = sorted(statements.run("\nUNION ALL\n".join(parts)), reverse=True), {}
    for place, table in enumerate(tables):
        own = [commit for commit in commits if commit[0] == place]
        # If only upkeep is in sight, the table is taken to have changed.
        writes = [commit for commit in own if not commit[3]] or own[:1]
        last, *earlier = (_version(statements.settings.full_name(table), *commit[1:3]) for commit in writes)
        states[table] = State(last, own[0][4], earlier[0] if earlier else None)
    return states


def _version(table: str, *commit: int) -> str:
    """A commit's time is part of it, since a table that is dropped and made again counts its commits afresh."""
    return hashlib.sha256(repr((table.lower(), commit)).encode()).hexdigest()[:16]
