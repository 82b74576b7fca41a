"""The shape of `viewers` in monitor.yaml: whom to watch a dashboard as."""

from typing import Self

from pydantic import model_validator

from dashboard_monitor.project.connections import Variable
from dashboard_monitor.project.tables import Names
from dashboard_monitor.project.yaml_files import Strict


class ViewerSettings(Strict):
    external_value: str | None = None
    """What `__aibi_external_value` is."""
    user: str | None = None
    """What `current_user()` is."""
    groups: Names = ()
    client_id_env: Variable | None = None
    """With `client_secret_env`, a service principal to which Unity Catalog applies this viewer's row filters."""
    client_secret_env: Variable | None = None
    query: str | None = None
    """In place of all the rest, SQL that gives a row for each of many viewers."""

    @model_validator(mode="after")
    def _says_who(self) -> Self:
        if not self.model_fields_set:
            raise ValueError(
                "give an external_value, a user, groups, a service principal, or a query that lists viewers"
            )
        if self.query is not None and self.model_fields_set != {"query"}:
            raise ValueError("a query takes no other keys: its columns say who each viewer is")
        if (self.client_id_env is None) != (self.client_secret_env is None):
            raise ValueError("give both client_id_env and client_secret_env")
        return self
