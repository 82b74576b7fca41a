"""What the ledger asks of an engine: a place for tables of plain columns, and SQL over them."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Protocol

from dashboard_monitor.engines.interface import Row

Columns = Mapping[str, str]
"""Each column's type: STRING, DOUBLE, BIGINT, BOOLEAN, DATE or TIMESTAMP. A timestamp is UTC, with no zone attached."""
Selection = tuple[Columns, str]
"""Some columns, and all that follows FROM."""


@dataclass(frozen=True)
class Dialect:
    """The little SQL that the engines spell differently. All but the first three take SQL, not values."""

    table: Callable[[str], str]
    column: Callable[[str], str]
    literal: Callable[[object], str]
    array: Callable[[str], str]
    """Of items that are separated by commas."""
    split: Callable[[str, str], str]
    """Text, at each match of a regular expression."""
    json_item: Callable[[str, int, int], str]
    """From a JSON array of arrays of text, counting from 0."""
    interleave: Callable[[str, str], str]
    """The items of two JSON arrays of text, taken in turn and joined."""
    json: Callable[[str], str]
    """An array of text, as JSON."""
    joined: Callable[[str], str]
    """An aggregate: the texts that are not null, in any order, with commas between them."""
    days: Callable[[str], str]
    """From 1970 to a date."""
    microseconds: Callable[[str], str]
    """From 1970 to a timestamp."""


class Connection(Protocol):
    """Every write is safe to send twice."""

    dialect: Dialect

    def versions(self, table: str) -> set[int]:
        """The `version` column of a table, or nothing if it has yet to be made."""

    def select(self, columns: Columns, source: str) -> list[Row]:
        """`source` is all that follows FROM."""

    def select_each(self, selections: Sequence[Selection]) -> list[list[Row]]:
        """In one statement, where a statement is dear."""

    def select_if_there(self, selections: Sequence[Selection]) -> list[list[Row]] | None:
        """Like `select_each`, but None if a table or a column is missing."""

    def insert(self, table: str, columns: Columns, rows: Sequence[Row], among: str = "TRUE") -> None:
        """Add the rows that the table lacks. Only its rows that meet the condition `among` are compared."""

    def insert_from(self, table: str, query: str, key: Sequence[str]) -> None:
        """Add a query's rows, but for those whose key the table already has."""

    def replace(self, table: str, columns: Columns, rows: Sequence[Row], condition: str) -> None:
        """Put `rows` in place of those that meet the condition."""

    def create_table(self, table: str, columns: Columns) -> None: ...

    def create_view(self, view: str, query: str) -> None: ...

    def drop_table(self, table: str) -> None:
        """Does nothing if there is no such table."""

    def tables(self) -> set[str]:
        """Not the views."""

    def alone(self) -> AbstractContextManager[None]:
        """Waits until no other process is in such a block, and keeps them out."""


class Store(Protocol):
    name: str
    dialect: Dialect

    def might_exist(self) -> bool:
        """False only if that is known without asking an engine."""

    def connect(self, *, write: bool) -> AbstractContextManager[Connection]:
        """One transaction, where the engine has them. Whatever the engine fails at is an EngineError."""
