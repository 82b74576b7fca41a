"""Cutting a statement after its first common table expression, which is where the monitor puts a dataset.

The cut is a guess from the text. It is right if both halves then parse.
"""

import re
from typing import NamedTuple

_OPENING = re.compile(r"WITH ([a-z_]\w*) AS \(\n", re.ASCII)
_BRACKET_OR_SKIPPED = re.compile(r"""[();]|'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]*`|--[^\n]*|/\*.*?\*/""", re.DOTALL)
# On a line of its own, the bracket cannot be inside a line comment.
_CLOSING = re.compile(r"\n\)(?:(?P<more>,\n)(?=\w+ AS \()|\n(?=SELECT\b))")


class LeadingCte(NamedTuple):
    name: str
    body: str
    rest: str
    """A whole statement, which reads `name` without defining it."""


def cut_leading_cte(sql: str) -> LeadingCte | None:
    if not (opening := _OPENING.match(sql)):
        return None
    depth = 1
    for found in _BRACKET_OR_SKIPPED.finditer(sql, opening.end()):
        depth += (found[0] == "(") - (found[0] == ")")
        if depth == 0 or found[0] == ";":
            break
    else:
        return None
    if not (closing := _CLOSING.match(sql, found.start() - 1)):
        return None
    rest = ("WITH " if closing["more"] else "") + sql[closing.end() :]
    return LeadingCte(opening[1].lower(), sql[opening.end() : closing.start()], rest)
