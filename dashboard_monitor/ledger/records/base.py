"""What all of the ledger's records share."""

import datetime as dt
from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar


class Outcome(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    ERROR = "error"
    NOT_EVALUATED = "not_evaluated"


@dataclass(frozen=True, slots=True, kw_only=True)
class Record:
    TABLE: ClassVar[str]


@dataclass(frozen=True, slots=True, kw_only=True)
class Nightly(Record):
    date: dt.date


def utc_now() -> dt.datetime:
    """The ledger's timestamps are UTC, with no zone attached."""
    return dt.datetime.now(dt.UTC).replace(tzinfo=None)
