"""What Unity Catalog lets the signed-in principal do."""

from enum import Enum, auto
from functools import cache

from dashboard_monitor.engines.databricks.quoting import dotted, identifier
from dashboard_monitor.engines.databricks.workspace import (
    ApiClosedError,
    ForbiddenError,
    MissingError,
    asking,
    workspace_client,
)
from dashboard_monitor.project.connections import DatabricksSettings

_KINDS = ("CATALOG", "SCHEMA", "TABLE")
_EVERYTHING = "ALL_PRIVILEGES"


class _Unseen(Enum):
    MISSING = auto()
    HIDDEN = auto()
    """It is in a catalog or a schema that the principal may not use, so it may or may not exist."""


class Grants:
    """Names are `catalog`, `catalog.schema` or `catalog.schema.table`. Methods return the GRANTs that are lacking."""

    def __init__(self, settings: DatabricksSettings) -> None:
        self._client = workspace_client(settings)
        with asking("signing in"):
            me = self._client.current_user.me()
        self.principal = str(me.user_name)
        self.entitlements = {str(each.value) for each in me.entitlements or ()}
        """Those that it was given itself. A group's are not listed."""
        self.met_hidden = False
        """Whether more may be lacking, on what cannot be seen until the GRANTs so far are made."""
        self._identities = {me.user_name, *(group.display for group in me.groups or ())}
        self._held = cache(self._ask)

    def to_read(self, table: str) -> list[str]:
        return self._to_enter(_parent(table)) + self._lacking(table, "SELECT")

    def to_call(self, function: str) -> list[str]:
        """For a function that the catalog refused to describe. In a schema that is closed, it may not exist."""
        if entering := self._to_enter(_parent(function)):
            self.met_hidden = True
            return entering
        return [f"GRANT EXECUTE ON FUNCTION {dotted(function)} TO {identifier(self.principal)};"]

    def to_write(self, table: str, *on_schema: str) -> list[str]:
        """Whoever creates a table or schema owns it, and needs nothing more."""
        schema = _parent(table)
        if isinstance(self._held(table), _Unseen):
            return self.to_create_in(schema, *on_schema)
        return self._to_enter(schema) + self._lacking(schema, *on_schema) + self._lacking(table, "SELECT", "MODIFY")

    def to_create_in(self, schema: str, *more: str) -> list[str]:
        if self._held(schema) is _Unseen.MISSING:
            return self._lacking(_parent(schema), "USE_CATALOG", "CREATE_SCHEMA")
        return self._to_enter(schema) + self._lacking(schema, "CREATE_TABLE", *more)

    def _to_enter(self, name: str) -> list[str]:
        return self._to_enter(_parent(name)) + self._lacking(name, f"USE_{_kind(name)}") if name else []

    def _lacking(self, name: str, *needed: str) -> list[str]:
        held = self._held(name)
        if isinstance(held, _Unseen) or _EVERYTHING in held:  # a GRANT on what does not exist would fail
            return []
        lacking = ", ".join(privilege.replace("_", " ") for privilege in needed if privilege not in held)
        return [f"GRANT {lacking} ON {_kind(name)} {dotted(name)} TO {identifier(self.principal)};"] if lacking else []

    def _ask(self, name: str) -> set[str] | _Unseen:
        api = (self._client.catalogs, self._client.schemas, self._client.tables)[name.count(".")]
        try:
            with asking(f"the grants on {name}"):
                if api.get(name).owner in self._identities:  # type: ignore[attr-defined, unused-ignore]
                    return {_EVERYTHING}
                effective = self._client.grants.get_effective(_kind(name), name, principal=self.principal)
        except MissingError:
            return _Unseen.MISSING
        except ApiClosedError:
            raise
        except ForbiddenError:
            if not self._to_enter(_parent(name)):
                return set()
            self.met_hidden = True
            return _Unseen.HIDDEN
        assignments = effective.privilege_assignments or ()
        return {held.privilege.value for one in assignments for held in one.privileges or () if held.privilege}


def _kind(name: str) -> str:
    return _KINDS[name.count(".")]


def _parent(name: str) -> str:
    return name.rpartition(".")[0]
