"""A table's files side by side in one scratch table, each row with its file and line."""

import csv
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from glob import escape
from pathlib import Path
from urllib.parse import unquote

import duckdb

from dashboard_monitor.errors import QueryError
from dashboard_monitor.gate.files.csv_files import read_csv
from dashboard_monitor.gate.files.json_files import Shapes, read_json
from dashboard_monitor.gate.files.sheets import Sheet
from dashboard_monitor.project.tables import Table
from dashboard_monitor.spark_sql.datatypes import quote_name
from dashboard_monitor.spark_sql.values import quote

CSV, JSON, PARQUET = "CSV", "JSON", "Parquet"

_FORMATS = {".csv": CSV, ".tsv": CSV, ".txt": CSV, ".json": JSON, ".jsonl": JSON, ".ndjson": JSON, ".parquet": PARQUET}
_NULL = "\x1e\x1enull"
_NO_PARTITION = ("", "NULL", "__HIVE_DEFAULT_PARTITION__")


@dataclass
class Staging:
    """The table `staged` has `file`, which is a place in `sheets`, `line`, and a slot for each column."""

    db: duckdb.DuckDBPyConnection
    scratch: Path
    format: str
    sheets: list[Sheet]
    names: dict[str, str] = field(default_factory=dict)
    """Each column as it was first written, by its name in lower case."""

    def slot(self, column: str) -> str:
        return f"c{list(self.names).index(column)}"


def stage(db: duckdb.DuckDBPyConnection, scratch: Path, root: Path, files: Sequence[Path], table: Table) -> Staging:
    formats = {_FORMATS.get(Path(file.name.lower().removesuffix(".gz")).suffix) for file in files}
    if (format_ := formats.pop()) is None or formats:
        raise QueryError(f"the files must all be CSV, Parquet or JSON, and end in one of {', '.join(_FORMATS)}")
    staging = Staging(db, scratch, format_, [Sheet(file, os.path.relpath(file, root)) for file in files])
    shapes = Shapes(free=table.declared_types)
    selects = []
    for number, sheet in enumerate(staging.sheets):
        if format_ == PARQUET:
            source, values = _parquet(db, sheet)
        else:
            rows = read_csv(sheet, table.csv) if format_ == CSV else read_json(sheet, shapes)
            source, values = _spooled(sheet, rows, scratch / f"{number}.csv", has_nulls=format_ == JSON)
        for name, value in _folders(sheet).items():
            sheet.columns.append(name)
            values.append("CAST(NULL AS VARCHAR)" if value in _NO_PARTITION else quote(value))
        _match(staging, sheet, table)
        slots = [f"{value} AS {staging.slot(name.lower())}" for name, value in zip(sheet.columns, values, strict=True)]
        selects.append(f"SELECT {', '.join([f'{number} AS file', '__line AS line', *slots])} FROM {source}")
    if not staging.names:
        raise staging.sheets[0].refusal("the file is empty, without even a column")
    db.execute(f"CREATE {'VIEW' if format_ == PARQUET else 'TABLE'} staged AS {_union(selects)}")
    return staging


def _union(selects: Sequence[str]) -> str:
    """By halves, as a chain of thousands is deeper than the engine allows."""
    if not selects[1:]:
        return selects[0]
    half = len(selects) // 2
    return f"({_union(selects[:half])}) UNION ALL BY NAME ({_union(selects[half:])})"


def _spooled(
    sheet: Sheet, rows: Iterable[tuple[int, Sequence[str | None]]], spool: Path, *, has_nulls: bool
) -> tuple[str, list[str]]:
    """Written again in one exact dialect, which the engine reads with nothing to guess."""
    if has_nulls:
        rows = ((line, [_NULL if value is None else value for value in values]) for line, values in rows)
    with spool.open("w", encoding="utf-8", errors="replace", newline="") as stream:
        csv.writer(stream, quoting=csv.QUOTE_ALL).writerows((line, *values) for line, values in rows)
    values = [f"f{place}" for place in range(len(sheet.columns))]
    columns = ", ".join(["__line: 'BIGINT'", *(f"{name}: 'VARCHAR'" for name in values)])
    dialect = f"""delim = ',', quote = '"', escape = '"', new_line = '\\r\\n', nullstr = '{_NULL * has_nulls}'"""
    fixed = "auto_detect = false, header = false, hive_partitioning = false, max_line_size = 20000000"
    return f"read_csv({quote(escape(str(spool)))}, columns = {{{columns}}}, {dialect}, {fixed})", values


def _parquet(db: duckdb.DuckDBPyConnection, sheet: Sheet) -> tuple[str, list[str]]:
    rows = f"read_parquet({quote(escape(str(sheet.path)))}, hive_partitioning = false)"
    try:
        described = db.sql(f"FROM {rows}")
    except duckdb.Error as error:
        raise sheet.refusal(f"it is not a whole Parquet file: {str(error).splitlines()[0]}") from None
    sheet.unit, sheet.columns = "row", list(described.columns)
    sheet.kinds = {name.lower(): {str(of)} for name, of in zip(described.columns, described.types, strict=True)}
    return f"(SELECT *, row_number() OVER () AS __line FROM {rows})", list(map(quote_name, sheet.columns))


def _folders(sheet: Sheet) -> dict[str, str]:
    """A folder such as `day=2026-03-01` is a column, unless the file has its own."""
    pairs = (folder.partition("=") for folder in Path(sheet.name).parent.parts)
    own = {name.lower() for name in sheet.columns}
    return {name: unquote(value) for name, equals, value in pairs if name and equals and name.lower() not in own}


def _match(staging: Staging, sheet: Sheet, table: Table) -> None:
    """A later file may add columns. One that lacks a column would load as NULLs, so it is refused."""
    own = {name.lower(): name for name in sheet.columns}
    lacking = [name for name in staging.names if name not in {*own, *map(str.lower, table.optional_columns)}]
    # JSON leaves out what is null, so there only a key that seems to have been renamed is a fault.
    if lacking and (staging.format != JSON or own.keys() - staging.names.keys()):
        reason = "an earlier file has this column, and this one does not: mend its names, or list it in the table's"
        raise sheet.refusal(f"{reason} `optional_columns`", column=staging.names[lacking[0]])
    for folded, name in own.items():
        staging.names.setdefault(folded, name)
