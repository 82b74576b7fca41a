"""A schema of its own for `doctor --full`, in the project's catalog."""

from contextlib import suppress

from dashboard_monitor.engines.databricks.quoting import dotted
from dashboard_monitor.engines.databricks.statements import Statements
from dashboard_monitor.engines.databricks.workspace import MissingError, asking, workspace_client
from dashboard_monitor.project.connections import DatabricksSettings


class DatabricksScratch:
    def __init__(self, settings: DatabricksSettings, name: str) -> None:
        self._settings, self._statements = settings, Statements(settings, "doctor")
        self.schema = f"{settings.catalog}.{name}"

    def create(self) -> None:
        self.remove()  # it fails if the credentials' scopes would leave the schema behind
        self._statements.run(f"CREATE SCHEMA IF NOT EXISTS {dotted(self.schema)}")

    def create_view(self, view: str, table: str) -> None:
        self._statements.run(f"CREATE VIEW IF NOT EXISTS {dotted(view)} AS SELECT * FROM {dotted(table)}")

    def remove(self) -> None:
        """Through Unity Catalog, as it may be the warehouse that has failed."""
        with suppress(MissingError), asking(f"removing {self.schema}"):
            workspace_client(self._settings).schemas.delete(self.schema, force=True)
