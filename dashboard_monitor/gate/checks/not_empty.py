"""`not_empty`: tonight's load has rows. Every table has this check, unless it sets `allow_empty`."""

from dashboard_monitor.gate.checks.base import Check
from dashboard_monitor.gate.checks.table_under_check import TableUnderCheck, outcome_of
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.wording import counted


class NotEmpty(Check):
    key = "not_empty"
    settings: None
    rule = "The load has rows."
    is_declarable = False
    awaits_input = True

    @property
    def sql(self) -> str:
        return f"SELECT * FROM {self.relation}" + (f" WHERE {self.window}" if self.window else "")

    @property
    def screen(self) -> str:
        return f"COUNT_IF({self.window or 'TRUE'})"

    def run(self, table: TableUnderCheck) -> Result:
        sql = f"SELECT COUNT(*) AS row_count FROM ({self.sql})"
        count = table.scanned.get(self.screen)
        if count is None:
            ((count,),) = table.query(sql)
        message = counted(count, "row") if count else "the load is empty; set `allow_empty: true` if that is acceptable"
        return table.result(self, outcome_of(count > 0), message, sql=sql, checked_rows=count, threshold="at least 1")
