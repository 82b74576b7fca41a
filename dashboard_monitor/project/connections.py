"""The settings that say where a project's warehouse, dashboards and ledger are."""

import os
from pathlib import Path
from typing import Annotated, Any, Self, cast

from pydantic import (
    BeforeValidator,
    Discriminator,
    Field,
    PositiveFloat,
    PositiveInt,
    PrivateAttr,
    Tag,
    model_validator,
)

from dashboard_monitor.errors import InputError
from dashboard_monitor.project.yaml_files import Strict

Identifier = Annotated[str, Field(pattern=r"^[\w-]+$")]
Variable = Annotated[str, Field(pattern=r"^[A-Z_][A-Z0-9_]*$")]
"""The name of an environment variable. Secrets are named, never written."""
OAuthScope = Annotated[str, Field(pattern=r"^[\w.:-]+$")]
TagText = Annotated[str, Field(pattern=r"^[\w .:@-]+$")]

EVERY_API = "all-apis"


class DatabricksSettings(Strict):
    warehouse_id: Identifier
    catalog: Identifier
    """Where `schema.table` is looked up, and where the monitor keeps its own schemas."""
    host: str | None = None
    """DATABRICKS_HOST by default."""
    token_env: Variable = "DATABRICKS_TOKEN"
    client_id_env: Variable = "DATABRICKS_CLIENT_ID"
    client_secret_env: Variable = "DATABRICKS_CLIENT_SECRET"
    scopes: tuple[OAuthScope, ...] = Field((EVERY_API,), min_length=1)
    """What a service principal asks for. Its secret must allow each of them."""
    concurrency: int = Field(4, ge=1, le=16)
    timeout_seconds: PositiveFloat = 1800
    """For each statement, including its wait for the warehouse to start."""
    retry_seconds: PositiveInt = 120
    tags: dict[TagText, TagText] = {}
    upstream_job: PositiveInt | None = None
    """The id of the job that loads the data."""
    upstream_minutes: PositiveInt = 180
    """How long it may run before it counts as hanging."""
    refresh_job: PositiveInt | None = None
    """The id of a job to start once gold has been published."""
    exempt_from_policies: tuple[str, ...] = ()
    """Globs of tables whose row filters and column masks hide nothing from the monitor's principal."""
    _client: Any = PrivateAttr(None)

    @property
    def client(self) -> Any:
        """One that is signed in already, as Dagster's resource gives. Without it, the variables above are used."""
        return self._client

    def with_client(self, client: Any) -> Self:
        copy = self.model_copy()
        copy._client = client
        return copy

    @property
    def jobs(self) -> list[int]:
        return [job for job in dict.fromkeys((self.upstream_job, self.refresh_job)) if job]

    def full_name(self, table: str) -> str:
        return table if table.count(".") > 1 else f"{self.catalog}.{table}"

    def signed_in_as(self, client_id_env: str, client_secret_env: str) -> Self:
        """With no way back to the monitor's own token, which would see every tenant's rows."""
        if not os.environ.get(client_secret_env):
            raise InputError(f"{client_secret_env} is not set")
        names = {"client_id_env": client_id_env, "client_secret_env": client_secret_env, "token_env": ""}
        scopes = self.scopes if EVERY_API in self.scopes else ("sql",)  # a viewer only runs queries
        return self.model_copy(update={**names, "scopes": scopes}).with_client(None)

    @property
    def uses_service_principal(self) -> bool:
        return bool(os.environ.get(self.client_secret_env))


class WarehouseSettings(Strict):
    duckdb: Path | None = None
    attach: dict[str, Path] = {}
    timeout_seconds: PositiveFloat = 1800
    databricks: DatabricksSettings | None = None

    @model_validator(mode="after")
    def _has_one_engine(self) -> Self:
        if (self.duckdb is None) == (self.databricks is None):
            raise ValueError("give exactly one of duckdb and databricks")
        if self.databricks and self.attach:
            raise ValueError("attach is for DuckDB files; Databricks reads any catalog by its name")
        if self.databricks and "timeout_seconds" in self.model_fields_set:
            raise ValueError("on Databricks, timeout_seconds goes under databricks")
        return self

    @property
    def engine(self) -> Path | DatabricksSettings:
        return self.databricks or cast(Path, self.duckdb)


class DeltaSchema(Strict):
    catalog: Identifier | None = None
    """The warehouse's by default."""
    name: Identifier = Field("dashboard_monitor", alias="schema")


class DashboardSource(Strict):
    """Dashboards in the workspace, or in an asset bundle's files."""

    id: Identifier | None = None
    name: str | None = Field(None, min_length=1)
    folder: str | None = Field(None, pattern="^/")
    bundle: Path | None = None
    target: str | None = None
    known_as: str | None = Field(None, alias="as", min_length=1)
    """The name that its history is kept under."""

    @model_validator(mode="after")
    def _says_where_once(self) -> Self:
        if len(self.model_fields_set & {"id", "name", "folder", "bundle"}) != 1:
            raise ValueError("give exactly one of id, name, folder and bundle")
        if self.target and not self.bundle:
            raise ValueError("target is for a bundle")
        if self.known_as and not (self.id or self.name):
            raise ValueError("as is for one dashboard, given by id or name")
        return self

    @property
    def label(self) -> str:
        return str(self.known_as or self.id or self.name or self.folder or self.bundle)


def _shape(given: Any) -> str:
    return "settings" if isinstance(given, dict | Strict) else "path"


DashboardEntry = Annotated[
    Annotated[str, Tag("path")] | Annotated[DashboardSource, Tag("settings")], Discriminator(_shape)
]
LedgerPlace = Annotated[Annotated[Path, Tag("path")] | Annotated[DeltaSchema, Tag("settings")], Discriminator(_shape)]


class Connections(Strict):
    warehouse: WarehouseSettings
    dashboards: Annotated[
        tuple[DashboardEntry, ...], BeforeValidator(lambda given: [given] if isinstance(given, str | dict) else given)
    ] = Field(min_length=1)
    ledger: LedgerPlace | None = None

    @model_validator(mode="after")
    def _has_a_workspace_if_it_needs_one(self) -> Self:
        if not self.warehouse.databricks and self.live_dashboards:
            raise ValueError("dashboards given by id, name or folder need warehouse.databricks")
        if not self.warehouse.databricks and isinstance(self.ledger, DeltaSchema):
            raise ValueError("a ledger in a schema needs warehouse.databricks")
        return self

    @property
    def live_dashboards(self) -> list[DashboardSource]:
        return [entry for entry in self.dashboards if isinstance(entry, DashboardSource) and not entry.bundle]

    @property
    def ledger_place(self) -> Path | str:
        """A DuckDB file, or the `catalog.schema` of Delta tables."""
        databricks = self.warehouse.databricks
        if isinstance(self.ledger, Path):
            return self.ledger
        if databricks is None:
            return Path(".monitor/ledger.duckdb")
        schema = self.ledger or DeltaSchema()
        return f"{schema.catalog or databricks.catalog}.{schema.name}"
