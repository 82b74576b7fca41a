"""Projects as releases left them. Never rewrite an archive: add another.

- `format-1.zip` has had a clean night, and then one with a held table and a jump, whose alerts could not be sent.
- `format-1-in-use.zip` has had a backfill and ten nights, up to 14 March 2026. A duplicate holds gold.claims, a range
  warns, and Billed has jumped. All three were told, and the hold and the jump were acknowledged. On the last night
  Visits fell, which could not be sent. A rule was edited, a slice suppressed and a tile accepted.
"""

import json
import shutil
from pathlib import Path

import duckdb

ARCHIVES = ("format-1", "format-1-in-use")
NO_LONGER_SHOWN = {"anatomy", "encoding", "subjects", "measured"}


def unpack(name, folder):
    shutil.unpack_archive(Path(__file__).with_name(f"{name}.zip"), folder)
    return folder / ".monitor" / "ledger.duckdb"


def every_table(ledger_file):
    """Each one's columns with their types, and its rows."""
    with duckdb.connect(ledger_file, read_only=True) as connection:
        names = [name for (name,) in connection.execute("SELECT table_name FROM duckdb_tables()").fetchall()]
        return {
            name: (
                {
                    column: kind.replace("VARCHAR", "STRING")
                    for column, kind, *_ in connection.execute(f"DESCRIBE {name}").fetchall()
                },
                connection.execute(f"FROM {name}").fetchall(),
            )
            for name in names
        }


def assert_nothing_lost(tables, ledger):
    """Whatever a table of format 1 held, the table or view of its name holds now."""
    with ledger.store.connect(write=False) as connection:
        for name, (columns, rows) in tables.items():
            dropped = NO_LONGER_SHOWN | ({"definition"} if name == "gate_verdicts" else set())
            kept = {column: kind for column, kind in columns.items() if column not in dropped}
            before = [[cell for column, cell in zip(columns, row, strict=True) if column in kept] for row in rows]
            if name != "ledger_format":
                assert _sorted(connection.select(kept, connection.dialect.table(name))) == _sorted(before), name


def _sorted(rows):
    """JSON may be spaced differently."""
    return sorted(repr([_parsed(cell) for cell in row]) for row in rows)


def _parsed(cell):
    return json.loads(cell) if isinstance(cell, str) and cell[:2] in ('["', "[{", '{"') else cell
