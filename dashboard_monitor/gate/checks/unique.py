"""`unique`: no key repeats."""

from collections.abc import Mapping
from typing import Annotated

from pydantic import Field

from dashboard_monitor.gate.checks.offenders import OffenderCheck
from dashboard_monitor.project.tables import Names
from dashboard_monitor.sql.syntax import quote_name


class Unique(OffenderCheck):
    key = "unique"
    settings: Annotated[Names, Field(min_length=1)]
    offenders_are_groups = True

    @property
    def columns(self) -> tuple[str, ...]:
        return self.settings

    @property
    def declared_key(self) -> tuple[str, ...]:
        return self.columns

    @property
    def rule(self) -> str:
        return f"No two rows share their {', '.join(self.columns)}."

    @property
    def nouns(self) -> tuple[str, str]:
        return "repeated key", "repeated keys"

    @property
    def sql(self) -> str:
        return f"SELECT {self._keys}, COUNT(*) AS copies FROM {self.rows} GROUP BY {self._keys} HAVING COUNT(*) > 1"

    @property
    def screen(self) -> str:
        # In a struct, NULL is a value like any other.
        return f"{self.count_in_scope} - COUNT(DISTINCT CASE WHEN {self.scope} THEN STRUCT({self._keys}) END)"

    @property
    def whole_rows(self) -> str:
        return f"SELECT * FROM {self.rows} QUALIFY COUNT(*) OVER (PARTITION BY {self._keys}) > 1"

    def doubts_slice(self, labels: Mapping[str, str | None], *, is_new: bool) -> bool:
        """A key repeats when its rows have lost the part that told them apart."""
        return is_new and any(labels.get(column.lower(), "") is None for column in self.columns)

    @property
    def _keys(self) -> str:
        return ", ".join(map(quote_name, self.columns))
