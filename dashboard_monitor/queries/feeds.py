"""The statement that lists the days on which tables have rows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date

from dashboard_monitor.queries.sources import Source
from dashboard_monitor.sql.names import stored_tables, table_name
from dashboard_monitor.sql.syntax import function_name, parse, quote_name


@dataclass(frozen=True)
class Table:
    name: str
    relation: str = field(compare=False)
    """As SQL spells it, since the case of a path's letters matters."""

    @property
    def whole(self) -> Source:
        return Source(f"SELECT * FROM {self.relation}")


def tables_of(source: Source) -> Iterator[Table]:
    """None for SQL over a metric view, which has no rows of its own."""
    tree = parse(source.sql)
    if not any(function_name(node) == "MEASURE" for node in tree.walk()):
        for table in stored_tables(tree):
            yield Table(table_name(table), quote_name(*(part.name for part in table.parts)))


def days_statement(columns: Sequence[tuple[Table, str]], first: date, end: date) -> str:
    """Selects a column's place, and a day before `end`. Each has its own condition, so that files can be skipped."""
    return "\nUNION ALL\n".join(
        f"SELECT DISTINCT {place} AS place, CAST({quote_name(column)} AS DATE) AS day FROM {table.relation} "
        f"WHERE {quote_name(column)} >= DATE '{first}' AND {quote_name(column)} < DATE '{end}'"
        for place, (table, column) in enumerate(columns)
    )
