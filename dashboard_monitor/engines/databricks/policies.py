"""What Unity Catalog says of a table: its kind, and the filters, masks and views that hide its rows."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from fnmatch import fnmatchcase

from dashboard_monitor.engines.databricks.catalog import (
    WITHOUT_UNITY_CATALOG,
    Entry,
    Securable,
    catalog_name,
    dependencies,
    look_up,
)
from dashboard_monitor.engines.databricks.views import metric_view_sql
from dashboard_monitor.engines.databricks.workspace import ForbiddenError, MissingError
from dashboard_monitor.errors import QueryError
from dashboard_monitor.project.connections import DatabricksSettings
from dashboard_monitor.sql.viewers import traits_asked

EXEMPTING = (
    "Let the monitor's principal see every row and value, "
    "then list the table or view in warehouse.databricks.exempt_from_policies."
)

# The `effective_` keys hold what a table inherits from its schema or catalog.
_FILTERS, _MASKS = ("row_filter", "effective_row_filters"), ("mask", "effective_masks")
_KINDS: tuple[Securable, ...] = ("table", "function")


def policies_on(
    settings: DatabricksSettings, tables: Iterable[str], originals: Mapping[str, str] | None = None
) -> list[str]:
    """Each policy on these tables or behind these views, as a clause. Those of exempt tables are left out.

    `originals` are the views that the gate's own copies stand for. A copy is exempt if its original is.
    """
    exempt = [settings.full_name(each).lower() for each in settings.exempt_from_policies]
    meant = {catalog_name(settings, copy): catalog_name(settings, view) for copy, view in (originals or {}).items()}
    found = _behind(settings, tables, lambda name: any(fnmatchcase(meant.get(name, name), each) for each in exempt))
    return [f"{meant.get(name, name)} {policy}" for name, entry in found for policy in _policies(entry)]


def varies_by_reader(settings: DatabricksSettings, tables: Iterable[str]) -> bool:
    return any(any(_policies(entry)) for _, entry in _behind(settings, tables, lambda _: False))


def table_type(settings: DatabricksSettings, table: str) -> str | None:
    """As Unity Catalog names it. None if it does not know the table, or will not say."""
    name = settings.full_name(table).lower()
    with suppress(QueryError):
        return None if name.startswith(WITHOUT_UNITY_CATALOG) else _described(settings, "table", name).get("table_type")
    return None


def _behind(
    settings: DatabricksSettings, tables: Iterable[str], is_exempt: Callable[[str], bool]
) -> Iterator[tuple[str, Entry]]:
    """Each of these, and all that their views read and call, as Unity Catalog describes them."""
    waiting: list[tuple[Securable, str]] = [("table", n) for n in sorted({catalog_name(settings, t) for t in tables})]
    for kind, name in waiting:  # it grows by what each one depends on
        if not name.startswith(WITHOUT_UNITY_CATALOG) and not is_exempt(name):
            entry = _described(settings, kind, name)
            yield name, entry
            behind = dict.fromkeys((its_kind, each) for its_kind in _KINDS for each in dependencies(entry, its_kind))
            waiting += [each for each in behind if each not in waiting]


def _described(settings: DatabricksSettings, kind: Securable, name: str) -> Entry:
    try:
        return look_up(settings, kind, name)
    except MissingError:  # reading it will say so
        return {}
    except ForbiddenError as error:
        if kind == "function":  # a view can be read without any right to its functions, so this is no failure
            return {"routine_body": "SQL"}
        reason = f"it is not known whether {name} has a row filter or a column mask ({error})"
        raise QueryError(f"{reason}: grant SELECT on it, or list it in exempt_from_policies") from None


def _policies(entry: Entry) -> Iterator[str]:
    if any(map(entry.get, _FILTERS)):
        yield "has a row filter"
    if masked := [column["name"] for column in entry.get("columns") or () if any(map(column.get, _MASKS))]:
        yield f"has a mask on {', '.join(masked)}"
    kind, is_function = entry.get("table_type"), entry.get("routine_body") == "SQL"
    if text := entry.get("routine_definition" if is_function else "view_definition"):
        if any(map(traits_asked, metric_view_sql(text) if kind == "METRIC_VIEW" else [text])):
            yield "asks who is reading it"
    elif is_function:
        yield "may ask who is reading it (the monitor needs EXECUTE on it to tell)"
    elif kind in ("VIEW", "METRIC_VIEW"):
        yield "may ask who is reading it (its definition is hidden)"
