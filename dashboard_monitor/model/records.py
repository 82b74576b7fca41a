"""What the ledger needs to know of anything that it keeps."""

import datetime as dt
from dataclasses import dataclass
from typing import ClassVar


@dataclass(frozen=True, slots=True, kw_only=True)
class Record:
    """A row of the ledger's table `TABLE`, whose columns are the class's fields."""

    TABLE: ClassVar[str]
    STAMP: ClassVar[str | None] = None
    """The field that says when it was recorded, and so which of two rows is the later."""


def utc_now() -> dt.datetime:
    """The ledger's timestamps are UTC, with no zone attached."""
    return dt.datetime.now(dt.UTC).replace(tzinfo=None)


def as_stored(moment: dt.datetime) -> dt.datetime:
    return moment.astimezone(dt.UTC).replace(tzinfo=None)
