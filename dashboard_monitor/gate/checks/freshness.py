"""`freshness`: the newest value of a column is recent, by the night's clock."""

from datetime import date, datetime, time, timedelta

from dashboard_monitor.engines.interface import Kind
from dashboard_monitor.errors import QueryError
from dashboard_monitor.gate.checks.column import ColumnCheck, ColumnSettings
from dashboard_monitor.gate.checks.literals import literal
from dashboard_monitor.gate.checks.table_under_check import TableUnderCheck, outcome_of
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor.model.wording import counted, elapsed
from dashboard_monitor.project.tables import Duration

_UNTIL_THE_NEXT_RUN = timedelta(days=1)
"""A night can be loaded again this long after its clock, so a timestamp up to then is not in the future."""


class Freshness(ColumnCheck):
    class Settings(ColumnSettings):
        within: Duration

    key = "freshness"
    settings: Settings
    default_name = "freshness"
    awaits_input = True

    @property
    def rule(self) -> str:
        return f"The newest {self.settings.column} is recent."

    def run(self, table: TableUnderCheck) -> Result:
        column, limit = self.settings.column, elapsed(self.settings.within)
        name = self.quoted_column
        (described,) = table.describe(f"SELECT {name} FROM ({self.sql})")
        if described.kind not in (Kind.DATE, Kind.TIMESTAMP):
            raise QueryError(f"{column} is not a date or a timestamp")
        now = table.now.replace(tzinfo=None)
        is_future = f"{name} > {literal(now.date() if described.kind is Kind.DATE else now + _UNTIL_THE_NEXT_RUN)}"
        sql = (
            f"SELECT MAX(CASE WHEN NOT {is_future} THEN {name} END) AS newest, COUNT_IF({is_future}) AS in_the_future "
            f"FROM ({self.sql})"
        )
        ((newest, ahead),) = table.query(sql)
        ignored = f"; this leaves out {counted(ahead, 'row')} dated in the future" if ahead else ""
        if newest is None:
            return table.result(self, Outcome.FAILED, f"no row has a {column}{ignored}", sql=sql, threshold=limit)
        age = _age(newest, table.now)
        is_fresh, found = age <= self.settings.within, f"{newest}, {elapsed(age)} old"
        if table.hides(column):  # its age would give it away
            found = "recent enough" if is_fresh else "too old"
        message = f"the newest {column} is {found}; the limit is {limit}{ignored}"
        return table.result(self, outcome_of(is_fresh), message, sql=sql, threshold=limit)


def _age(newest: date, now: datetime) -> timedelta:
    # A date stands for the whole of its day.
    moment = newest if isinstance(newest, datetime) else datetime.combine(newest, time.max)
    return timedelta(seconds=max(0, now.timestamp() - moment.replace(tzinfo=now.tzinfo).timestamp()))
