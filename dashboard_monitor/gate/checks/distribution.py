"""`distribution`: a column's share of NULLs, and its percentiles or its categories' shares, are as usual."""

from dashboard_monitor.engines.interface import Kind
from dashboard_monitor.gate.checks.column import ColumnCheck, ColumnSettings
from dashboard_monitor.gate.checks.learned import against_the_usual
from dashboard_monitor.gate.checks.table_under_check import TableUnderCheck
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor.model.values import as_number

_MOST_CATEGORIES = 20
_PERCENTILES = {"10th percentile": 0.1, "median": 0.5, "90th percentile": 0.9}


class Distribution(ColumnCheck):
    key = "distribution"
    settings: ColumnSettings
    is_learned = True

    @property
    def rule(self) -> str:
        return f"The values of {self.settings.column} look as they usually do."

    def run(self, table: TableUnderCheck) -> Result:
        name, column = self.settings.column, self.quoted_column
        (described,) = table.describe(f"SELECT {column} FROM ({self.sql})")
        is_number = described.kind in (Kind.EXACT, Kind.FLOAT)
        value = f"NANVL(CAST({column} AS DOUBLE), NULL)" if is_number else column
        points = (
            [f"APPROX_PERCENTILE({value}, {at})" for at in _PERCENTILES.values()]
            if is_number and not table.hides(name)
            else []
        )
        sql = f"SELECT {', '.join(['COUNT(*)', f'COUNT({value})', *points])} FROM ({self.sql})"
        ((count, present, *found),) = table.query(sql)
        if not count:
            return table.result(self, Outcome.NOT_EVALUATED, "there are no rows to measure", sql=sql, checked_rows=0)
        shares = {f"share with no {name}": 1 - present / count}
        if not is_number and not table.hides(name):
            sql = f"""SELECT CAST({column} AS STRING), COUNT(*) FROM ({self.sql}) WHERE {column} IS NOT NULL
GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT {_MOST_CATEGORIES}"""
            shares |= {f"share with {name} = {label}": rows / count for label, rows in table.query(sql)}
        numbers = zip(_PERCENTILES, map(as_number, found), strict=False)
        sizes = {f"{point} of {name}": number for point, number in numbers if number is not None}
        return against_the_usual(self, table, sql, count, sizes, shares)
