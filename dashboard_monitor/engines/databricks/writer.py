"""Writing Delta tables. Each write is one commit that replaces rows, so sending it twice changes nothing."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from dashboard_monitor.engines.databricks.quoting import dotted, identifier, literal
from dashboard_monitor.engines.databricks.reader import DatabricksReader
from dashboard_monitor.engines.databricks.statements import NoSuchTableError
from dashboard_monitor.engines.databricks.uploads import file_format, uploaded
from dashboard_monitor.engines.interface import DEFAULT_SESSION, Column, Copy, CsvLayout, Kind, Session
from dashboard_monitor.errors import QueryError

_NOT_IN_PARQUET_NAMES = frozenset(" ,;{}()\n\t=")
_COLUMN_MAPPING = " TBLPROPERTIES ('delta.columnMapping.mode' = 'name')"
# Text as it is, quoted as RFC 4180 has it, and a ragged row is an error.
_CSV = {"header": "true", "inferColumnTypes": "false", "multiLine": "true", "escape": '"', "mode": "FAILFAST"}


class DatabricksWriter(DatabricksReader):
    def replace_table(self, table: str, sql: str, session: Session = DEFAULT_SESSION) -> None:
        columns = self.describe(sql, session)
        if columns == self._columns(table):
            # Unlike replacing the table, this keeps its comments, constraints and clustering too.
            self._statements.run(f"INSERT OVERWRITE {dotted(table)} {sql}")
            return
        mapping = _COLUMN_MAPPING if any(_NOT_IN_PARQUET_NAMES & set(column.name) for column in columns) else ""
        create = f"CREATE OR REPLACE TABLE {dotted(table)} USING DELTA{mapping} AS {sql}"
        self._statements.create(self._schema_of(table), create)

    def load_table(self, table: str, files: Sequence[Path], layout: CsvLayout) -> None:
        options = {"format": file_format(files), "schemaEvolutionMode": "none"}
        if options["format"] == "csv":
            delimiter = layout.delimiter or ("\t" if ".tsv" in files[0].name.lower() else None)
            given = {"sep": delimiter, "skipRows": layout.skip_rows, "encoding": layout.encoding}
            options |= _CSV | {name: str(value) for name, value in given.items() if value is not None}
        arguments = ", ".join(f"{name} => {literal(value)}" for name, value in options.items())
        with uploaded(self._statements, self._schema_of(table), files) as folder:
            self.replace_table(table, f"SELECT * FROM read_files({literal(folder)}, {arguments})")

    def copy_tables(self, copies: Sequence[Copy]) -> None:
        for copy in copies:
            if copy.where is None:
                self.replace_table(copy.target, f"SELECT * FROM {dotted(copy.source)}")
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
