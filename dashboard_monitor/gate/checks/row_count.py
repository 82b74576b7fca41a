"""`row_count`: each group has as many rows as the same group in another table."""

from dashboard_monitor.gate.checks.totals import TotalCheck


class RowCount(TotalCheck):
    key = "row_count"
    quantity = "number of rows"
    terms = "1", "1"
