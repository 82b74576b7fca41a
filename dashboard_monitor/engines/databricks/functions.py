"""Whether SQL reads tables inside the functions that it calls, where the gate cannot put staged rows in their place."""

from collections.abc import Iterable, Iterator
from contextlib import suppress

from sqlglot import exp

from dashboard_monitor.engines.calls import CALL, own_calls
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
from dashboard_monitor.sql.names import Namespace


def hidden_reads(settings: DatabricksSettings, view: str, trees: Iterable[exp.Expr], place: Namespace) -> str | None:
    """Why the view may read more than its SQL names. `trees` are that SQL, and `place` is where it was written."""
    entry = view_entry(settings, view)
    # A bare name is most often built in, so the catalog's word is taken for those, where it gives one.
    written = [call for tree in trees for call in own_calls(tree, place, bare=not lists_dependencies(entry))]
    return reads_inside(settings, [*dependencies(entry, "function"), *written])


def view_entry(settings: DatabricksSettings, view: str) -> Entry:
    """Empty if the catalog does not know the view, or will not say."""
    if not (view := catalog_name(settings, view)).startswith(WITHOUT_UNITY_CATALOG):
        with suppress(MissingError, ForbiddenError):
            return look_up(settings, "table", view)
    return {}


def reads_inside(settings: DatabricksSettings, called: Iterable[str]) -> str | None:
    """Why these functions may read a table."""
    for name, function in reached(settings, called):
        if function is None:
            return f"it calls {name}(), which is not in Unity Catalog"
        if isinstance(function, ForbiddenError):
            return f"it calls {name}(), which the monitor needs EXECUTE on to see inside ({function})"
        if tables := dependencies(function, "table"):
            return f"it reads {min(tables)} through {name}()"
        if not lists_dependencies(function) and function.get("sql_data_access") not in ("CONTAINS_SQL", "NO_SQL"):
            return f"it may read tables through {name}()"
    return None


def reached(settings: DatabricksSettings, called: Iterable[str]) -> Iterator[tuple[str, Entry | ForbiddenError | None]]:
    """These functions and those that they call, each with the catalog's answer, or None if it is not in there."""
    waiting = sorted({catalog_name(settings, name.removesuffix(CALL)) for name in called})
    for name in waiting:  # it grows by what each function calls
        try:
            function = None if name.startswith(WITHOUT_UNITY_CATALOG) else look_up(settings, "function", name)
        except MissingError:  # it is built in, or calling it will fail
            continue
        except ForbiddenError as error:
            yield name, error
            continue
        yield name, function
        waiting += [each for each in dict.fromkeys(dependencies(function or {}, "function")) if each not in waiting]
