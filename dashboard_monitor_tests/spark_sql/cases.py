"""The queries whose answers are compared with Spark's. Needs only the standard library.

In a file of `spark_cases/`, a case is one line, and indented lines continue it. Directives hold until the
next of their kind:

    -- in: SELECT {} FROM t        the query that each case is put into
    -- ansi_mode: false
    -- timezone: America/New_York

A case that starts with `refused:` must be refused. Any other must get Spark's answer, or fail if Spark does.
"""

import datetime
import decimal
import json
import math
import re
from dataclasses import dataclass
from pathlib import Path

FOLDER = Path(__file__).parent / "spark_cases"
ANSWERS = FOLDER / "answers.jsonl"


@dataclass(frozen=True)
class Case:
    place: str
    sql: str
    ansi_mode: bool
    timezone: str
    refused: bool

    @property
    def key(self):
        settings = ["ansi_mode=false"] * (not self.ansi_mode) + [self.timezone] * (self.timezone != "UTC")
        return "".join(f"[{setting}] " for setting in settings) + self.sql


def read_cases():
    for path in sorted(FOLDER.glob("*.sql")):
        if path.name == "tables.sql":
            continue
        settings = {"in": "{}", "ansi_mode": "true", "timezone": "UTC"}
        text = path.read_text(encoding="utf-8")
        for found in re.finditer(r"^\S.*(?:\n +\S.*)*", text, re.MULTILINE):
            line, number = re.sub(r"\n +", " ", found[0]), text.count("\n", 0, found.start()) + 1
            if directive := re.fullmatch(r"-- (in|ansi_mode|timezone): (.*)", line):
                settings[directive[1]] = directive[2]
            elif not line.startswith("--"):
                sql = settings["in"].replace("{}", line.removeprefix("refused: "))
                ansi_mode, refused = settings["ansi_mode"] == "true", line.startswith("refused: ")
                yield Case(f"{path.stem}:{number}", sql, ansi_mode, settings["timezone"], refused)


def read_tables():
    """Each table's name and the query that gives its rows."""
    text = (FOLDER / "tables.sql").read_text(encoding="utf-8")
    return re.findall(r"^CREATE TABLE (\w+) AS\s+(.*?);$", text, re.MULTILINE | re.DOTALL)


def read_answers():
    lines = ANSWERS.read_text(encoding="utf-8").splitlines() if ANSWERS.exists() else []
    return {answer.pop("query"): answer for answer in map(json.loads, lines)}


def as_json(value):
    """A result's value in a form that both engines share and JSON can hold."""
    if isinstance(value, dict):
        return {str(as_json(key)): as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if isinstance(value, decimal.Decimal):
        return f"{value:f}"
    if isinstance(value, datetime.date) or (isinstance(value, float) and not math.isfinite(value)):
        return str(value)
    return value
