"""What the gate records."""

import datetime as dt
from dataclasses import dataclass

from dashboard_monitor.ledger.records.base import Nightly, Outcome, Record


@dataclass(frozen=True, slots=True, kw_only=True)
class Build(Nightly):
    """An attempt to write a table or, for gold, its staged copy."""

    TABLE = "table_builds"
    table: str
    version: str | None
    """A fingerprint of the rows written. None if the build failed."""
    inputs: str = "{}"
    """JSON: the version of each declared table that it was built from."""
    message: str | None = None
    built_at: dt.datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class Verdict(Nightly):
    TABLE = "gate_verdicts"
    table: str
    version: str | None
    check: str
    blocking: bool
    outcome: Outcome
    offending_rows: int | None = None
    message: str
    sample: str = "[]"
    """JSON: the first few offending rows."""
    sql: str
    checked_at: dt.datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class Publication(Nightly):
    TABLE = "publications"
    table: str
    version: str
    published_at: dt.datetime


TABLES: tuple[type[Record], ...] = (Build, Verdict, Publication)
