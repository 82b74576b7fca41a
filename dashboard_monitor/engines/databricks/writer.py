"""Writing Delta tables. Each write is one commit that replaces rows, so sending it twice changes nothing."""

import hashlib
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from dashboard_monitor.engines.databricks.policies import EXEMPTING, policies_on, table_type
from dashboard_monitor.engines.databricks.quoting import dotted, identifier, literal
from dashboard_monitor.engines.databricks.reader import DatabricksReader
from dashboard_monitor.engines.databricks.statements import NoSuchTableError
from dashboard_monitor.engines.databricks.uploads import uploaded
from dashboard_monitor.engines.interface import DEFAULT_SESSION, Column, Copy, Kind, Session, State
from dashboard_monitor.errors import QueryError
from dashboard_monitor.sql.names import stored_tables, table_name
from dashboard_monitor.sql.syntax import parse

_COLUMN_MAPPING = " TBLPROPERTIES ('delta.columnMapping.mode' = 'name')"
_NOT_WRITABLE = {
    "MATERIALIZED_VIEW": "a materialized view",
    "STREAMING_TABLE": "a streaming table",
    "VIEW": "a view",
    "METRIC_VIEW": "a metric view",
    "FOREIGN": "a foreign table",
}


class DatabricksWriter(DatabricksReader):
    def replace_table(self, table: str, sql: str, session: Session = DEFAULT_SESSION) -> None:
        self._refuse_policies(map(table_name, stored_tables(parse(sql))))
        self._replace(table, sql, session)

    def create_table(self, table: str, sql: str, session: Session = DEFAULT_SESSION) -> None:
        self._refuse_policies(map(table_name, stored_tables(parse(sql))))
        self._create(table, sql, session)

    def _replace(self, table: str, sql: str, session: Session = DEFAULT_SESSION) -> None:
        with suppress(NoSuchTableError):  # if it is a source that is missing, creating the table will say so
            new, old = self.describe_each([sql, f"SELECT * FROM {dotted(table)}"], session)
            if new == old:
                # Unlike replacing the table, this keeps its comments, constraints and clustering too.
                self._statements.run(f"INSERT OVERWRITE {dotted(table)} {sql}")
                return
        self._create(table, sql, session)

    def _create(self, table: str, sql: str, session: Session) -> None:
        self.require(session)
        schema, create = self._schema_of(table), f"CREATE OR REPLACE TABLE {dotted(table)} USING DELTA"
        try:
            self._statements.create(schema, f"{create} AS {sql}")
        except QueryError as error:
            if "DELTA_INVALID_CHARACTERS_IN_COLUMN_NAME" not in str(error):
                raise
            self._statements.create(schema, f"{create}{_COLUMN_MAPPING} AS {sql}")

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

    def clone_table(self, table: str, target: str) -> None:
        self._refuse_policies([table])
        # Only for a managed table does VACUUM spare the files that a clone still reads.
        if table_type(self._statements.settings, table) == "MANAGED":
            with suppress(QueryError):
                clone = f"CREATE TABLE IF NOT EXISTS {dotted(target)} SHALLOW CLONE {dotted(table)}"
                return self._statements.create(self._schema_of(target), clone)
        return self._create(target, f"SELECT * FROM {dotted(table)}", DEFAULT_SESSION)

    def require_writable(self, table: str) -> None:
        if kind := _NOT_WRITABLE.get(table_type(self._statements.settings, table) or ""):
            raise QueryError(
                f"{table} is {kind}, which cannot be overwritten. Give it another name, point the dashboards at "
                f"{table} as a plain table, and let the gate build that with `sql: SELECT * FROM` the new name"
            )

    def drop_table(self, table: str) -> None:
        with suppress(NoSuchTableError):
            self._statements.run(f"DROP TABLE IF EXISTS {dotted(table)}")

    def list_tables(self, schema: str) -> list[str]:
        try:
            listed = self.query(f"SHOW TABLES IN {dotted(schema)}")
            # Temporary views are listed too, under no schema.
            return [name.lower() for its_schema, name, *_ in listed if its_schema]
        except NoSuchTableError:
            return []

    def states(self, tables: Collection[str]) -> dict[str, State]:
        known = self.recorded_states(tables)
        # A view, or a table in another format, has no history to go by.
        return {table: state for table in tables if (state := known.get(table) or self._scanned(table))}

    def fingerprint(self, table: str) -> str | None:
        return state.version if (state := self._scanned(table)) else None

    def _scanned(self, table: str) -> State | None:
        if (columns := self._columns(table)) is None:
            return None
        hashed = f"xxhash64({', '.join(map(_hashable, columns))})"
        content = self.query(f"SELECT count(*), sum(CAST({hashed} AS DECIMAL(28, 0))) FROM {dotted(table)}")
        digest = hashlib.sha256(repr(([(c.name, c.type) for c in columns], content)).encode())
        return State(digest.hexdigest()[:16], content[0][0])

    def _refuse_policies(self, sources: Iterable[str]) -> None:
        """Every write of rows that were read from a table passes here."""
        if found := policies_on(self._statements.settings, sources, self.views.originals):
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
