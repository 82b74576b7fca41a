"""Trials of the warehouse's reader and writer. Each reads back what it wrote."""

from collections.abc import Callable, Sequence
from datetime import date, datetime
from decimal import Decimal
from functools import partial
from pathlib import Path

from dashboard_monitor.engines.diagnosis import Trial, expect
from dashboard_monitor.engines.duckdb.files import engine
from dashboard_monitor.engines.interface import Copy, KeepsHistory, Row, Session, Warehouse, WritableWarehouse
from dashboard_monitor.engines.opening import reading, writing
from dashboard_monitor.errors import EngineError, QueryError, UnsupportedError
from dashboard_monitor.operations.full_check.scratch import Scratch
from dashboard_monitor.project.folder import Project
from dashboard_monitor.sql.names import quote_dotted

SCRATCH = "scratch schema"

_CREATE = "create a table"
_OLD, _NEW = [(1, "old"), (2, "old")], [(1, "new"), (2, "new")]
_WIDE = 40
"""Spark prints 25 of a struct's fields."""
_VALUES = {
    "9007199254740993": (9007199254740993, "bigint"),
    "CAST(-12.5 AS DECIMAL(10, 2))": (Decimal("-12.50"), "decimal(10,2)"),
    "CAST(0.1 AS DOUBLE)": (0.1, "double"),
    "'O\\'Hé'": ("O'Hé", "string"),
    "''": ("", "string"),
    "CAST(NULL AS STRING)": (None, "string"),
    "TRUE": (True, "boolean"),
    "DATE '2001-02-03'": (date(2001, 2, 3), "date"),
    "TIMESTAMP '2001-02-03 04:05:06'": (datetime(2001, 2, 3, 4, 5, 6), "timestamp"),
}


class WarehouseTrials:
    def __init__(self, project: Project, scratch: Scratch, folder: Path) -> None:
        self._project, self._scratch, self._folder = project, scratch, folder
        self._source = self._named("source")

    def listed(self) -> list[Trial]:
        reads = {"values": _values, "errors": _errors, "schemas": _schemas, "ANSI mode": _ansi_mode}
        writes = {
            "overwrite a table": self._overwrite,
            "change its columns": self._change_columns,
            "publish a table": self._publish,
            "publish a window": self._publish_window,
            "keep a copy": self._clone,
            "load a file": self._load,
            "drop a table": self._drop,
        }
        return [
            *(Trial(check, partial(self._reading, probe), "queries") for check, probe in reads.items()),
            Trial(_CREATE, partial(self._writing, self._create), SCRATCH),
            *(Trial(check, partial(self._writing, probe), _CREATE) for check, probe in writes.items()),
            Trial("copy a view", self._copy_view, _CREATE),
        ]

    def _reading(self, probe: Callable[[Warehouse], str]) -> str:
        with reading(self._project) as warehouse:
            return probe(warehouse)

    def _writing(self, probe: Callable[[WritableWarehouse], str]) -> str:
        with writing(self._project) as warehouse:
            return probe(warehouse)

    def _named(self, table: str) -> str:
        return f"{self._scratch.schema}.{table}"

    def _old(self, warehouse: WritableWarehouse, name: str) -> str:
        warehouse.replace_table(table := self._named(name), _query_of(_OLD))
        return table

    def _create(self, warehouse: WritableWarehouse) -> str:
        expect("a missing table's state", warehouse.states([self._source]), {})
        warehouse.create_table(self._source, _query_of(_NEW))
        _expect_rows(warehouse, self._source, _NEW)
        expect("the schema's tables", warehouse.list_tables(self._scratch.schema), ["source"])
        return "it is listed, and has its rows"

    def _overwrite(self, warehouse: WritableWarehouse) -> str:
        table = self._old(warehouse, "overwritten")
        before = warehouse.states([table])[table]
        expect("an unchanged table's state", warehouse.states([table]), {table: before})
        warehouse.replace_table(table, f"SELECT * FROM {quote_dotted(self._source)} WHERE id = 1")
        _expect_rows(warehouse, table, _NEW[:1])
        after = warehouse.states([table])[table]
        expect("its count of rows", (before.rows, after.rows), (2, 1))
        if after.version == before.version:
            raise EngineError("a table has no new version after its rows changed")
        if isinstance(warehouse, KeepsHistory):  # or else every night would scan it
            expect("the state in its history", warehouse.recorded_states([table]), {table: after})
            expect("the version that was replaced", after.earlier_version, before.version)
        return "its rows and its version changed"

    def _change_columns(self, warehouse: WritableWarehouse) -> str:
        warehouse.replace_table(table := self._old(warehouse, "reshaped"), "SELECT 3 AS `net amount`")
        columns = warehouse.describe(f"SELECT * FROM {quote_dotted(table)}")
        expect("its columns", [column.name for column in columns], ["net amount"])
        _expect_rows(warehouse, table, [(3,)])
        return "it has the new ones, even with a space in a name"

    def _publish(self, warehouse: WritableWarehouse) -> str:
        tables = self._old(warehouse, "published"), self._named("first_published")
        for table in tables:
            warehouse.require_writable(table)
        warehouse.copy_tables([Copy(self._source, table) for table in tables])
        for table in tables:
            _expect_rows(warehouse, table, _NEW)
        return "an old table and a new one have the staged rows"

    def _publish_window(self, warehouse: WritableWarehouse) -> str:
        warehouse.copy_tables([Copy(self._source, table := self._old(warehouse, "windowed"), "id = 2")])
        _expect_rows(warehouse, table, [_OLD[0], _NEW[1]])
        return "only the window's rows changed"

    def _clone(self, warehouse: WritableWarehouse) -> str:
        warehouse.clone_table(table := self._old(warehouse, "cloned"), kept := self._named("kept"))
        expect("the copy's fingerprint", warehouse.fingerprint(kept), warehouse.fingerprint(table) or "some")
        warehouse.copy_tables([Copy(self._source, table)])
        _expect_rows(warehouse, kept, _OLD)
        warehouse.copy_tables([Copy(kept, table)])
        _expect_rows(warehouse, table, _OLD)
        return "it outlasts a publish, and restores the table"

    def _load(self, warehouse: WritableWarehouse) -> str:
        file, table = self._folder / "rows.parquet", self._named("loaded")
        with engine() as local:
            local.sql("SELECT 1 AS id, 'file' AS note").write_parquet(str(file))
        warehouse.load_table(table, [file])
        _expect_rows(warehouse, table, [(1, "file")])
        return "the table has the file's rows"

    def _drop(self, warehouse: WritableWarehouse) -> str:
        warehouse.drop_table(table := self._old(warehouse, "dropped"))
        warehouse.drop_table(table)
        expect("whether it is listed", "dropped" in warehouse.list_tables(self._scratch.schema), False)
        return "it is gone, and dropping it again is no error"

    def _copy_view(self) -> str:
        view, copy = self._named("shown"), self._named("shown_staged")
        self._scratch.create_view(view, self._source)
        with writing(self._project) as warehouse:
            found = warehouse.views.find(view)
            if found is None or found.unknown:
                raise EngineError(f"a view's definition was not understood: {found and found.unknown}")
            expect("what the view reads", [name.rpartition(".")[2] for name in found.reads], ["source"])
            warehouse.views.copy(view, copy, {found.reads[0]: self._old(warehouse, "staged")})
            _expect_rows(warehouse, copy, _OLD)
            warehouse.views.drop(copy)
            expect("a dropped view", warehouse.views.find(copy), None)
        return "its definition was read, and its copy reads another table"


