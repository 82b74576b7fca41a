"""Records in and out of a store's tables, over one connection."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import date

from dashboard_monitor.engines.store import Connection, Dialect
from dashboard_monitor.ledger.schema import R, schema_of
from dashboard_monitor.model.definitions import Definition
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.records import Record

Wanted = str | bool | date | Collection[str] | Collection[date]
"""A column's value, or any of several."""


def conditions(dialect: Dialect, since: date | None, until: date | None, where: Mapping[str, Wanted]) -> str:
    """Both nights are included."""
    terms = [
        f"{dialect.column('date')} {sign} {dialect.literal(day)}" for sign, day in ((">=", since), ("<=", until)) if day
    ]
    for name, wanted in where.items():
        choices = [wanted] if isinstance(wanted, str | bool | date) else sorted(wanted)
        terms.append(f"{dialect.column(name)} IN ({', '.join(map(dialect.literal, choices))})" if choices else "FALSE")
    return " AND ".join(terms) or "TRUE"


class Tables:
    def __init__(self, connection: Connection, definitions: dict[str, Definition]) -> None:
        """`definitions` has those known to be stored, and gains any that are read. None ever changes."""
        self._connection, self._dialect, self._definitions = connection, connection.dialect, definitions

    def read(self, table: type[R], source: str) -> list[R]:
        schema = schema_of(table)
        rows = self._connection.select(schema.columns, source)
        if schema.refers_to_definitions:
            place = list(schema.columns).index("definition")
            if unread := {row[place] for row in rows} - self._definitions.keys():
                self._definitions |= {each.id: each for each in self.read(Definition, self._with_ids(unread))}
        return schema.records(rows, self._definitions)

    def append(self, records: Iterable[Record]) -> None:
        """Table by table, in the order given."""
        by_table: dict[type[Record], list[Record]] = defaultdict(list)
        for record in records:
            by_table[type(record)].append(record)
        for table, rows in by_table.items():
            self._store_definitions({row.definition for row in rows if isinstance(row, Observation)})
            schema = schema_of(table)
            self._connection.insert(table.TABLE, schema.columns, schema.rows(rows), self._as_recent_as(rows))

    def _store_definitions(self, used: set[Definition]) -> None:
        if doubtful := {each.id for each in used} - self._definitions.keys():
            lacking = doubtful - {row[0] for row in self._connection.select({"id": "STRING"}, self._with_ids(doubtful))}
            self.append(each for each in used if each.id in lacking)

    def _with_ids(self, ids: Collection[str]) -> str:
        return f"{self._dialect.table(Definition.TABLE)} WHERE {conditions(self._dialect, None, None, {'id': ids})}"

    def _as_recent_as(self, rows: Sequence[Record]) -> str:
        """A row can only repeat one of its own time, so the engine need not look at older ones."""
        if (stamp := rows[0].STAMP) is None:
            return "TRUE"
        return f"held.{self._dialect.column(stamp)} >= {self._dialect.literal(min(getattr(r, stamp) for r in rows))}"
