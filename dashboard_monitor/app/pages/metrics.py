"""Governed metrics with their tiles side by side, and the tiles that look as if they should be governed."""

from collections import Counter
from collections.abc import Collection, Sequence
from datetime import date
from functools import partial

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
        left_out=partial(_left_out, project.metrics),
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
    if state == "not_flagged" or (state == "nothing_to_compare" and not compared):
        return state
    alone = _left_out(metrics, tiles)
    is_whole = all(tile.series not in alone or (has_reference and is_compared(tile)) for tile in tiles)
    return "agree" if is_whole else "partly_compared"


def _left_out(metrics: GovernedMetrics, tiles: Sequence[Observation]) -> dict[Series, str]:
    """Each of several tiles that is compared with none of the others, and why."""
    paired = {tile.series for group in comparable(tiles, Rulebook((), metrics)) for tile in group}
    contexts = Counter(tile.series.context for tile in tiles if tile.text is None)

    def why(tile: Observation) -> str:
        if tile.text is not None:
            return "it shows text"
        if contexts[tile.series.context] > 1:
            return "none of them covers the same days"
        return "none of them shows a number for the same viewer and parameters"

    return {tile.series: why(tile) for tile in tiles if tiles[1:] and tile.is_evidence and tile.series not in paired}


def _unflagged(tiles: Sequence[Observation], metrics: GovernedMetrics) -> str:
    """Having no flag is not agreement: the tiles may not have been compared, or the rule may be off."""
    if not (groups := comparable(tiles, Rulebook((), metrics))):
        return "nothing_to_compare"
    is_same = all(
        tile.value == alike[0].value or tile.display == alike[0].display for alike in groups for tile in alike
    )
    return "agree" if is_same else "not_flagged"
