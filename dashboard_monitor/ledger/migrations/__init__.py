"""Making a ledger, and bringing one that an earlier release wrote up to this release's format.

The table `ledger_format` has a row for each format that the ledger is in. A migration adds the new tables and fills
them, records the new format, removes the old tables, and forgets the old format. So a process that is killed leaves
either a whole old ledger, which an earlier release can still use, or a whole new one with some tidying to do.
Every step is safe to repeat.
"""

from collections.abc import Callable
from typing import NamedTuple

from dashboard_monitor.engines.store import Connection, Selection, Store
from dashboard_monitor.errors import InputError
from dashboard_monitor.ledger.migrations import format_1
from dashboard_monitor.ledger.schema import TABLES, schema_of
from dashboard_monitor.ledger.views import views

_FORMAT_TABLE, _FORMAT_COLUMNS = "ledger_format", {"version": "INT"}


class Migration(NamedTuple):
    copy: Callable[[Connection], None]
    """Fills the tables that are new. It changes none of the old format's rows."""
    retired_tables: tuple[str, ...]


MIGRATIONS = {1: Migration(format_1.copy, format_1.RETIRED_TABLES)}
"""By the format that each starts from."""
FORMAT = max(MIGRATIONS) + 1


def formats_selection(store: Store) -> Selection:
    return _FORMAT_COLUMNS, store.dialect.table(_FORMAT_TABLE)


def stored_formats(store: Store) -> set[int]:
    """Empty if there is no ledger yet."""
    if not store.might_exist():
        return set()
    with store.connect(write=False) as connection:
        formats = connection.versions(_FORMAT_TABLE)
    if max(formats, default=0) > FORMAT:
        raise InputError(f"{store.name} has ledger format {max(formats)}; this release reads {FORMAT}, so upgrade it")
    return formats


def bring_up_to_date(store: Store) -> None:
    with store.connect(write=True) as connection:
        if not connection.versions(_FORMAT_TABLE):
            _create(connection)
            return
        with connection.alone():
            formats = connection.versions(_FORMAT_TABLE)  # another process may have had its turn first
            for old in range(min(formats), FORMAT):
                _migrate(connection, old, is_copied=old + 1 in formats)


def _create(connection: Connection) -> None:
    connection.create_table(_FORMAT_TABLE, _FORMAT_COLUMNS)
    _create_tables(connection)
    _create_views(connection)
    connection.insert(_FORMAT_TABLE, _FORMAT_COLUMNS, [(FORMAT,)])


def _migrate(connection: Connection, old: int, *, is_copied: bool) -> None:
    if not is_copied:
        _create_tables(connection)
        MIGRATIONS[old].copy(connection)
        connection.insert(_FORMAT_TABLE, _FORMAT_COLUMNS, [(old + 1,)])
    for table in sorted(connection.tables().intersection(MIGRATIONS[old].retired_tables)):
        connection.drop_table(table)
    _create_views(connection)
    connection.replace(_FORMAT_TABLE, _FORMAT_COLUMNS, [], f"version = {old}")


def _create_tables(connection: Connection) -> None:
    for table in TABLES:
        connection.create_table(table.TABLE, schema_of(table).columns)


def _create_views(connection: Connection) -> None:
    for name, query in views(connection.dialect).items():
        connection.create_view(name, query)
