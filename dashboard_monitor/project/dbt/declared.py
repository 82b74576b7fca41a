"""What a project learns from dbt, and the setting that asks for it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from dashboard_monitor.project.tables import Table
from dashboard_monitor.project.yaml_files import Strict


class DbtSettings(Strict):
    manifest: Path


class LeftOut(NamedTuple):
    """A test that became no check."""

    test: str
    why: str

    def __str__(self) -> str:
        return f"The gate does not run the dbt test {self.test}: {self.why}."


@dataclass(frozen=True)
class Declared:
    tables: dict[str, Table] = field(default_factory=dict)
    staged: dict[str, str] = field(default_factory=dict)
    """Where dbt builds each table that the gate publishes."""
    left_out: tuple[LeftOut, ...] = ()
    nodes: dict[str, str] = field(default_factory=dict)
    """The id by which dbt knows each table that the gate publishes."""
    asset_keys: dict[str, list[str]] = field(default_factory=dict)
    """The key that dagster-dbt gives by default to each table that dbt writes itself."""

    def under(self, own: dict[str, Table]) -> dict[str, Table]:
        """With monitor.yaml's entries on top: their keys win, and their checks and sources are added."""
        tables = dict(self.tables)
        for written, table in own.items():
            name = next((each for each in (written, written.partition(".")[2]) if each in self.tables), written)
            base = tables.get(name, Table())
            given = {key: getattr(table, key) for key in table.model_fields_set}
            added = {"checks": base.checks + table.checks, "upstream": base.upstream + table.upstream}
            tables[name] = base.model_copy(update=given | added)
        return tables