def _values(warehouse: Warehouse) -> str:
    query = f"SELECT {', '.join(f'{sql} AS c{place}' for place, sql in enumerate(_VALUES))}"
    values, types = zip(*_VALUES.values(), strict=True)
    expect("the values", warehouse.query(query), [values])
    expect("their types", tuple(column.type for column in warehouse.describe(query)), types)
    return "numbers, text, dates and times keep their values and types"


def _schemas(warehouse: Warehouse) -> str:
    fields = ", ".join(f"'field_{number}', {number}" for number in range(_WIDE))
    narrow, wide = warehouse.describe_each(["SELECT 1 AS narrow", f"SELECT named_struct({fields}) AS wide"])
    expect("the columns", [column.name for column in (*narrow, *wide)], ["narrow", "wide"])
    expect("the number of a struct's fields", wide[0].type.count("field_"), _WIDE)
    return "two are described at once, and a wide struct is not cut short"


def _errors(warehouse: Warehouse) -> str:
    try:
        warehouse.query("SELECT absent FROM (SELECT 1 AS present)")
    except QueryError:
        return "a wrong query is told apart from an outage"
    raise EngineError("a query of a column that does not exist gave no error")


def _ansi_mode(warehouse: Warehouse) -> str:
    try:
        warehouse.query("SELECT 1", Session(ansi_mode=True))
    except UnsupportedError:
        return "it is off"
    return "it is on"


def _query_of(rows: list[tuple[int, str]]) -> str:
    return " UNION ALL ".join(f"SELECT {number} AS id, '{note}' AS note" for number, note in rows)


def _expect_rows(warehouse: Warehouse, table: str, rows: Sequence[Row]) -> None:
    expect("its rows", sorted(warehouse.query(f"SELECT * FROM {quote_dotted(table)}")), rows)
