"""`range`: a column's values lie within bounds."""

import re
from collections.abc import Callable
from dataclasses import replace
from datetime import date, datetime
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, model_validator

from dashboard_monitor.gate.checks.column import ColumnCheck, ColumnSettings
from dashboard_monitor.gate.checks.literals import literal, unless_rounded
from dashboard_monitor.gate.checks.offenders import RowCheck


def _keep_the_time(given: object) -> object:
    """Left alone, a quoted midnight would be read as a date, which stands for its whole day."""
    has_time = isinstance(given, str) and re.match(r"\d{4}-\d\d-\d\d[T ]\d", given)
    return datetime.fromisoformat(str(given)) if has_time else given


Bound = Annotated[int | float | date | datetime | Literal[":date"] | None, BeforeValidator(_keep_the_time)]


class Range(ColumnCheck, RowCheck):
    class Settings(ColumnSettings):
        min: Bound = None
        max: Bound = None

        @model_validator(mode="after")
        def _has_a_bound(self) -> Self:
            if self.min is None and self.max is None:
                raise ValueError("a range needs min or max")
            return self

    key = "range"
    settings: Settings

    @property
    def rule(self) -> str:
        return f"{self.settings.column} is {self._allowed}."

    @property
    def fault(self) -> str:
        return f"whose {self.settings.column} is not {self._allowed}"

    @property
    def judged_value(self) -> str:
        return self.quoted_column

    @property
    def offends(self) -> str:
        column, low, high = self.quoted_column, self.settings.min, self.settings.max
        # A date stands for the whole of its day.
        capped = f"CAST({column} AS DATE)" if high == ":date" or type(high) is date else column
        tests = [
            f"{value} {sign} {bound if bound == ':date' else literal(bound)}"
            for value, sign, bound in ((column, "<", low), (capped, ">", high))
            if bound is not None
        ]
        if high is None and isinstance(low, int | float):
            tests.append(f"ISNAN(CAST({column} AS DOUBLE))")  # which is greater than any number
        return unless_rounded(" OR ".join(tests), column, (low, high))

    def for_earlier_night(self, tonight: date, own_rows: Callable[[str], str]) -> Self:
        """What was in the future then may be in the past by now."""
        high = tonight if self.settings.max == ":date" else self.settings.max
        return replace(
            super().for_earlier_night(tonight, own_rows), settings=self.settings.model_copy(update={"max": high})
        )

    @property
    def _allowed(self) -> str:
        bounds = {"at least": self.settings.min, "at most": self.settings.max}
        return " and ".join(f"{words} {bound}" for words, bound in bounds.items() if bound is not None)
