"""How a team fits the monitor's assets to its own."""

from dataclasses import dataclass
from typing import Literal

import dagster as dg


@dataclass(frozen=True)
class Subject:
    """What an asset stands for."""

    kind: Literal["table", "staged", "dataset", "widget", "dashboard", "monitor"]
    name: str
    """A table's is as monitor.yaml declares it."""
    layer: str | None = None
    dashboard: str | None = None
    page: str | None = None
    title: str | None = None


class MonitorTranslator:
    """Subclass it, and give an instance to `build_definitions`."""

    def get_asset_spec(self, spec: dg.AssetSpec, subject: Subject) -> dg.AssetSpec:
        """Change an asset's key, group, owners, tags or metadata. Whatever depends on it follows a new key."""
        return spec

    def get_existing_asset(self, table: str) -> dg.AssetKey | None:
        """The key of your own asset for a table that the monitor does not build. Its checks then go on that asset."""
        return None
