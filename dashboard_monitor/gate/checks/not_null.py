"""`not_null`: every row has a value in these columns."""

from collections.abc import Mapping
from typing import Annotated

from pydantic import Field

from dashboard_monitor.gate.checks.offenders import RowCheck
from dashboard_monitor.project.tables import Names
from dashboard_monitor.sql.syntax import quote_name


class NotNull(RowCheck):
    key = "not_null"
    settings: Annotated[Names, Field(min_length=1)]

    @property
    def columns(self) -> tuple[str, ...]:
        return self.settings

    @property
    def rule(self) -> str:
        return f"Every row has its {', '.join(self.columns)}."

    @property
    def fault(self) -> str:
        return f"with no {' or '.join(self.columns)}"

    @property
    def offends(self) -> str:
        return " OR ".join(f"{quote_name(column)} IS NULL" for column in self.columns)

    def doubts_slice(self, labels: Mapping[str, str | None], *, is_new: bool) -> bool:
        return any(labels.get(column.lower(), "") is None for column in self.columns)
