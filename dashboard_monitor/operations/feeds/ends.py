"""The day on which a dataset's rows end, as the profiles of its date columns tell it."""

from collections.abc import Callable, Sequence
from datetime import date
from itertools import pairwise
from typing import NamedTuple

from dashboard_monitor.ledger.date_columns import Span
from dashboard_monitor.model.periods import DAY

_WEEK = 7 * DAY
_LONGEST_ARREARS = 31 * DAY
_LONG_AGO = 366 * DAY


class End(NamedTuple):
    is_daily: bool = False
    """Whether any of its columns follows the nights."""
    known: date | None = None
    """The earliest day on which one of those ends."""
    is_sure: bool = False
    """No other column could be the one that dates its rows."""


def end_of(columns: Sequence[Sequence[Span]], is_of_these_rows: Callable[[Span], bool]) -> End:
    """Each column's spans are oldest first. Nothing says which column dates the rows, so the first to end counts."""
    ends: list[date | None] = []
    has_rival = False
    for spans in columns:
        present = [each for each in spans if is_of_these_rows(each)]
        if _moves_daily(spans) or _is_up_to_date(spans, present):
            # A row that was dated in the future says nothing of the feed, even once the nights have reached it.
            foretold = {each.latest for each in spans if each.is_in_the_future}
            ends.append(present[-1].latest if present and present[-1].latest not in foretold else None)
        elif not any(each.is_ahead for each in spans):
            # It may be of months, or of a feed that stopped earlier. Dates of birth are older than either.
            has_rival = has_rival or spans[-1].night - spans[-1].latest < _LONG_AGO
    return End(bool(ends), min(filter(None, ends), default=None), bool(ends) and all(ends) and not has_rival)


def _moves_daily(spans: Sequence[Span]) -> bool:
    """A week or a month is labelled by one of its days, which is not where its rows end."""
    recent = (each.latest for each in spans if not each.is_ahead and each.night - each.latest <= _LONGEST_ARREARS)
    return any(before < after < before + _WEEK for before, after in pairwise(recent))


def _is_up_to_date(spans: Sequence[Span], present: Sequence[Span]) -> bool:
    """This needs no history. A due date that the nights have caught up with does not count."""
    return any(each.latest >= each.night for each in present) and not any(each.is_ahead for each in spans)
