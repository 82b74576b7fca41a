"""Asking Unity Catalog's API about a table or a function, which costs the warehouse no statement."""

from typing import Any, Literal, cast
from urllib.parse import quote

from dashboard_monitor.engines.databricks.workspace import asking, workspace_client
from dashboard_monitor.project.connections import DatabricksSettings

WITHOUT_UNITY_CATALOG = ("hive_metastore.", "samples.")

Securable = Literal["table", "function"]
Entry = dict[str, Any]


def catalog_name(settings: DatabricksSettings, name: str) -> str:
    return settings.full_name(name if "." in name else f"default.{name}").lower()


def look_up(settings: DatabricksSettings, kind: Securable, name: str) -> Entry:
    """As the API gives it, since the SDK's classes leave some keys out."""
    with asking(f"the {kind} {name}"):
        path = f"/api/2.1/unity-catalog/{kind}s/{quote(name, safe='')}"
        return cast(Entry, workspace_client(settings).api_client.do("GET", path))


def lists_dependencies(entry: Entry) -> bool:
    """No list means that they are not known. An empty one means that there are none."""
    return entry.get("view_dependencies", entry.get("routine_dependencies")) is not None


def dependencies(entry: Entry, kind: Securable) -> list[str]:
    """The tables or the functions that a view or a function names itself."""
    listed = (entry.get("view_dependencies") or entry.get("routine_dependencies") or {}).get("dependencies") or ()
    return [each[kind][f"{kind}_full_name"].lower() for each in listed if each.get(kind)]
