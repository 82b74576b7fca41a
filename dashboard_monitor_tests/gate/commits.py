"""DuckDB with Delta's versions: each write is a new commit, even of the same rows, and a copy has its own."""

import re
from contextlib import contextmanager
from itertools import count
from unittest.mock import patch

from dashboard_monitor.engines.duckdb import writer
from dashboard_monitor.engines.interface import State


@contextmanager
def versions_as_commits():
    """Gives the list of tables that the gate has had scanned."""
    histories, numbers, scanned = {}, count(), []

    class Committing(writer.DuckDBWriter):
        def recorded_states(self, tables):
            found = {}
            for table, state in super().states(tables).items():
                history = histories.setdefault(table, [])
                if not history or history[-1][0] != state.version:  # someone else has written it
                    history.append((state.version, f"commit {next(numbers)}"))
                found[table] = State(history[-1][1], state.rows, history[-2][1] if history[1:] else None)
            return found

        states = recorded_states

        def fingerprint(self, table):
            scanned.append(table)
            return super().fingerprint(table)

        def _write(self, statements, *session):
            super()._write(statements, *session)
            for verb, schema, name in re.findall(
                r'(CREATE|DROP) [A-Z ]*TABLE [A-Z ]*"\w+"\."(\w+)"\."(\w+)"', " ".join(statements)
            ):
                table = f"{schema}.{name}"
                if verb == "DROP":
                    histories.pop(table, None)
                else:
                    histories.setdefault(table, []).append((super().fingerprint(table), f"commit {next(numbers)}"))

    with patch.object(writer, "DuckDBWriter", Committing):
        yield scanned
