"""`accepted_values`: a column holds only the listed values, or NULL."""

from datetime import date

from pydantic import Field

from dashboard_monitor.gate.checks.column import ColumnCheck, ColumnSettings
from dashboard_monitor.gate.checks.literals import literal, unless_rounded
from dashboard_monitor.gate.checks.offenders import RowCheck


class AcceptedValues(ColumnCheck, RowCheck):
    class Settings(ColumnSettings):
        values: tuple[bool | int | float | date | str, ...] = Field(min_length=1)

    key = "accepted_values"
    settings: Settings

    @property
    def rule(self) -> str:
        return f"{self.settings.column} is one of {', '.join(map(str, self.settings.values))}."

    @property
    def fault(self) -> str:
        return f"with an unknown {self.settings.column}"

    @property
    def judged_value(self) -> str:
        return self.quoted_column

    @property
    def offends(self) -> str:
        any_text = any(isinstance(value, str) for value in self.settings.values)
        listed = ", ".join(literal(str(value) if any_text else value) for value in self.settings.values)
        column = self.quoted_column
        return unless_rounded(f"{column} NOT IN ({listed})", column, () if any_text else self.settings.values)
