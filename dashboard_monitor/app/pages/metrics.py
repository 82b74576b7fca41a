"""Governed metrics with their tiles side by side, and the tiles that look as if they should be governed."""

from collections.abc import Collection, Sequence
from datetime import date

from fastapi import APIRouter, Response

from dashboard_monitor.app.cards import Cards
from dashboard_monitor.app.context import Visiting
from dashboard_monitor.app.rendering import paged
from dashboard_monitor.detect.metrics import comparable
from dashboard_monitor.detect.rulebook import Rulebook
from dashboard_monitor.ledger.nights import flags_between
from dashboard_monitor.lineage.graph import recorded_lineage
from dashboard_monitor.model.observations import Observation
from dashboard_monitor.model.series import Series
from dashboard_monitor.night.hindsight import governed_metrics, suggested_metrics
from dashboard_monitor.operations.references import References, is_compared
from dashboard_monitor.project.metrics import GovernedMetrics
from dashboard_monitor.project.rules import FlagType

router = APIRouter()


@router.get("/metrics")
def metrics(visit: Visiting, page: int = 1) -> Response:
    project, ledger, night = visit.project, visit.ledger, visit.night
    flags = flags_between(ledger, night, night, type=FlagType.CONSISTENCY) if night else []
    disagreeing = {flag.series.total: flag for flag in flags}
    governed = governed_metrics(project, ledger)
    references = References(ledger, night or date.min)
    tiles = [tile for own in governed.values() for tile in own]
    cards = Cards(visit, night or date.min, (), recorded_lineage(project, {tile.definition for tile in tiles}))
    unjudged = {tile.series: state for tile in tiles if (state := cards.state_of(tile))}
    return visit.show(
        "metrics.html",
        night=night,
        governed=governed,
        definitions=project.metrics,
        disagreeing=disagreeing,
        references=references,
        unjudged=unjudged,
        states={
            name: _state(project.metrics, name, own, disagreeing, unjudged, references)
            for name, own in governed.items()
        },
        listing=paged(suggested_metrics(project, ledger), page, 20),
    )


def _state(
    metrics: GovernedMetrics,
    name: str,
    tiles: Sequence[Observation],
    flagged: Collection[Series],
    unjudged: Collection[Series],
    references: References,
) -> str:
    """Tiles that agree with each other may all be wrong, so a metric that has a reference must match that too."""
    has_reference = metrics[name].reference is not None
    compared = [references.of(tile) for tile in tiles if has_reference and is_compared(tile)]
    if any(each and not each.matches for each in compared):
        return "fails_its_reference"
    if any(tile.series in flagged for tile in tiles):
        return "disagree"
    if not tiles or None in compared or any(tile.series in unjudged for tile in tiles):
        return "not_evaluated"
    state = _unflagged(tiles, metrics)
    return "agree" if compared and state == "nothing_to_compare" else state


def _unflagged(tiles: Sequence[Observation], metrics: GovernedMetrics) -> str:
    """Having no flag is not agreement: the tiles may not have been compared, or the rule may be off."""
    if not (groups := comparable(tiles, Rulebook((), metrics))):
        return "nothing_to_compare"
    is_same = all(
        tile.value == alike[0].value or tile.display == alike[0].display for alike in groups for tile in alike
    )
    return "agree" if is_same else "not_flagged"
