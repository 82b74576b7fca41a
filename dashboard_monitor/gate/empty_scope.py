"""A check with no row or no value to judge. That is ordinary for some, and for others it means that they are blind."""

from dataclasses import replace
from datetime import timedelta

from dashboard_monitor.gate.checks import Check, TableUnderCheck
from dashboard_monitor.model.gate import Waiver
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome, Stage
from dashboard_monitor.model.wording import counted

_REMEMBERED_NIGHTS = 35
"""Enough to have seen a condition that is empty once a month."""
_WEEK = 7
_MANY_ROWS = 10
"""A count that has never been below this does not fall to none by chance."""

_DAY = timedelta(days=1)


def without_rows(table: TableUnderCheck, check: Check, result: Result) -> Result:
    """Not evaluated, or an error if the check is blocking and its condition has always had rows."""
    message = f"no row meets its condition, {check.options.where}"
    counts = _earlier_counts(table, check) if check.blocking else []
    # Whether a table may be empty altogether is for `not_empty` to say.
    if _always_has_rows(table, check, counts) and table.query(f"SELECT 1 FROM {check.relation} LIMIT 1"):
        message += f", though some did on the last {counted(len(counts), 'night')} that it ran"
        return replace(result, outcome=Outcome.ERROR, message=message, checked_rows=0)
    return replace(result, outcome=Outcome.NOT_EVALUATED, message=message, checked_rows=0)


def without_values(table: TableUnderCheck, check: Check, result: Result) -> Result:
    """Not evaluated, or an error if the check is blocking and has had values on every night for a week or more."""
    message = f"every {', '.join(check.columns)} is NULL"
    counts = _earlier_counts(table, check) if check.blocking else []
    if len(counts) >= _WEEK and all(counts):
        message += f", though there were values on the last {counted(len(counts), 'night')} that it ran"
        return replace(result, outcome=Outcome.ERROR, message=message, checked_rows=0)
    return replace(result, outcome=Outcome.NOT_EVALUATED, message=message, checked_rows=0)


def _always_has_rows(table: TableUnderCheck, check: Check, counts: list[int]) -> bool:
    if not counts or not all(counts):
        return False
    if len(counts) >= _WEEK:
        return True
    # A condition on the date may yet turn out to be empty at weekends.
    sql, last_night = f"SELECT 1 FROM {check.rows}", replace(table.gate, night=table.gate.night - _DAY)
    return min(counts) >= _MANY_ROWS and table.gate.prepare(sql, {}) == last_night.prepare(sql, {})


def _earlier_counts(table: TableUnderCheck, check: Check) -> list[int]:
    """The rows that it judged on each night since it was last edited. An error teaches nothing until it is released."""
    ledger, until = table.gate.ledger, table.gate.night - _DAY
    results = ledger.latest(
        Result,
        ["date"],
        None,
        until,
        stage=Stage.GATE,
        table=table.name,
        rule=check.name,
        fingerprint=check.fingerprint,
    )
    released = {each.date for each in ledger.select(Waiver, failed_table=table.name, failed_check=check.name)}
    counts = [
        1 if each.checked_rows is None else each.checked_rows  # a kind need not count its rows
        for each in sorted(results, key=lambda each: each.date)
        if each.outcome is not Outcome.ERROR or (each.checked_rows == 0 and each.date in released)
    ]
    return counts[-_REMEMBERED_NIGHTS:]
