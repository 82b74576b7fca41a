"""Writing Delta tables. Each write is one commit that replaces rows, so sending it twice changes nothing."""

import hashlib
from collections.abc import Iterable, Sequence
from pathlib import Path

from dashboard_monitor.engines.databricks.policies import EXEMPTING, policies_on
from dashboard_monitor.engines.databricks.quoting import dotted, identifier, literal
from dashboard_monitor.engines.databricks.reader import DatabricksReader
from dashboard_monitor.engines.databricks.statements import NoSuchTableError
from dashboard_monitor.engines.databricks.uploads import uploaded
from dashboard_monitor.engines.interface import DEFAULT_SESSION, Column, Copy, Kind, Session
from dashboard_monitor.errors import QueryError
from dashboard_monitor.sql.names import stored_tables, table_name
from dashboard_monitor.sql.syntax import parse

_NOT_IN_PARQUET_NAMES = frozenset(" ,;{}()\n\t=")
_COLUMN_MAPPING = " TBLPROPERTIES ('delta.columnMapping.mode' = 'name')"


class DatabricksWriter(DatabricksReader):
    def replace_table(self, table: str, sql: str, session: Session = DEFAULT_SESSION) -> None:
        self._refuse_policies(map(table_name, stored_tables(parse(sql))))
        self._replace(table, sql, session)

    def _replace(self, table: str, sql: str, session: Session = DEFAULT_SESSION) -> None:
        columns = self.describe(sql, session)
        if columns == self._columns(table):
            # Unlike replacing the table, this keeps its comments, constraints and clustering too.
            self._statements.run(f"INSERT OVERWRITE {dotted(table)} {sql}")
            return
        mapping = _COLUMN_MAPPING if any(_NOT_IN_PARQUET_NAMES & set(column.name) for column in columns) else ""
        create = f"CREATE OR REPLACE TABLE {dotted(table)} USING DELTA{mapping} AS {sql}"
        self._statements.create(self._schema_of(table), create)

    def load_table(self, table: str, files: Sequence[Path]) -> None:
        with uploaded(self._statements, self._schema_of(table), files) as folder:
            rows = f"read_files({literal(folder)}, format => 'parquet', schemaEvolutionMode => 'none')"
            self._replace(table, f"SELECT * FROM {rows}")

    def copy_tables(self, copies: Sequence[Copy]) -> None:
        self._refuse_policies(copy.source for copy in copies)
        for copy in copies:
            if copy.where is None:
                self._replace(copy.target, f"SELECT * FROM {dotted(copy.source)}")
            else:
                self._replace_where(copy)

    def drop_table(self, table: str) -> None:
        if self._columns(table) is not None:
            self._statements.run(f"DROP TABLE IF EXISTS {dotted(table)}")

    def list_tables(self, schema: str) -> list[str]:
        try:
            return [name.lower() for _, name, *_ in self.query(f"SHOW TABLES IN {dotted(schema)}")]
        except NoSuchTableError:
            return []

    def version(self, table: str) -> str | None:
        columns = self._columns(table)
        if columns is None:
            return None
        hashed = f"xxhash64({', '.join(map(_hashable, columns))})"
        content = self.query(f"SELECT count(*), sum(CAST({hashed} AS DECIMAL(28, 0))) FROM {dotted(table)}")
        return hashlib.sha256(repr(([(c.name, c.type) for c in columns], content)).encode()).hexdigest()[:16]

    def _refuse_policies(self, sources: Iterable[str]) -> None:
        """Every write of rows that were read from a table passes here."""
        if found := policies_on(self._statements.settings, sources):
            raise QueryError(f"{'; '.join(found)}, so what the monitor reads there must not be stored. {EXEMPTING}")

    def _replace_where(self, copy: Copy) -> None:
        columns = self._columns(copy.target)
        if columns is None:
            raise QueryError(f"{copy.target} does not exist, so a part of it cannot be replaced")
        rows = f"SELECT {', '.join(identifier(column.name) for column in columns)} FROM {dotted(copy.source)}"
        self._statements.run(f"INSERT INTO {dotted(copy.target)} REPLACE WHERE {copy.where}\n{rows} WHERE {copy.where}")

    def _columns(self, table: str) -> list[Column] | None:
        try:
            return self.describe(f"SELECT * FROM {dotted(table)}")
        except NoSuchTableError:
            return None

    def _schema_of(self, table: str) -> str:
        return self._statements.settings.full_name(table).rpartition(".")[0]


def _hashable(column: Column) -> str:
    """The hash skips a NULL, so ('a', NULL) would pass for (NULL, 'a'), and it refuses maps and variants."""
    name = identifier(column.name)
    return f"{name} IS NULL, {f'to_json(struct({name}))' if column.kind is Kind.OTHER else name}"
