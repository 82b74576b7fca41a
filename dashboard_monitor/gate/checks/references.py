"""`references`: every key with no NULL in it is in another table."""

from typing import Self

from pydantic import Field, model_validator

from dashboard_monitor.gate.checks.base import CheckSettings
from dashboard_monitor.gate.checks.offenders import OffenderCheck
from dashboard_monitor.project.tables import Names, TableName
from dashboard_monitor.sql.names import quote_dotted
from dashboard_monitor.sql.syntax import quote_name


class References(OffenderCheck):
    class Settings(CheckSettings):
        columns: Names = Field(min_length=1)
        table: TableName
        to: Names = ()

        @model_validator(mode="after")
        def _keys_pair_up(self) -> Self:
            if self.to and len(self.to) != len(self.columns):
                raise ValueError("to needs one column for each of columns")
            return self

    key = "references"
    settings: Settings
    offenders_are_rows = True

    @property
    def columns(self) -> tuple[str, ...]:
        return self.settings.columns

    @property
    def rule(self) -> str:
        return f"Every {', '.join(self.columns)} is in {self.settings.table}."

    @property
    def nouns(self) -> tuple[str, str]:
        return f"row with no match in {self.settings.table}", f"rows with no match in {self.settings.table}"

    @property
    def sql(self) -> str:
        own = [f"child.{quote_name(name)}" for name in self.columns]
        theirs = [f"parent.{quote_name(name)}" for name in self.settings.to or self.columns]
        matches = " AND ".join(f"{child} = {parent}" for child, parent in zip(own, theirs, strict=True))
        return f"""\
SELECT child.* FROM (SELECT * FROM {self.rows}) AS child
LEFT ANTI JOIN {quote_dotted(self.settings.table)} AS parent ON {matches}
WHERE {" AND ".join(f"{column} IS NOT NULL" for column in own)}"""
