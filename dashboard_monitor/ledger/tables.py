"""Writing records to a store's tables, over one connection."""

from collections.abc import Collection, Iterable, Sequence

from dashboard_monitor.engines.store import Connection
from dashboard_monitor.ledger.questions import Filter
from dashboard_monitor.ledger.schema import schema_of
from dashboard_monitor.model.definitions import Definition
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.records import Record


def by_table(records: Iterable[Record]) -> dict[type[Record], list[Record]]:
    """In the order of each table's last record, so that a run's proof follows all the rows that it vouches for."""
    grouped: dict[type[Record], list[Record]] = {}
    for record in records:
        grouped[type(record)] = own = grouped.pop(type(record), [])
        own.append(record)
    return grouped


class Tables:
    def __init__(self, connection: Connection, stored_definitions: Collection[str]) -> None:
        self._connection, self._dialect, self._stored = connection, connection.dialect, stored_definitions

    def append(self, records: Iterable[Record]) -> None:
        for table, rows in by_table(records).items():
            self._store_definitions({row.definition for row in rows if isinstance(row, Observation)})
            schema = schema_of(table)
            self._connection.insert(table.TABLE, schema.columns, schema.rows(rows), self._as_recent_as(rows))

    def _store_definitions(self, used: set[Definition]) -> None:
        if doubtful := {each.id for each in used if each.id not in self._stored}:
            lacking = doubtful - {row[0] for row in self._connection.select({"id": "STRING"}, self._with_ids(doubtful))}
            self.append(each for each in used if each.id in lacking)

    def _with_ids(self, ids: Collection[str]) -> str:
        return f"{self._dialect.table(Definition.TABLE)} WHERE {Filter.of(None, None, {'id': ids}).sql(self._dialect)}"

    def _as_recent_as(self, rows: Sequence[Record]) -> str:
        """A row can only repeat one of its own time, so the engine need not look at older ones."""
        if (stamp := rows[0].STAMP) is None:
            return "TRUE"
        return f"held.{self._dialect.column(stamp)} >= {self._dialect.literal(min(getattr(r, stamp) for r in rows))}"
