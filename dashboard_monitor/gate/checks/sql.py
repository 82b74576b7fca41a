"""`sql`: a query of the project's own finds no rows."""

import re
from typing import Annotated

from pydantic import Field

from dashboard_monitor.gate.checks.offenders import OffenderCheck

_PLACEHOLDER = ":where"
# Quoted text and comments are matched too, so that a placeholder inside them is passed over.
_TOKENS = re.compile(
    r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]*`|--[^\n]*|/\*.*?\*/|(?<![\w:]):where\b""", re.DOTALL
)


class Sql(OffenderCheck):
    key = "sql"
    settings: Annotated[str, Field(min_length=1)]
    rule = "The query finds no rows."

    @property
    def sql(self) -> str:
        return _TOKENS.sub(lambda found: self.scope if found[0] == _PLACEHOLDER else found[0], self.settings)

    @property
    def nightly_sql(self) -> str:
        return self.sql

    def validate_options(self) -> None:
        if self.options.where and _PLACEHOLDER not in _TOKENS.findall(self.settings):
            raise ValueError(f"put {_PLACEHOLDER} in the query, at the place where the condition applies")
