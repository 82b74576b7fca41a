"""The parts of dbt's manifest.json that the monitor reads."""

from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import AliasPath, BaseModel, Field, ValidationError

from dashboard_monitor.errors import InputError


class Config(BaseModel):
    enabled: bool = True
    materialized: str | None = None
    meta: dict[str, Any] | None = None
    group: str | None = None
    schema_name: str | None = Field(None, alias="schema")
    where: str | None = None
    severity: str = "error"
    warn_if: str = "!= 0"
    error_if: str = "!= 0"
    fail_calc: str = "count(*)"
    limit: int | None = None


class Dependencies(BaseModel):
    nodes: list[str] = []
    macros: list[str] = []


class GenericTest(BaseModel):
    name: str
    namespace: str | None = None
    arguments: dict[str, Any] = Field({}, validation_alias=AliasPath("kwargs"))


class Node(BaseModel):
    """A model, seed, snapshot, source or test."""

    resource_type: str
    name: str
    database: str | None = None
    schema_name: str = Field("", alias="schema")
    alias: str | None = None
    identifier: str | None = None
    source_name: str | None = None
    version: str | float | None = None
    description: str | None = None
    tags: list[str] = []
    meta: dict[str, Any] = {}
    source_meta: dict[str, Any] = {}
    config: Config = Config()
    depends_on: Dependencies = Dependencies()
    attached_node: str | None = None
    test_metadata: GenericTest | None = None

    @property
    def notes(self) -> dict[str, Any]:
        """Its `meta`, wherever that was written."""
        return self.source_meta | self.meta | (self.config.meta or {})

    @property
    def asset_key(self) -> list[str]:
        """As dagster-dbt names it by default."""
        if given := (self.notes.get("dagster") or {}).get("asset_key"):
            return [given] if isinstance(given, str) else list(given)
        name = self.alias if self.version and self.alias else self.name
        return [part for part in (self.source_name or self.config.schema_name, name) if part]


class Group(BaseModel):
    name: str
    owner: dict[str, Any] = {}


class Macro(BaseModel):
    name: str
    macro_sql: str = ""


class Metadata(BaseModel):
    adapter_type: str | None = None
    generated_at: datetime | None = None


class Manifest(BaseModel):
    metadata: Metadata
    nodes: dict[str, Node]
    sources: dict[str, Node] = {}
    groups: dict[str, Group] = {}
    macros: dict[str, Macro] = {}


def read_manifest(path: Path) -> Manifest:
    try:
        return _parse(path, path.stat().st_mtime_ns)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; `dbt parse` writes the manifest") from error
    except ValidationError as error:
        first = error.errors()[0]
        fault = ": ".join(filter(None, [".".join(map(str, first["loc"])), first["msg"]]))
        raise InputError(f"{path} is not a dbt manifest: {fault}") from None


@lru_cache(maxsize=1)
def _parse(path: Path, modified: int) -> Manifest:
    """A manifest can run to many megabytes, and a run loads its project at every step."""
    return Manifest.model_validate_json(path.read_bytes())
