"""DuckDB's views, read and rewritten with its own parser."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any

import duckdb
import sqlglot
from sqlglot.errors import SqlglotError

from dashboard_monitor.engines.calls import CALL
from dashboard_monitor.engines.duckdb.files import HOME_CATALOG
from dashboard_monitor.engines.interface import View
from dashboard_monitor.errors import QueryError, UnsupportedError
from dashboard_monitor.spark_sql.datatypes import quote_name
from dashboard_monitor.sql.conditions import moves_nightly
from dashboard_monitor.sql.syntax import parse

_RELATIONS = """
    SELECT lower(database_name), lower(schema_name), lower(table_name), NULL FROM duckdb_tables()
    UNION ALL
    SELECT lower(database_name), lower(schema_name), lower(view_name), sql FROM duckdb_views() WHERE NOT internal"""
_MACROS = """
    SELECT lower(function_name), if(function_type = 'macro', 'SELECT ', '') || macro_definition
    FROM duckdb_functions() WHERE NOT internal AND macro_definition IS NOT NULL"""
_RUN_TEXT = ("query", "query_table", "json_execute_serialized_sql")

_Path = tuple[str, str, str]
_Node = dict[str, Any]


class DuckDBViews:
    """Remembers what it has looked up, so it is replaced when anything changes."""

    def __init__(
        self, cursor: Callable[[], AbstractContextManager[duckdb.DuckDBPyConnection]], changed: Callable[[], None]
    ) -> None:
        self._cursor = cursor
        self._changed = changed

    def find(self, name: str) -> View | None:
        if name.endswith(CALL):
            return self._macro(name.removesuffix(CALL).rpartition(".")[2])
        path = self._path(name)
        if (creation := self._relations.get(path)) is None:
            return None
        try:
            tree = self._parse(_split(creation)[1])
            hiding = sorted(name for name in _functions(tree) if self._reads_tables(name))
        except QueryError as error:
            return View(unknown=str(error))
        reads = {_name(self._resolve(table, path)) for table in _tables(tree)}
        unknown = f"it reads tables through {hiding[0]}()" if hiding else None
        return View(tuple(sorted(reads)), unknown, _may_move_nightly(_split(creation)[1]))

    def copy(self, name: str, target: str, copies: Mapping[str, str]) -> None:
        path = self._path(name)
        if (creation := self._relations.get(path)) is None:
            raise QueryError(f"there is no view {name}")
        columns, query = _split(creation)
        tree, moved = self._parse(query), set()
        for table in list(_tables(tree)):
            # The copy is in another schema, so every name is spelt out.
            found = self._resolve(table, path)
            if copy := copies.get(_name(found)):
                moved.add(found[1:])
                table["alias"], found = table["alias"] or table["table_name"], self._path(copy)
            table.update(zip(("catalog_name", "schema_name", "table_name"), found, strict=True))
            table["qualified_name"] = {"path": found}
        for column in (node["column_names"] for node, _ in _walk(tree) if node.get("class") == "COLUMN_REF"):
            for start in (0, 1):  # gold.claims.amount becomes claims.amount
                if column[start + 2 :] and tuple(map(str.lower, column[start : start + 2])) in moved:
                    del column[: start + 1]
        with self._cursor() as cursor:
            ((query,),) = cursor.execute("SELECT json_deserialize_sql(?)", [json.dumps(tree)]).fetchall()
            cursor.execute(f"CREATE SCHEMA IF NOT EXISTS {_quoted(self._path(target)[:2])}")
            cursor.execute(f"CREATE VIEW {_quoted(self._path(target))} {columns} AS {query}")
        self._changed()

    def drop(self, name: str) -> None:
        with self._cursor() as cursor:
            cursor.execute(f"DROP VIEW IF EXISTS {_quoted(self._path(name))}")
        self._changed()

    @cached_property
    def _relations(self) -> dict[_Path, str | None]:
        """Every table, and every view with the statement that made it."""
        with self._cursor() as cursor:
            return {row[:3]: row[3] for row in cursor.execute(_RELATIONS).fetchall()}

    @cached_property
    def _catalogs(self) -> set[str]:
        return {catalog for catalog, _, _ in self._relations}

    @cached_property
    def _macros(self) -> list[tuple[str, str]]:
        with self._cursor() as cursor:
            return cursor.execute(_MACROS).fetchall()

    def _path(self, name: str) -> _Path:
        """What a name means in Databricks SQL."""
        *_, catalog, schema, table = ["", "default", *name.lower().split(".")]
        catalog = catalog if catalog in self._catalogs else HOME_CATALOG
        is_main = schema == "default" and (catalog, schema, table) not in self._relations
        return catalog, "main" if is_main else schema, table

    def _resolve(self, table: _Node, view: _Path) -> _Path:
        """What a name means within a view: DuckDB looks beside the view first."""
        catalog, schema, name = (table[key].lower() for key in ("catalog_name", "schema_name", "table_name"))
        if catalog:
            return catalog if catalog in self._catalogs else view[0], schema, name
        places = [(view[0], schema), (schema, "main")] if schema else [view[:2], (view[0], "main")]
        candidates = [(*place, name) for place in places]
        return next((each for each in candidates if each in self._relations), candidates[0])

    def _macro(self, name: str) -> View | None:
        try:
            return View(unknown=f"it reads tables through {name}()") if self._reads_tables(name) else None
        except QueryError as error:
            return View(unknown=str(error))

    def _reads_tables(self, function: str, within: tuple[str, ...] = ()) -> bool:
        bodies = [self._parse(sql) for name, sql in self._macros if name == function and name not in within]
        return function in _RUN_TEXT or any(
            any(_tables(body)) or any(self._reads_tables(each, (*within, function)) for each in _functions(body))
            for body in bodies
        )

    def _parse(self, query: str) -> _Node:
        with self._cursor() as cursor:
            tree: _Node = json.loads(cursor.execute("SELECT json_serialize_sql(?)", [query]).fetchall()[0][0])
        if tree["error"]:
            raise UnsupportedError(f"its definition is not understood: {tree['error_message']}")
        return tree


def _split(creation: str) -> tuple[str, str]:
    """The column list, if any, and the query of a CREATE VIEW."""
    text, columns = creation.encode(), None
    for start, kind in duckdb.tokenize(creation):
        if kind == duckdb.token_type.operator and text[start:].startswith(b"(") and columns is None:
            columns = start
        elif kind == duckdb.token_type.keyword and text[start:].startswith(b"AS "):
            return text[columns or start : start].decode(), text[start + 3 :].decode()
    raise UnsupportedError("its definition has no query")


def _walk(node: object, ctes: frozenset[str] = frozenset()) -> Iterator[tuple[_Node, frozenset[str]]]:
    """Each node, with the WITH names that it can see."""
    if isinstance(node, list):
        for item in node:
            yield from _walk(item, ctes)
    elif isinstance(node, dict):
        for cte in node.get("cte_map", {}).get("map", ()):
            yield from _walk(cte["value"], ctes)
            ctes |= {cte["key"].lower()}
        if node.get("type") == "RECURSIVE_CTE_NODE":
            ctes |= {node["cte_name"].lower()}
        yield node, ctes
        yield from _walk([child for key, child in node.items() if key != "cte_map"], ctes)


def _tables(tree: _Node) -> Iterator[_Node]:
    for node, ctes in _walk(tree):
        if node.get("type") == "BASE_TABLE" and (node["schema_name"] or node["table_name"].lower() not in ctes):
            yield node


def _functions(tree: _Node) -> set[str]:
    return {node["function_name"].lower() for node, _ in _walk(tree) if node.get("class") == "FUNCTION"}


def _name(path: _Path) -> str:
    return ".".join(path[path[0] == HOME_CATALOG :])


def _quoted(parts: Sequence[str]) -> str:
    return ".".join(map(quote_name, parts))


def _may_move_nightly(query: str) -> bool:
    try:
        return moves_nightly(parse(sqlglot.transpile(query, read="duckdb", write="databricks")[0]))
    except (SqlglotError, QueryError):
        return True
