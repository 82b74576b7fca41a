"""`range`: a column's values lie within bounds."""

from datetime import date, datetime
from typing import Literal, Self

from pydantic import model_validator

from dashboard_monitor.gate.checks.base import CheckSettings
from dashboard_monitor.gate.checks.literals import literal
from dashboard_monitor.gate.checks.offenders import RowCheck
from dashboard_monitor.sql.syntax import quote_name


class Range(RowCheck):
    class Settings(CheckSettings):
        column: str
        min: int | float | date | datetime | Literal[":date"] | None = None
        max: int | float | date | datetime | Literal[":date"] | None = None

        @model_validator(mode="after")
        def _has_a_bound(self) -> Self:
            if self.min is None and self.max is None:
                raise ValueError("a range needs min or max")
            return self

    key = "range"
    settings: Settings

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.settings.column,)

    @property
    def rule(self) -> str:
        return f"{self.settings.column} is {self._allowed}."

    @property
    def fault(self) -> str:
        return f"whose {self.settings.column} is not {self._allowed}"

    @property
    def offends(self) -> str:
        column, low, high = quote_name(self.settings.column), self.settings.min, self.settings.max
        tests = [
            f"{column} {sign} {bound if bound == ':date' else literal(bound)}"
            for sign, bound in (("<", low), (">", high))
            if bound is not None
        ]
        if high is None and isinstance(low, int | float):
            tests.append(f"ISNAN(CAST({column} AS DOUBLE))")  # which is greater than any number
        return " OR ".join(tests)

    @property
    def _allowed(self) -> str:
        bounds = {"at least": self.settings.min, "at most": self.settings.max}
        return " and ".join(f"{words} {bound}" for words, bound in bounds.items() if bound is not None)
