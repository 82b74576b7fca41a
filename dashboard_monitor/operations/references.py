"""How each tile fared against its metric's reference query. The last mile records one result for a whole dashboard."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import date
from typing import NamedTuple

from dashboard_monitor.ledger.ledger import Ledger
from dashboard_monitor.ledger.nights import last_mile_results
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.results import Result
from dashboard_monitor.model.runs import Outcome
from dashboard_monitor.model.series import DEFAULT_CONTEXT
from dashboard_monitor.night.last_mile import MATCHES_REFERENCE


class Comparison(NamedTuple):
    matches: bool
    reference: str
    """What the query gave."""


class References:
    def __init__(self, ledger: Ledger, night: date) -> None:
        found = last_mile_results(ledger, night)
        self._results = {each.dashboard: each for each in found if each.rule == MATCHES_REFERENCE}

    def of(self, tile: Observation) -> Comparison | None:
        """None if it was not compared."""
        result = self._results.get(tile.dashboard)
        if result is None or not is_compared(tile):
            return None
        row = next((row for row in result.sample if _is_about(row, tile)), None)
        return Comparison(_matches(row, result), _shown(tile, str(row["reference"]))) if row else None


def is_compared(tile: Observation) -> bool:
    """Whether a reference would be compared with it: a chart or a viewer's own number is not."""
    definition = tile.definition
    return tile.series.context == DEFAULT_CONTEXT and not (definition.kind or definition.depends_on_viewer)


def _matches(row: Mapping[str, object], result: Result) -> bool:
    """A row from a ledger of format 1 has no outcome of its own."""
    return row.get("outcome", result.outcome) == Outcome.PASSED


def _shown(tile: Observation, reference: str) -> str:
    """In the tile's format, unless that would hide the difference or the reference is no number."""
    with suppress(ValueError):
        if (shown := tile.show_exactly(float(reference))) != tile.display:
            return shown
    return reference


def _is_about(row: Mapping[str, object], tile: Observation) -> bool:
    """A row from a ledger of format 1 has only a title, which two tiles of a dashboard may share."""
    if "widget" in row:
        return (row["page"], row["widget"]) == (tile.page, tile.widget)
    return row["tile"] == tile.title and str(row["value"]).removesuffix(".0") == str(tile.value).removesuffix(".0")
