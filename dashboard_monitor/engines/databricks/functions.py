"""Whether a view reads tables inside the functions that it calls, where no copy of the view can reach them."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from sqlglot import exp
from sqlglot.parsers.databricks import DatabricksParser

from dashboard_monitor.engines.databricks.catalog import (
    WITHOUT_UNITY_CATALOG,
    Entry,
    catalog_name,
    dependencies,
    lists_dependencies,
    look_up,
)
from dashboard_monitor.engines.databricks.workspace import ForbiddenError, MissingError
from dashboard_monitor.project.connections import DatabricksSettings
from dashboard_monitor.spark_sql.functions.registry import AGGREGATES, GENERATORS, SCALARS, WINDOW_FUNCTIONS
from dashboard_monitor.sql.names import Namespace
from dashboard_monitor.sql.viewers import GROUP_FUNCTIONS, USER_FUNCTIONS

_KNOWN_NAMES = {
    name.lower()
    for name in (*DatabricksParser.FUNCTIONS, *DatabricksParser.FUNCTION_PARSERS, *USER_FUNCTIONS, *GROUP_FUNCTIONS)
}
_BUILT_IN = (_KNOWN_NAMES, SCALARS, AGGREGATES, GENERATORS, WINDOW_FUNCTIONS)


def hidden_reads(settings: DatabricksSettings, view: str, trees: Iterable[exp.Expr], place: Namespace) -> str | None:
    """Why the view may read more than its SQL names. `trees` are that SQL, and `place` is where it was written."""
    entry: Entry = {}
    if not (view := catalog_name(settings, view)).startswith(WITHOUT_UNITY_CATALOG):
        with suppress(MissingError, ForbiddenError):
            entry = look_up(settings, "table", view)
    called = dependencies(entry, "function")
    home = [place.catalog or settings.catalog, place.schema or "default"]
    for parts in (parts for tree in trees for parts in _calls(tree)):
        # A bare name is most often built in, so the catalog's word is taken for those, where it gives one.
        if parts[1:] or not (lists_dependencies(entry) or any(parts[0] in names for names in _BUILT_IN)):
            called.append(".".join(home[: 3 - len(parts)] + parts).lower())
    return next(_reasons(settings, called), None)


def _calls(tree: exp.Expr) -> Iterator[list[str]]:
    for call in tree.find_all(exp.Anonymous):
        path = call.parent.left if isinstance(call.parent, exp.Dot) and call.arg_key == "expression" else None
        qualifiers = path.find_all(exp.Identifier, bfs=False) if path else ()
        yield [part.name.lower() for part in (*qualifiers, call)]


def _reasons(settings: DatabricksSettings, called: Iterable[str]) -> Iterator[str]:
    waiting = sorted(set(called))
    for name in waiting:  # it grows by what each function calls
        if name.startswith(WITHOUT_UNITY_CATALOG):
            yield f"it calls {name}(), which is not in Unity Catalog"
            continue
        try:
            function = look_up(settings, "function", name)
        except MissingError:  # it is built in, or reading the view will fail
            continue
        except ForbiddenError as error:
            yield f"it calls {name}(), which the monitor needs EXECUTE on to see inside ({error})"
            continue
        if tables := dependencies(function, "table"):
            yield f"it reads {min(tables)} through {name}()"
        elif not lists_dependencies(function) and function.get("sql_data_access") not in ("CONTAINS_SQL", "NO_SQL"):
            yield f"it may read tables through {name}()"
        waiting += [each for each in dict.fromkeys(dependencies(function, "function")) if each not in waiting]
