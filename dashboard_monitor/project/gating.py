"""The settings of the gate."""

from pydantic import field_validator

from dashboard_monitor.project.tables import Table, TableName
from dashboard_monitor.project.yaml_files import Strict


class Gating(Strict):
    tables: dict[TableName, Table] = {}

    @field_validator("tables", mode="before")
    @classmethod
    def _tables_are_distinct(cls, given: object) -> object:
        if not isinstance(given, dict):
            return given
        if len({str(name).lower() for name in given}) < len(given):
            raise ValueError("two tables differ only in letter case")
        return {name: table or {} for name, table in given.items()}
