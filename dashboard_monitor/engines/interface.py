"""All that the monitor asks of an engine: single Databricks SQL statements, with no state between them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

Row = tuple[Any, ...]


class Kind(Enum):
    EXACT = auto()  # integers and decimals
    FLOAT = auto()  # can hold NaN and infinity
    TEXT = auto()
    BOOLEAN = auto()
    DATE = auto()
    TIMESTAMP = auto()
    OTHER = auto()  # arrays, maps, structs, variants, binary, intervals


_KINDS = {
    **dict.fromkeys(("tinyint", "smallint", "int", "bigint", "decimal"), Kind.EXACT),
    **dict.fromkeys(("float", "double"), Kind.FLOAT),
    **dict.fromkeys(("timestamp", "timestamp_ntz"), Kind.TIMESTAMP),
    "string": Kind.TEXT,
    "boolean": Kind.BOOLEAN,
    "date": Kind.DATE,
}


@dataclass(frozen=True)
class Column:
    name: str
    type: str
    """As Databricks writes it, in lower case: `bigint`, `decimal(10,2)`, `array<string>`, `int measure`."""

    @property
    def is_measure(self) -> bool:
        """Only a metric view has such columns."""
        return self.type.endswith(" measure")

    @property
    def kind(self) -> Kind:
        return Kind.OTHER if self.is_measure else _KINDS.get(self.type.partition("(")[0], Kind.OTHER)


@dataclass(frozen=True)
class Session:
    """What a dataset's leading SET statements ask for. None leaves the warehouse's own setting."""

    ansi_mode: bool | None = None
    timezone: str | None = None


DEFAULT_SESSION = Session()


@dataclass(frozen=True)
class View:
    reads: tuple[str, ...] = ()
    """The tables and views that its definition names, in lower case."""
    unknown: str | None = None
    """Why it may read others too."""
    moves_nightly: bool = False
    """It chooses its rows by the clock, or takes the newest."""


@dataclass(frozen=True)
class State:
    """A table as it is now."""

    version: str
    """It changes whenever the rows or the columns do. It may also change when the same rows are written again."""
    rows: int
    earlier_version: str | None = None
    """The version that the last write replaced, if the engine keeps a history."""


class Views(Protocol):
    """A view is written in its engine's own SQL, so only the engine can read or rewrite one."""

    def find(self, name: str) -> View | None:
        """None for a table, and for a name that means nothing.

        A name that ends in () is a function's. If that may read a table, it counts as a view of unknown lineage.
        """

    def copy(self, name: str, target: str, copies: Mapping[str, str]) -> None:
        """Make a new view, `target`, that is `name` over `copies` in place of what they stand for."""

    def drop(self, name: str) -> None:
        """Does nothing if there is no such view."""


class Warehouse(Protocol):
    """Reads. Safe to call from several threads.

    A statement that fails raises QueryError; one whose Databricks answer this engine cannot give
    raises UnsupportedError; an engine that is out of reach raises EngineError.
    """

    @property
    def concurrency(self) -> int:
        """How many statements are worth running at once."""

    @property
    def views(self) -> Views: ...

    def query(self, sql: str, session: Session = DEFAULT_SESSION) -> list[Row]:
        """Values are None, bool, int, float, Decimal, str, date, or datetime (naive, in the session's zone)."""

    def describe(self, sql: str, session: Session = DEFAULT_SESSION) -> list[Column]:
        """The columns that a query would return, without reading its rows."""

    def describe_each(self, queries: Sequence[str], session: Session = DEFAULT_SESSION) -> list[list[Column]]:
        """Of several queries, in one statement where a statement is dear. It fails if any of them does."""


@runtime_checkable
class KeepsHistory(Protocol):
    def recorded_states(self, tables: Collection[str]) -> dict[str, State]:
        """Of those whose history tells. No rows are read."""


@dataclass(frozen=True)
class Copy:
    """Makes `target` hold the rows of `source`."""

    source: str
    target: str
    where: str | None = None
    """If given, only the rows that meet this condition are replaced. Both tables then have the same columns."""


class WritableWarehouse(Warehouse, Protocol):
    """What the gate needs besides. Tables are named `schema.table` or `catalog.schema.table`, unquoted.

    Every write is atomic for its table, creates the schema if it is missing, and is safe to send twice.
    """

    def replace_table(self, table: str, sql: str, session: Session = DEFAULT_SESSION) -> None:
        """Make `table` hold a query's rows."""

    def create_table(self, table: str, sql: str, session: Session = DEFAULT_SESSION) -> None:
        """The same, for a name that has never been used."""

    def load_table(self, table: str, files: Sequence[Path]) -> None:
        """Make `table` hold the rows of Parquet files that all have the same columns."""

    def copy_tables(self, copies: Sequence[Copy]) -> None:
        """In one transaction if the engine has them. Otherwise in order, and the gate undoes a partial result."""

    def clone_table(self, table: str, target: str) -> None:
        """Keep a table's rows under a name that has never been used, sharing its files where that is safe."""

    def require_writable(self, table: str) -> None:
        """Raises QueryError, with what to do, if the name belongs to something that cannot be overwritten."""

    def drop_table(self, table: str) -> None:
        """Does nothing if there is no such table."""

    def list_tables(self, schema: str) -> list[str]:
        """Names within the schema, in lower case. Empty if there is no such schema."""

    def states(self, tables: Collection[str]) -> dict[str, State]:
        """Of those that exist."""

    def fingerprint(self, table: str) -> str | None:
        """A hash of the columns and rows, in any row order. It scans the table. None for no table."""
