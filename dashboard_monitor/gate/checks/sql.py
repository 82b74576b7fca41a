"""`sql`: a query of the project's own finds no rows."""

from collections.abc import Iterable, Mapping
from datetime import date
from typing import Annotated

from pydantic import Field

from dashboard_monitor.errors import QueryError
from dashboard_monitor.gate.checks.offenders import OffenderCheck
from dashboard_monitor.lineage.tables import night_sql
from dashboard_monitor.sql.placeholders import fill


class Sql(OffenderCheck):
    key = "sql"
    settings: Annotated[str, Field(min_length=1)]
    rule = "The query finds no rows."

    @property
    def sql(self) -> str:
        return self.settings

    def validate_options(self) -> None:
        if self.options.where:
            raise ValueError("sql and schema checks take no where")

    def other_tables(self, variables: Mapping[str, str]) -> Iterable[str]:
        try:
            return night_sql(fill(self.sql, variables), date.max).tables
        except QueryError:  # the check says so when it runs, and the others still do
            return ()
