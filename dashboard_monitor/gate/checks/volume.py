"""`volume`: the number of rows is within bounds, or as usual."""

from typing import Annotated

from pydantic import NonNegativeInt

from dashboard_monitor.gate.checks.base import Check, CheckSettings
from dashboard_monitor.gate.checks.learned import OR_LEARNED, against_the_usual
from dashboard_monitor.gate.checks.table_under_check import TableUnderCheck, outcome_of
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.wording import counted


class Volume(Check):
    class Settings(CheckSettings):
        """With neither bound, it is learned."""

        min: NonNegativeInt | None = None
        max: NonNegativeInt | None = None

    key = "volume"
    settings: Annotated[Settings, OR_LEARNED]
    counts_rows = True

    @property
    def is_learned(self) -> bool:
        return self.settings.min is None and self.settings.max is None

    @property
    def rule(self) -> str:
        return f"The number of rows is {'as usual' if self.is_learned else 'within its bounds'}."

    def run(self, table: TableUnderCheck) -> Result:
        sql = f"SELECT COUNT(*) AS row_count FROM ({self.sql})"
        count = table.scanned.get(self.count_in_scope)
        if count is None:
            ((count,),) = table.query(sql)
        if self.is_learned:
            return against_the_usual(self, table, sql, count, sizes={"row count": count}, shares={})
        low, high = self.settings.min, self.settings.max
        passed = (low or 0) <= count and (high is None or count <= high)
        bounds = {"at least": low, "at most": high}
        limit = " and ".join(f"{words} {bound:,}" for words, bound in bounds.items() if bound is not None)
        message = counted(count, "row") + ("" if passed else f"; expected {limit}")
        return table.result(self, outcome_of(passed), message, sql=sql, checked_rows=count, threshold=limit)
