"""`freshness`: the newest value of a column is recent, by the night's clock."""

from datetime import date, datetime, time, timedelta

from dashboard_monitor.errors import QueryError
from dashboard_monitor.gate.checks.base import Check, CheckSettings
from dashboard_monitor.gate.checks.table_under_check import TableUnderCheck, outcome_of
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor.model.wording import elapsed
from dashboard_monitor.project.tables import Duration
from dashboard_monitor.sql.syntax import quote_name


class Freshness(Check):
    class Settings(CheckSettings):
        column: str
        within: Duration

    key = "freshness"
    settings: Settings
    default_name = "freshness"
    awaits_input = True

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.settings.column,)

    @property
    def rule(self) -> str:
        return f"The newest {self.settings.column} is recent."

    def run(self, table: TableUnderCheck) -> Result:
        column, limit = self.settings.column, elapsed(self.settings.within)
        sql = f"SELECT MAX({quote_name(column)}) AS newest FROM ({self.sql})"
        ((newest,),) = table.query(sql)
        if newest is None:
            return table.result(self, Outcome.FAILED, f"no row has a {column}", sql=sql, threshold=limit)
        if not isinstance(newest, date):
            raise QueryError(f"{column} is not a date or a timestamp")
        age = _age(newest, table.now)
        message = f"the newest {column} is {newest}, {elapsed(age)} old; the limit is {limit}"
        return table.result(self, outcome_of(age <= self.settings.within), message, sql=sql, threshold=limit)


def _age(newest: date, now: datetime) -> timedelta:
    # A date stands for the whole of its day.
    moment = newest if isinstance(newest, datetime) else datetime.combine(newest, time.max)
    return timedelta(seconds=max(0, now.timestamp() - moment.replace(tzinfo=now.tzinfo).timestamp()))
