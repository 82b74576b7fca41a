"""What Unity Catalog lets the signed-in principal do."""

from functools import cache

from dashboard_monitor.engines.databricks.quoting import dotted, identifier
from dashboard_monitor.engines.databricks.workspace import ForbiddenError, MissingError, asking, workspace_client
from dashboard_monitor.project.connections import DatabricksSettings

_KINDS = ("CATALOG", "SCHEMA", "TABLE")
_EVERYTHING = "ALL_PRIVILEGES"


class Grants:
    """Names are `catalog`, `catalog.schema` or `catalog.schema.table`. Methods return the GRANTs that are lacking."""

    def __init__(self, settings: DatabricksSettings) -> None:
        self._client = workspace_client(settings)
        with asking("signing in"):
            me = self._client.current_user.me()
        self.principal = str(me.user_name)
        self._identities = {me.user_name, *(group.display for group in me.groups or ())}
        self._held = cache(self._ask)

    def to_read(self, table: str) -> list[str]:
        return self._to_enter(_parent(table)) + self._lacking(table, "SELECT")

    def to_write(self, table: str, *more: str) -> list[str]:
        """Whoever creates a table or schema owns it, and needs nothing more."""
        if self._held(table) is not None:
            return self._to_enter(_parent(table)) + self._lacking(table, "SELECT", "MODIFY")
        return self.to_create_in(_parent(table), *more)

    def to_create_in(self, schema: str, *more: str) -> list[str]:
        if self._held(schema) is None:
            return self._lacking(_parent(schema), "USE_CATALOG", "CREATE_SCHEMA")
        return self._to_enter(schema) + self._lacking(schema, "CREATE_TABLE", *more)

    def _to_enter(self, schema: str) -> list[str]:
        return self._lacking(_parent(schema), "USE_CATALOG") + self._lacking(schema, "USE_SCHEMA")

    def _lacking(self, name: str, *needed: str) -> list[str]:
        held = self._held(name)
        if held is None or _EVERYTHING in held:  # what does not exist cannot be granted
            return []
        lacking = ", ".join(privilege.replace("_", " ") for privilege in needed if privilege not in held)
        return [f"GRANT {lacking} ON {_kind(name)} {dotted(name)} TO {identifier(self.principal)};"] if lacking else []

    def _ask(self, name: str) -> set[str] | None:
        """None if there is no such thing."""
        api = (self._client.catalogs, self._client.schemas, self._client.tables)[name.count(".")]
        try:
            with asking(f"the grants on {name}"):
                if api.get(name).owner in self._identities:  # type: ignore[attr-defined, unused-ignore]
                    return {_EVERYTHING}
                effective = self._client.grants.get_effective(_kind(name), name, principal=self.principal)
        except MissingError:
            return None
        except ForbiddenError:
            return set()
        assignments = effective.privilege_assignments or ()
        return {held.privilege.value for one in assignments for held in one.privileges or () if held.privilege}


def _kind(name: str) -> str:
    return _KINDS[name.count(".")]


def _parent(name: str) -> str:
    return name.rpartition(".")[0]
