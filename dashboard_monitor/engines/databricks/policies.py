"""What Unity Catalog says of a table: its kind, and the row filters and column masks that hide its rows."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Any, cast
from urllib.parse import quote

from dashboard_monitor.engines.databricks.workspace import ForbiddenError, MissingError, asking, workspace_client
from dashboard_monitor.errors import QueryError
from dashboard_monitor.project.connections import DatabricksSettings
from dashboard_monitor.sql.viewers import traits_asked

EXEMPTING = (
    "Let the monitor's principal see every row and value, "
    "then list the table in warehouse.databricks.exempt_from_policies."
)

_WITHOUT_UNITY_CATALOG = ("hive_metastore.", "samples.")
# The SDK's classes leave out the `effective_` keys, which hold what a table inherits from its schema or catalog.
_FILTERS, _MASKS = ("row_filter", "effective_row_filters"), ("mask", "effective_masks")


def policies_on(settings: DatabricksSettings, tables: Iterable[str]) -> list[str]:
    """Each policy on these tables or behind these views, as a clause. Those of exempt tables are left out."""
    exempt = [settings.full_name(each).lower() for each in settings.exempt_from_policies]
    return [policy for name, table in _behind(settings, tables, exempt) for policy in _policies(name, table)]


def varies_by_reader(settings: DatabricksSettings, tables: Iterable[str]) -> bool:
    return any(
        any(_policies(name, table)) or traits_asked(table.get("view_definition") or "")
        for name, table in _behind(settings, tables)
    )


def table_type(settings: DatabricksSettings, table: str) -> str | None:
    """As Unity Catalog names it. None if it does not know the table, or will not say."""
    name = settings.full_name(table).lower()
    with suppress(QueryError):
        return None if name.startswith(_WITHOUT_UNITY_CATALOG) else _described(settings, name).get("table_type")
    return None


def _behind(
    settings: DatabricksSettings, tables: Iterable[str], exempt: Collection[str] = ()
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each of these, and all that their views read, as Unity Catalog describes them."""
    waiting = sorted({settings.full_name(name if "." in name else f"default.{name}").lower() for name in tables})
    for name in waiting:  # it grows by what each view reads
        if not name.startswith(_WITHOUT_UNITY_CATALOG) and not any(fnmatchcase(name, each) for each in exempt):
            table = _described(settings, name)
            yield name, table
            waiting += [behind for behind in dict.fromkeys(_read_by(table)) if behind not in waiting]


def _described(settings: DatabricksSettings, name: str) -> dict[str, Any]:
    try:
        with asking(f"the policies on {name}"):
            path = f"/api/2.1/unity-catalog/tables/{quote(name, safe='')}"
            return cast(dict[str, Any], workspace_client(settings).api_client.do("GET", path))
    except MissingError:  # reading it will say so
        return {}
    except ForbiddenError as error:
        reason = f"it is not known whether {name} has a row filter or a column mask ({error})"
        raise QueryError(f"{reason}: grant SELECT on it, or list it in exempt_from_policies") from None


def _policies(name: str, table: dict[str, Any]) -> Iterator[str]:
    if any(map(table.get, _FILTERS)):
        yield f"{name} has a row filter"
    if masked := [column["name"] for column in table.get("columns") or () if any(map(column.get, _MASKS))]:
        yield f"{name} has a mask on {', '.join(masked)}"


def _read_by(view: dict[str, Any]) -> list[str]:
    dependencies = (view.get("view_dependencies") or {}).get("dependencies") or ()
    return [each["table"]["table_full_name"].lower() for each in dependencies if each.get("table")]
