"""Wording how tonight's measurements compare with the usual ones."""

from collections.abc import Mapping

from pydantic import BeforeValidator

from dashboard_monitor.gate.checks.base import Check
from dashboard_monitor.gate.checks.table_under_check import TableUnderCheck, outcome_of
from dashboard_monitor.gate.usual_ranges import UsualRange
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor.model.wording import counted, percent

OR_LEARNED = BeforeValidator(lambda given: {} if given == "learned" else given)
"""Lets the word `learned` stand for no settings."""

_MOST_TOLD = 3


def still_learning(nights: int) -> str:
    return f"still learning: it needs {counted(nights, 'more night')} of history"


def against_the_usual(
    check: Check, table: TableUnderCheck, sql: str, rows: int, sizes: Mapping[str, float], shares: Mapping[str, float]
) -> Result:
    options, measured = check.options, {**sizes, **shares}
    leeway = float(options.tolerance.size) / 100 if "tolerance" in options.model_fields_set else None
    comparison = table.baseline(check).compare(sizes, shares, leeway)
    if comparison.nights_needed:
        message = still_learning(comparison.nights_needed)
        return table.result(
            check, Outcome.NOT_EVALUATED, message, sql=sql, checked_rows=rows, measured=measured, learning=True
        )
    unusual = [
        {"measure": band.label, "value": _figure(band, band.value), "usual": _usual(band)}
        for band in comparison.unusual
    ]
    told = ["the {measure} is {value}, against a usual {usual}".format(**each) for each in unusual[:_MOST_TOLD]]
    usual = f"as on the released night of {comparison.released}" if comparison.released else "as usual"
    return table.result(
        check,
        outcome_of(not unusual),
        "; ".join(told) or usual,
        sql=sql,
        checked_rows=rows,
        threshold=_usual(comparison.bands[0]) if len(comparison.bands) == 1 else None,
        sample=unusual,
        measured=measured,
    )


def _usual(band: UsualRange) -> str:
    return f"{_figure(band, band.low)} to {_figure(band, band.high)}"


def _figure(band: UsualRange, number: float) -> str:
    if band.is_share:
        return percent(number)
    return f"{number:,.0f}" if abs(number) >= 100 else f"{number:.3g}"
