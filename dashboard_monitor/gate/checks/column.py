"""The checks that are about one column."""

from dashboard_monitor.gate.checks.base import Check, CheckSettings
from dashboard_monitor.sql.syntax import quote_name


class ColumnSettings(CheckSettings):
    column: str


class ColumnCheck(Check):
    settings: ColumnSettings

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.settings.column,)

    @property
    def quoted_column(self) -> str:
        return quote_name(self.settings.column)
