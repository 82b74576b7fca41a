"""Unity Catalog's views, materialized views and metric views, as DESCRIBE gives them."""

import io
import json
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from sqlglot import exp

from dashboard_monitor.engines.calls import CALL, is_own
from dashboard_monitor.engines.databricks.functions import hidden_reads, reads_inside
from dashboard_monitor.engines.databricks.quoting import dotted
from dashboard_monitor.engines.databricks.statements import NoSuchTableError, Statements
from dashboard_monitor.engines.interface import View
from dashboard_monitor.errors import QueryError, UnsupportedError
from dashboard_monitor.sql.conditions import moves_nightly
from dashboard_monitor.sql.names import Namespace, qualify, quote_dotted, resolve_identifiers, stored_tables, table_name
from dashboard_monitor.sql.redirect import redirect
from dashboard_monitor.sql.syntax import parse, quote_name

_NAME = re.compile(r"[\w-]+(\.[\w-]+){0,2}")
_WHOLE = "SELECT * FROM "

_Description = dict[str, Any]


class DatabricksViews:
    def __init__(self, statements: Statements) -> None:
        self._statements = statements
        self.originals: dict[str, str] = {}
        """The view that each copy made here stands for."""

    def find(self, name: str) -> View | None:
        if name.endswith(CALL):
            why = reads_inside(self._statements.settings, [name])
            return View(unknown=why) if why else None
        if not _NAME.fullmatch(name):  # the path of some files
            return None
        trees: list[exp.Expr] = []

        def note(query: str) -> str:
            trees.append(parse(query))
            return query

        try:
            if not (described := self._describe(name)).get("type", "").endswith("VIEW"):
                return None
            _definition(described, note)
            pieces = metric_view_sql(described["view_text"]) if described["type"] == "METRIC_VIEW" else []
        except NoSuchTableError:
            return None
        except QueryError as error:
            return View(unknown=str(error))
        reads = {table_name(table) for tree in trees for table in stored_tables(tree)}
        functions = (t for tree in trees for t in tree.find_all(exp.Table) if t.db and isinstance(t.this, exp.Func))
        unknown = next((f"it reads the table function {each.db}.{each.this.name}()" for each in functions), None)
        for piece in pieces:
            with suppress(UnsupportedError):  # Unity Catalog lists the view's functions too
                trees.append(parse(piece))
        unknown = unknown or hidden_reads(self._statements.settings, name, trees, _namespace(described))
        return View(tuple(sorted(reads)), unknown, any(map(moves_nightly, trees)))

    def copy(self, name: str, target: str, copies: Mapping[str, str]) -> None:
        definition = _definition(self._describe(name), lambda query: redirect(query, copies))
        self._statements.create(target.rpartition(".")[0], f"CREATE VIEW IF NOT EXISTS {dotted(target)} {definition}")
        self.originals[target] = name

    def drop(self, name: str) -> None:
        self._statements.run(f"DROP VIEW IF EXISTS {dotted(name)}")

    def _describe(self, name: str) -> _Description:
        ((text,),) = self._statements.run(f"DESCRIBE TABLE EXTENDED {dotted(name)} AS JSON")
        described: _Description = json.loads(text)
        return described


def _definition(view: _Description, change: Callable[[str], str]) -> str:
    """What follows the name in its CREATE VIEW, with each query in it qualified and then passed through `change`."""
    if not (text := view.get("view_text")):
        raise UnsupportedError("its definition is hidden from these credentials")

    def changed(query: str) -> str:
        return change(qualify(resolve_identifiers(query), _namespace(view), is_own=is_own))

    if view["type"] == "METRIC_VIEW":
        return f"WITH METRICS LANGUAGE YAML AS $$\n{_metric_view(text, changed)}$$"
    names, outputs = [column["name"] for column in view["columns"]], view.get("view_query_output_columns") or []
    if view.get("view_schema_mode") == "EVOLUTION":
        return f"AS {changed(text)}"
    if len({each.lower() for each in outputs}) != len(names):
        return f"({', '.join(map(quote_name, names))}) AS {changed(text)}"
    # A view keeps the columns that it was made with, whatever its * has come to mean.
    kept = ", ".join(f"{quote_name(output)} AS {quote_name(name)}" for output, name in zip(outputs, names, strict=True))
    return f"AS SELECT {kept} FROM (\n{changed(text)}\n)"


def _namespace(view: _Description) -> Namespace:
    place = view.get("view_catalog_and_namespace") or f"{view.get('catalog_name', '')}.{view.get('schema_name', '')}"
    catalog, _, schema = place.replace("`", "").partition(".")
    return Namespace(catalog or None, schema or None)


def metric_view_sql(text: str) -> list[str]:
    """The queries and expressions in a metric view's YAML."""
    try:
        parts = list(_with_sources(YAML().load(text)))
        parts += [column for key in ("dimensions", "fields", "measures") for column in parts[0].get(key) or ()]
        return [str(part[key]) for part in parts for key in ("source", "filter", "on", "expr") if key in part]
    except (YAMLError, AttributeError, TypeError) as error:
        raise UnsupportedError("a metric view's YAML is not understood") from error


def _metric_view(text: str, change: Callable[[str], str]) -> str:
    yaml, written = YAML(), io.StringIO()
    try:
        definition = yaml.load(text)
        for part in _with_sources(definition):
            if re.search(r"\bselect\b", re.sub(r"`[^`]*`", "", part["source"]), re.IGNORECASE):
                part["source"] = change(part["source"])
            else:
                part["source"] = change(_WHOLE + quote_dotted(part["source"])).removeprefix(_WHOLE)
    except (YAMLError, AttributeError, KeyError, TypeError) as error:
        raise UnsupportedError("its YAML does not say what its sources are") from error
    yaml.dump(definition, written)
    if "$$" in written.getvalue():
        raise UnsupportedError("its YAML has $$ in it, which cannot be quoted")
    return written.getvalue()


def _with_sources(part: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield part
    for join in part.get("joins") or ():
        yield from _with_sources(join)
