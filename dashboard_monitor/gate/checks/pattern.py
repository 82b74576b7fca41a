"""`pattern`: the whole of each value matches a regular expression. NULL passes."""

import re

from pydantic import Field

from dashboard_monitor.gate.checks.column import ColumnCheck, ColumnSettings
from dashboard_monitor.gate.checks.offenders import RowCheck
from dashboard_monitor.gate.checks.table_under_check import TableUnderCheck
from dashboard_monitor.model.results import Result
from dashboard_monitor.sql.syntax import quote_text

# Quoted runs, escapes and character classes are matched whole, so that a $ inside one is not taken for an anchor.
_DOLLAR_OR_LITERAL = re.compile(r"\\Q.*?\\E|\\.|\[\^?\]?(?:\\.|[^]\\])*\]|\$", re.DOTALL)
_INSIDE_A_PLACEHOLDER = re.compile(r"(?<=[${])(?=[A-Za-z_{ ])")


class Pattern(ColumnCheck, RowCheck):
    class Settings(ColumnSettings):
        regex: str = Field(min_length=1)

    key = "pattern"
    settings: Settings

    @property
    def rule(self) -> str:
        return f"{self.settings.column} matches {self.settings.regex}."

    @property
    def fault(self) -> str:
        return f"whose {self.settings.column} does not match {self.settings.regex}"

    @property
    def judged_value(self) -> str:
        return self.quoted_column

    @property
    def offends(self) -> str:
        whole = rf"\A(?:{_with_strict_ends(self.settings.regex)})\z"
        return f"NOT (CAST({self.quoted_column} AS STRING) RLIKE {_as_text(whole)})"

    def run(self, table: TableUnderCheck) -> Result:
        # Try the regex by itself: an engine skips it when no row is in scope, and wrapping would make `a)|(b` valid.
        table.query(f"SELECT '' RLIKE {_as_text(self.settings.regex)}")
        return super().run(table)


def _with_strict_ends(regex: str) -> str:
    """On DuckDB, `$` would swallow a last line break, and so pass a value that ends in one."""
    return _DOLLAR_OR_LITERAL.sub(lambda found: r"\z" if found[0] == "$" else found[0], regex)


def _as_text(regex: str) -> str:
    """It is written in pieces, so that a project's variables are not filled into `{name}` or `$name`."""
    pieces = [quote_text(piece) for piece in _INSIDE_A_PLACEHOLDER.split(regex)]
    return pieces[0] if len(pieces) == 1 else f"({' || '.join(pieces)})"
